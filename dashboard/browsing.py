"""The list of recordings, with a filter that holds from page to page."""

from typing import Any

import streamlit as st

from .shelf import Entry
from .site import current
from .widgets import clock

MOST_FACTS = 12


def filtered_entries() -> list[Entry]:
    every = current().shelf.entries()
    if not every:
        st.text(f"There is no recording in {current().shelf.root} yet.")
        return []
    text = st.text_input(
        "Filter",
        st.session_state.get("filter", ""),
        placeholder="Words of a name, date or fact, or strain=N2",
        key="filter_input",
    )
    st.session_state.filter = text
    entries = [entry for entry in every if all(_has(entry, word) for word in (text or "").casefold().split())]
    st.caption(f"{len(entries):,} of {len(every):,} recordings")
    return entries


def show_table(entries: list[Entry], **options: Any) -> Any:
    keys = list(dict.fromkeys(key for entry in entries for key in entry.metadata))[:MOST_FACTS]
    columns = {
        "Recording": [entry.name for entry in entries],
        "Started (UTC)": [entry.started_utc[:16].replace("T", " ") for entry in entries],
        "Length": [clock(entry.duration_s) if entry.duration_s else "" for entry in entries],
        "Animal": [entry.animal for entry in entries],
        "Tracked": [
            "" if entry.share_tracked is None else f"{int(100 * entry.share_tracked + 1e-9)}%" for entry in entries
        ],
        "Ending": [entry.ending.replace("_", " ") for entry in entries],
        "Rig": [entry.rig for entry in entries],
    }
    facts = {
        f"{key} " * (key in columns) or key: [str(entry.metadata.get(key, "")) for entry in entries] for key in keys
    }
    return st.dataframe(columns | facts, hide_index=True, height=min(38 + 35 * len(entries), 285), **options)


def _has(entry: Entry, word: str) -> bool:
    """A fact with its name must match whole, so that age=1 is not age=10."""
    facts = [f"{key}={value}".casefold() for key, value in entry.metadata.items()]
    texts = entry.name, entry.started_utc[:16], entry.rig, entry.animal, entry.ending, *facts
    return word in facts if "=" in word else any(word in text.casefold() for text in texts)
