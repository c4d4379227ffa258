"""What a viewer has chosen to look at: a rig, a recording, a track, a filter.

A choice has a name, such as "rig", and holds identities, never places in a list. It is kept in the session, so that it
holds from page to page, and in the URL's query, so that a view can be reloaded and sent to someone. The URL is anyone's
to write, so look an identity up among the things that exist before using it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import streamlit as st
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.scriptrunner import get_script_run_ctx

_CHOICES = "choices"
_REVISIONS = "revisions of choices"


def follow_url(is_another_page: bool) -> None:
    """Take the choices from the URL of a new session, of a link, or after Back or Forward. Otherwise write them there.

    Any other request may carry a URL that the browser had before the latest choice, or, from the menu, no query.
    """
    context = get_script_run_ctx()
    is_from_history = context is not None and context.is_history_navigation
    is_from_link = is_another_page and len(st.query_params) > 0
    if _CHOICES not in st.session_state or is_from_history or is_from_link:
        st.session_state[_CHOICES] = _in_url()
    _write_url()


def link_to(page: StreamlitPage, label: str, choices: Mapping[str, str | None], **widget_options: Any) -> None:
    """Draw a link to another page, with these `choices` in place of the present ones. None drops a choice.

    Use this, and never `st.switch_page`, which a timed refresh of the old page can undo: the browser stops its timers
    only when it makes the change itself. `widget_options` go to `st.page_link`.
    """
    query = {name: identities for name, identities in st.session_state[_CHOICES].items() if name not in choices}
    query |= {name: [identity] for name, identity in choices.items() if identity}
    st.page_link(page, label=label, query_params=query, **widget_options)


def chosen(name: str) -> str | None:
    """The identity that is chosen under `name`, if any."""
    return next(iter(all_chosen(name)), None)


def all_chosen(name: str) -> list[str]:
    return list(st.session_state[_CHOICES].get(name, ()))


def set_choice(name: str, identities: str | Iterable[str] | None) -> None:
    """Choose one identity, several or none. Call it before the choice's widget is drawn, or rerun afterwards."""
    if isinstance(identities, str):
        identities = [identities]
    values = list(dict.fromkeys(identities or ()))
    if values:
        st.session_state[_CHOICES][name] = values
    else:
        st.session_state[_CHOICES].pop(name, None)
    _write_url()


def choose_one(label: str, name: str, options: Mapping[str, str], **widget_options: Any) -> str | None:
    """Draw a drop-down list of `options`, which gives each identity's label, and return the chosen identity.

    The first option is chosen at first, and then stays chosen whatever arrives before it. If the chosen thing is no
    longer among the options, the result is None: nothing takes its place. `widget_options` go to `st.selectbox`.
    """
    if chosen(name) is None:
        set_choice(name, next(iter(options), None))
    identity = chosen(name)
    if identity not in options:
        identity = None
    labels = distinct_labels(options)
    key = widget_key(name, labels, identity)
    st.selectbox(
        label,
        list(labels),
        index=None if identity is None else list(labels).index(identity),
        format_func=labels.__getitem__,
        key=key,
        on_change=_take_choice,
        args=(name, key),
        **widget_options,
    )
    return identity


def choose_several(label: str, name: str, options: Mapping[str, str], **widget_options: Any) -> list[str]:
    """Draw a list from which several `options` can be picked, and return their identities.

    A chosen identity that is no longer among the options stays chosen and in view, since dropping it from a filter
    would let more through. `widget_options` go to `st.multiselect`.
    """
    identities = all_chosen(name)
    absent = {identity: identity for identity in identities if identity not in options}
    labels = distinct_labels({**options, **absent})
    key = widget_key(name, labels, identities)
    st.multiselect(
        label,
        list(labels),
        default=identities,
        format_func=labels.__getitem__,
        key=key,
        on_change=_take_choice,
        args=(name, key),
        **widget_options,
    )
    return identities


def choose_tab(label: str, name: str, tabs: Sequence[str]) -> str:
    """Draw a row of fixed `tabs`, such as a page's steps, and return the chosen one, or else the first."""
    tab = chosen(name)
    if tab is None or tab not in tabs:
        tab = tabs[0]
    key = widget_key(name, {one: one for one in tabs}, tab)
    st.segmented_control(
        label,
        tabs,
        default=tab,
        required=True,
        key=key,
        on_change=_take_choice,
        args=(name, key),
        label_visibility="collapsed",
    )
    return tab


def widget_key(name: str, labels: Mapping[str, str], value: object) -> str:
    """The key for a choice's widget, whose default must be `value`.

    A widget that holds anything else is replaced. Setting its value would not do, since the browser misses that when a
    click interrupts the run. The browser reports a choice by its label, so new labels replace the widget too.
    """
    revisions: Counter[str] = st.session_state.setdefault(_REVISIONS, Counter())
    stem = f"choice {name} {hash(tuple(labels.items()))}"
    if st.session_state.get(f"{stem} {revisions[name]}", value) != value:
        revisions[name] += 1
    return f"{stem} {revisions[name]}"


def _take_choice(name: str, key: str) -> None:
    set_choice(name, st.session_state[key])


def distinct_labels(options: Mapping[str, str]) -> dict[str, str]:
    """The options, with the identity added to each label that two of them share."""
    counts = Counter(options.values())
    return {identity: label if counts[label] == 1 else f"{label} ({identity})" for identity, label in options.items()}


def _in_url() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _write_url() -> None:
    choices = st.session_state[_CHOICES]
    if choices != _in_url():
        st.query_params.from_dict(choices)
