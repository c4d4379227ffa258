"""What Live says of a rig's present or last recording: its marks, and what has become of its report."""

from html import escape
from urllib.parse import urlencode

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from ...core.wire import Status
from ..server.entries import Entry
from ..server.rig_routes import RIG_REPORT_ROUTE
from ..server.rigs import KnownRig
from ..server.site import current
from ..server.wording import on_page
from .choosing import link_to
from .chosen_recording import choices_of
from .widgets import clock, say


def show_marks(rig: KnownRig) -> None:
    """List the recording's marks. The rig keeps them, so every viewer sees all, whoever set them and whenever."""
    status = rig.status
    if rig.feed is None or status is None or not status.marks:
        return
    marks = rig.feed.marks()
    heading = "Marks so far" if status.name else "Marks of the last recording"
    if 0 < len(marks) < status.marks:
        heading += f" (the latest {len(marks):,} of {status.marks:,})"
    rows = "".join(
        f"<li><time>{clock(mark.time_s)}</time> {escape(str(mark.details.get('text', '')))}</li>"
        for mark in reversed(marks)
    )
    st.html(f'<div class="marks"><small>{heading}</small><ul>{rows}</ul></div>')


def show_last_recording(rig: KnownRig, recordings_page: StreamlitPage) -> None:
    """Offer the last recording's report once it exists, and say nothing of a report that may never be made."""
    last = rig.last_status
    if rig.feed is None or last is None or last.recording_id is None:
        return
    is_answering = rig.status is not None
    was_running = last.name is not None and last.state != "ended"
    if is_answering and was_running:
        return
    entry = _entry_of(last.recording_id)
    is_being_made = is_answering and (last.reports_pending > 0 or last.state == "ended")
    if entry and entry.report != "missing" and not entry.is_growing:
        _offer_entry("Open the report", entry, recordings_page)
    elif is_being_made:
        st.caption("The last recording's report is being made.")
    elif is_answering and last.report:
        query = urlencode({"rig": rig.feed.address, "id": last.recording_id})
        st.link_button("Open the report", f"{RIG_REPORT_ROUTE}?{query}", width="stretch")
    else:
        if was_running:
            say("No answer", _what_silence_means(last), "red")
        if entry:
            _offer_entry("Open the recording", entry, recordings_page)
    if last.failure:
        say("The last recording failed", on_page(last.failure), "red")
    if last.missing:
        say("The last recording is incomplete", on_page("\n".join(last.missing)), "orange")


def _what_silence_means(last: Status) -> str:
    if last.state != "recording":
        return f"The rig was about to record “{last.name}”. If its daemon has died, that recording will not start."
    return (
        f"The rig was recording “{last.name}”, and had reached {clock(last.time_s)}. If its daemon has died, the "
        "recording is cut off there and has no report. Starting the daemon again finishes it."
    )


def _entry_of(recording_id: str) -> Entry | None:
    """The recording in the dashboard's folder, or a collector's copy of it; one with a report if there are several."""
    entries = [entry for entry in current().library.catalogue.recent_entries() if entry.identity == recording_id]
    return min(entries, key=lambda entry: entry.report == "missing", default=None)


def _offer_entry(label: str, entry: Entry, recordings_page: StreamlitPage) -> None:
    link_to(recordings_page, label, {**choices_of(entry), "view": "Report"}, width="stretch")
