"""One rig: its picture, its recording's controls, and the statistics as they build up."""

import math
from collections import Counter

import streamlit as st

from .feed import TRAIL_S, Feed
from .picture import show_picture
from .running_report import RunningReport
from .site import current
from .widgets import (
    check_right,
    choose_rig,
    clock,
    explaining,
    facts_in,
    may_control,
    say_if_watching,
    show_facts,
    show_pairs,
    show_state,
)

FACTS_S, FIGURES_S = 0.5, 2.0


def show() -> None:
    st.header("Live", anchor=False)
    feed = choose_rig()
    view, side = st.columns((5, 2))
    with view:
        show_picture(feed, "live")
        st.caption(
            f"Trails cover the last {TRAIL_S:.0f} s. After a track's number, + means touching another animal "
            "and ? not yet seen to move. A dot marks a worm's head. Red rings are blobs that were turned down."
        )
    with side:
        _facts(feed, is_busy := _is_busy(feed))
        _while_busy(feed) if is_busy else _while_idle(feed)
        say_if_watching()
    _figures(_running_report(feed.address))


def _is_busy(feed: Feed) -> bool:
    return feed.is_reachable and feed.status is not None and feed.status.state != "ended" and bool(feed.status.name)


@st.fragment(run_every=FACTS_S)
def _facts(feed: Feed, was_busy: bool) -> None:
    if _is_busy(feed) != was_busy:  # Other controls are due. They are not refreshed, so that typing is not disturbed.
        st.rerun()
    if status := show_state(feed):
        show_facts(status)
        if (tracks := feed.preview and feed.preview.tracks) and tracks.state:
            speeds = [abs(one) for one in tracks.speed_mm_s or tracks.speed_bl_s or () if math.isfinite(one)]
            speed = (
                f"{sum(speeds) / len(speeds):.2f} {'mm' if tracks.speed_mm_s else 'BL'}/s" if speeds else "not known"
            )
            states = Counter(filter(None, tracks.state)).most_common()
            now = ", ".join(f"{count} {state}" if len(tracks.state) > 1 else state for state, count in states)
            show_pairs([("Speed now", speed), ("State now", now or "not known")])
    if feed.status and feed.status.report:
        is_due = was_busy or feed.status.reports_pending
        st.caption("The report will be on the rig at" if is_due else "The last report is on the rig at")
        st.code(feed.status.report, language=None, wrap_lines=True)


def _while_idle(feed: Feed) -> None:
    """What was entered stays for the next trial."""
    kept = st.session_state.setdefault("last_start", {"facts": "", "delay": 0.0, "duration": None})
    with st.form("start"):
        name = st.text_input("Name", placeholder="The date and time")
        facts = st.text_area("Metadata", kept["facts"], placeholder="strain = N2\nage = 3", height=90)
        left, right = st.columns(2)
        delay = left.number_input("Delay (min)", 0.0, None, kept["delay"], 1.0, "%g")
        duration = right.number_input(
            "Duration (min)", 0.01, None, kept["duration"], 1.0, "%g", placeholder="Until stopped"
        )
        if st.form_submit_button("Start recording", type="primary", disabled=not may_control(), width="stretch"):
            with explaining(), feed.controller() as rig:
                check_right()
                rig.start(
                    name.strip() or None,
                    metadata=facts_in(facts or ""),
                    delay_s=60 * (delay or 0),
                    duration_s=duration and 60 * duration,
                )
                st.session_state.last_start = {"facts": facts, "delay": delay, "duration": duration}


def _while_busy(feed: Feed) -> None:
    with st.form("mark", clear_on_submit=True):
        text = st.text_input("What is happening", placeholder="odour on")
        if st.form_submit_button("Mark", disabled=not may_control()):
            with explaining(), feed.controller() as rig:
                check_right()
                st.text(f"Marked at {rig.mark(text.strip() or 'mark').time_s:.1f} s.")
    with st.popover("Stop recording", disabled=not may_control(), width="stretch"):
        if st.button("Stop now", type="primary"):
            with explaining(), feed.controller() as rig:
                check_right()
                rig.stop()


@st.cache_resource(show_spinner=False)
def _running_report(address: str) -> RunningReport:
    return RunningReport(current().rigs.feeds[address])


@st.fragment(run_every=FIGURES_S)
def _figures(report: RunningReport) -> None:
    st.subheader("So far", anchor=False)
    if (sofar := report.latest()) is None:
        st.caption("Speed, states, the map and the paper's statistics build up here during a recording.")
        return
    st.text(f"{sofar.recording}, from its start to {clock(sofar.time_s)}. The report will have the final values.")
    show_pairs(sofar.values)
    for note in sofar.notes:
        st.text(note)
    grid = st.grid(2, min_column_width=420)
    for _, figure in sofar.figures:
        grid.image(figure, width="stretch")
