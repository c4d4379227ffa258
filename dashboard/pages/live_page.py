"""One rig: its picture, its recording's controls, and the statistics as they build up."""

import math
from collections import Counter
from typing import Any

import streamlit as st

from ..server.feed import TRAIL_S, Feed
from ..server.rigs import KnownRig
from ..server.running_report import RunningReport
from ..server.site import current
from ..server.wording import on_page
from .last_recording import show_last_recording, show_marks
from .live_controls import show_mark_field, show_outcome, show_start, show_stop
from .picture import show_picture
from .rig_widgets import choose_rig, list_version, show_figures, show_problems, show_state
from .widgets import clock, say_if_watching, show_pairs

STATUS_REFRESH_S = 0.5
FIGURES_REFRESH_S = 2.0


def show(recordings_page: Any) -> None:
    rig = choose_rig("Live")
    if rig is None:
        return
    drawn = _controls_version(rig)
    status = rig.status
    is_busy = rig.is_running and status is not None and status.name is not None
    view, side = st.columns((5, 2))
    with view:
        show_picture(rig)
        st.caption(
            f"Trails cover the last {TRAIL_S:.0f} s. After a track's number, + means touching another animal "
            "and ? not yet seen to move. A dot marks a worm's head. Red rings are blobs that were turned down."
        )
    with side:
        if status and is_busy:
            # Stop comes before all that can grow, such as alerts and marks, so that it is always in view.
            show_stop(rig, status)
            _show_status(rig, drawn, recordings_page)
            show_mark_field(rig, status)
            show_outcome(rig)
            _show_marks(rig)
        else:
            _show_status(rig, drawn, recordings_page)
            show_start(rig)
            show_marks(rig)
        say_if_watching()
    if rig.feed:
        _show_so_far(_running_report(rig.feed.address))
    if status and is_busy:
        st.text(f"The report will be on the rig at {status.report}")


def _controls_version(rig: KnownRig) -> object:
    """Differs whenever other controls are due. They are not refreshed otherwise, so that typing is not disturbed."""
    status = rig.status
    return list_version(), (status.state, status.name, status.recording_id) if status else None


@st.fragment(run_every=STATUS_REFRESH_S)
def _show_status(rig: KnownRig, drawn: object, recordings_page: Any) -> None:
    if _controls_version(rig) != drawn:
        st.rerun()
    status = show_state(rig)
    if status and rig.feed:
        show_figures(status)
        _show_behaviour(rig.feed)
    show_problems(rig)
    show_last_recording(rig, recordings_page)


@st.fragment(run_every=2 * STATUS_REFRESH_S)
def _show_marks(rig: KnownRig) -> None:
    show_marks(rig)


def _show_behaviour(feed: Feed) -> None:
    preview = feed.preview
    if preview is None or not preview.tracks.state:
        return
    tracks = preview.tracks
    speeds = [abs(speed) for speed in tracks.speed_mm_s or tracks.speed_bl_s or () if math.isfinite(speed)]
    unit = "mm/s" if tracks.speed_mm_s else "BL/s"
    speed = f"{sum(speeds) / len(speeds):.2f} {unit}" if speeds else "not known"
    counts = Counter(filter(None, preview.tracks.state)).most_common()
    states = ", ".join(f"{count} {state}" if len(tracks.track) > 1 else state for state, count in counts)
    show_pairs([("Speed now", speed), ("State now", states or "not known")])


@st.cache_resource(show_spinner=False)
def _running_report(address: str) -> RunningReport:
    return RunningReport(current().rigs.feeds[address])


@st.fragment(run_every=FIGURES_REFRESH_S)
def _show_so_far(report: RunningReport) -> None:
    st.subheader("So far", anchor=False)
    if (sofar := report.latest()) is None:
        st.caption("Speed, states, the map and the paper's statistics build up here during a recording.")
        return
    st.text(f"{sofar.recording}, from its start to {clock(sofar.time_s)}. Only a report has the final values.")
    show_pairs(sofar.values)
    for note in sofar.notes:
        st.text(on_page(note))
    grid = st.grid(2, min_column_width=420)
    for _, figure in sofar.figures:
        grid.image(figure, width="stretch")
