"""The table of recordings, in which rows are chosen by what they show and never by their place."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

import streamlit as st

from .entries import Entry
from .site import current
from .widgets import clock
from .wording import on_page

MOST_METADATA_COLUMNS = 12
WATCH_EVERY_S = 2
_ROW_PX = 35
_MOST_ROWS_IN_VIEW = 7
_REPORT_NOTES = {
    "outdated": "Its report is out of date.",
    "missing": "It has no report.",
    "damaged": "Its results.json is damaged.",
}


def all_entries() -> list[Entry]:
    """Every recording. If there is none, the page says so."""
    library = current().library
    entries = library.catalogue.entries()
    if not entries:
        st.text(f"There is no recording in {library.folder.root} yet.")
    return entries


def redraw_on_change(entries: list[Entry], shown: object = None, look: Callable[[], object] = lambda: None) -> None:
    """Draw the page again when the recordings are no longer `entries`, or `look` no longer returns `shown`."""

    @st.fragment(run_every=WATCH_EVERY_S)
    def watch() -> None:
        if look() != shown or current().library.catalogue.recent_entries() != entries:
            st.rerun()

    watch()


def show_table(
    entries: Sequence[Entry], ticked: Collection[str], on_tick: Callable[[list[Entry]], None], *, takes_several: bool
) -> None:
    """Draw the recordings, with ticks at those whose tokens are `ticked`. `on_tick` gets those ticked after a click.

    The browser reports rows by their places, so the table is replaced when its rows change.
    """
    key = f"recordings {takes_several} {hash(tuple(entry.token for entry in entries))}"
    rows = [row for row, entry in enumerate(entries) if entry.token in ticked]
    selection = st.session_state.get(key, {}).get("selection", {})
    if sorted(selection.get("rows", ())) != rows or selection.get("cells"):
        st.session_state[key] = {"selection": {"rows": rows, "cells": []}}

    def take_ticks() -> None:
        selection = st.session_state[key]["selection"]
        clicked_rows = [row for row, _ in selection.get("cells", ())]
        on_tick([entries[row] for row in clicked_rows or selection["rows"]])

    mode: Any = "multi-row" if takes_several else ["single-row", "single-cell"]
    st.dataframe(
        _columns(entries),
        key=key,
        on_select=take_ticks,
        selection_mode=mode,
        hide_index=True,
        height=_ROW_PX * (1 + min(len(entries), _MOST_ROWS_IN_VIEW)) + 3,
        alt="Recordings",
    )


def _columns(entries: Sequence[Entry]) -> dict[str, list[str]]:
    copies = Counter(entry.identity for entry in entries if entry.identity)
    columns = {
        "Recording": [entry.path for entry in entries],
        "State": [entry.state for entry in entries],
        "Started (UTC)": [entry.started_utc[:16].replace("T", " ") for entry in entries],
        "Length": [clock(entry.duration_s) if entry.duration_s else "" for entry in entries],
        "Tracked": [_percentage(entry.share_tracked) for entry in entries],
        "Animal": [entry.animal for entry in entries],
        "Rig": [entry.rig for entry in entries],
    }
    notes = [_note(entry, copies[entry.identity]) for entry in entries]
    keys = list(dict.fromkeys(key for entry in entries for key in entry.metadata))[:MOST_METADATA_COLUMNS]
    for key in keys:
        title = f"{key} (metadata)" if key in columns or key == "Notes" else key
        columns[title] = [entry.metadata.get(key, "") for entry in entries]
    if any(notes):
        columns["Notes"] = notes
    return columns


def _percentage(share: float | None) -> str:
    """Rounded down, so that only all of it reads 100%."""
    return "" if share is None else f"{math.floor(round(100 * share, 6))}%"


def _note(entry: Entry, copies: int) -> str:
    if entry.damage:
        return entry.damage
    sentences = [on_page(sentence) for sentence in entry.missing]
    if entry.stage == "finished" and entry.report in _REPORT_NOTES:
        sentences.append(_REPORT_NOTES[entry.report])
    if copies > 1:
        sentences.append(f"It is one of {copies} copies.")
    return " ".join(sentences)
