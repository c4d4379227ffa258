"""The filter above the list of recordings, which holds from page to page."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import streamlit as st

from ...offline.metadata import in_order, key_of, same_as, tidy
from ..server.entries import Entry
from .choosing import all_chosen, choose_several, chosen, set_choice, widget_key

WORDS = "find"
PICKS = "with"
"""The names of the filter's two choices. A pick is a key and a value, as in strain=n2."""


def filtered(entries: Sequence[Entry]) -> list[Entry]:
    """Draw the filter, and return the recordings that it leaves."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        picks = choose_several(
            "Only those with",
            PICKS,
            _pick_options(entries),
            placeholder="Any metadata, rig, state or verdict",
            select_all=False,
        )
        words = _words_field()
    picks_by_key = defaultdict(set)
    for pick in picks:
        key, _, _ = pick.partition("=")
        picks_by_key[key].add(pick)
    left = [entry for entry in entries if _has_picks(entry, picks_by_key)]
    if words.strip():
        left = [entry for entry in left if has_words(entry, words)]
    counts = f"{len(left):,} of {len(entries):,} recordings"
    damaged = [entry for entry in left if entry.damage]
    if damaged:
        counts += f", {len(damaged):,} damaged"
    st.caption(counts)
    return left


def filter_state() -> tuple[str | None, list[str]]:
    """A value that changes whenever the filter does."""
    return chosen(WORDS), all_chosen(PICKS)


def has_words(entry: Entry, text: str) -> bool:
    """Whether the recording has each of the words. A key with its value must match whole, so age=1 is not age=10."""
    text = _plain(text)
    items = [_plain(f"{key}={value}") for key, value in entry.metadata.items()]
    for item in sorted(items, key=len, reverse=True):
        text = text.replace(f" {item.strip()} ", " ")
    facts = entry.path, entry.started_minute, entry.rig, entry.animal, entry.state, entry.ending, entry.verdict or ""
    own = " ".join([*facts, *items])
    return all("=" not in word and word in own.casefold() for word in text.split())


def _has_picks(entry: Entry, picks_by_key: Mapping[str, set[str]]) -> bool:
    """Whether the recording has one of the picked values of each key. With a damaged manifest, it might have any."""
    keys = [key for key in picks_by_key if entry.identity or key == "State"]
    return all(picks_by_key[key] & _picks_of(entry).keys() for key in keys)


def _plain(text: str) -> str:
    """The text in small letters, with no space beside an equals sign, and one before and after each word."""
    words = re.sub(r"\s*=\s*", "=", text).casefold().split()
    return f" {' '.join(words)} "


def _words_field() -> str:
    words = chosen(WORDS) or ""
    key = widget_key(WORDS, {}, words)
    st.text_input(
        "Filter",
        words,
        key=key,
        placeholder="Words of a name, date or value",
        on_change=lambda: set_choice(WORDS, st.session_state[key] or None),
    )
    return words


def _pick_options(entries: Sequence[Entry]) -> dict[str, str]:
    """Each pick that some recording has, with its label. The metadata comes first."""
    labels = {}
    for entry in entries:
        labels.update(_picks_of(entry))
    return dict(sorted(labels.items(), key=lambda item: _place_of(item[0])))


@lru_cache(maxsize=100_000)
def _place_of(pick: str) -> tuple[bool, str, object]:
    """A pick's place in the list: by key, with Animal, Rig, State and Verdict last, and then by value."""
    key, _, value = pick.partition("=")
    return key[:1].isupper(), key, in_order(value)


def _picks_of(entry: Entry) -> dict[str, str]:
    """The picks that the recording has, with their labels. A capital sets Rig apart from a key called rig."""
    picks = dict(_metadata_pick(key, value) for key, value in entry.metadata.items())
    for key, value in (
        ("Rig", entry.rig),
        ("Animal", entry.animal),
        ("State", entry.state),
        ("Verdict", entry.verdict),
    ):
        if value:
            picks[f"{key}={value}"] = f"{key} = {value}"
    return picks


@lru_cache(maxsize=100_000)
def _metadata_pick(key: str, value: str) -> tuple[str, str]:
    """The pick and the label of one item of metadata. Items that a study takes for the same are one pick."""
    return f"{key_of(key)}={same_as(tidy(value))}", f"{key} = {value}"
