"""A study of the recordings that the filter leaves."""

import streamlit as st

from ..offline.study.facts import in_order, key_of, tidy
from .browsing import filtered_entries, show_table
from .recordings_page import show_report
from .site import current
from .widgets import explaining


def show() -> None:
    st.header("Compare groups", anchor=False)
    if not (entries := [entry for entry in filtered_entries() if entry.duration_s is not None]):
        return
    show_table(entries)
    values: dict[str, set[str]] = {}
    for key, value in (pair for entry in entries for pair in entry.metadata.items()):
        values.setdefault(key_of(key), set()).add(tidy(value))
    if not (keys := [key for key, own in values.items() if len(own) > 1]):
        st.info(
            "These recordings differ in no fact. Give them metadata when they start, or correct it under Recordings."
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        factor = st.selectbox("Compare", keys, keys.index("strain") if "strain" in keys else 0)
        others = [key for key in keys if key != factor]
        within = st.multiselect("Within each", others, ["age"] if "age" in others else [], placeholder="All together")
        control = st.selectbox(
            "Against", [None, *sorted(values[factor], key=in_order)], format_func=lambda one: one or "one another"
        )
        is_asked = st.button("Compare them", type="primary")
    shelf, question = current().shelf, ([entry.name for entry in entries], [factor, *within], control)
    with explaining():
        if is_asked:
            with st.spinner("Analysing. Recordings that have been compared before take little time.", show_time=True):
                st.session_state.study = question, shelf.compare(*question)
        asked, name = st.session_state.get("study", (None, ""))
        if asked == question:
            folder = shelf.inside(name)
            st.download_button(
                "The report, figures and tables, as ZIP",
                lambda: shelf.zipped(folder),
                "study.zip",
                "application/zip",
                on_click="ignore",
            )
            show_report(name, folder)
