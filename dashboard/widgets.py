"""What several pages share. Whatever a rig, a file or a user has written is shown as plain text, never as Markdown."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import streamlit as st

from ..core.errors import RigtrackError
from ..core.wire import Status
from .feed import Feed
from .gate import RIGHT_HEADER
from .site import current
from .wording import explain

_STATES: dict[str, Any] = {"previewing": "blue", "waiting": "orange", "recording": "green", "ended": "gray"}


def may_control() -> bool:
    return st.context.headers.get(RIGHT_HEADER) == "control"


def check_right() -> None:
    """For whatever changes something, since a disabled button is only the browser's word."""
    if not may_control():
        raise RigtrackError("This needs the password for controlling.")


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except (RigtrackError, OSError) as error:
        say("Not done", explain(error), "red")


def say(heading: str, text: str, colour: Any) -> None:
    with st.container(border=True, gap="xsmall"):
        st.badge(heading, color=colour)
        st.text(text)


def say_if_watching() -> None:
    if not may_control():
        st.caption(
            "You are signed in to watch. [Sign in](/login) with the password for controlling to change anything."
        )


def choose_rig() -> Feed:
    """The choice holds from page to page."""
    rigs = current().rigs
    feeds = {feed.address: feed for feed in rigs.shown()}
    if st.session_state.get("rig") not in feeds:
        st.session_state.rig = next(iter(feeds))
    if len(feeds) > 1:
        names = {address: f"{rigs.name_of(feed)} ({address})" for address, feed in feeds.items()}
        place = list(feeds).index(st.session_state.rig)
        st.session_state.rig = st.selectbox("Rig", feeds, place, names.__getitem__, label_visibility="collapsed")
    return feeds[st.session_state.rig]


def show_state(feed: Feed) -> Status | None:
    """Its name, state and alerts. Returns its status, unless that is old."""
    rigs, status = current().rigs, feed.status
    is_over = status is not None and status.state == "ended"
    with st.container(horizontal=True, vertical_alignment="center"):
        if status and (feed.is_reachable or is_over):
            st.badge(status.state.capitalize(), color=_STATES[status.state])
        elif rigs.is_starting(feed):
            st.badge("Starting", color="orange")
        else:
            st.badge("Unreachable", color="red")
        st.text(rigs.name_of(feed) + (f": {status.name}" if status and status.name else ""))
    if not (status and feed.is_reachable):
        if rigs.is_starting(feed):
            st.caption("The first start on a machine compiles the tracker, which takes about a minute.")
        elif words := feed.problem or rigs.last_words(feed):
            st.text(words)
        elif not status:
            st.caption("Nothing answers there. Start a daemon on the page Set up, or with `rigtrack daemon`.")
        return None
    for alert in status.alerts:
        say(
            f"{'Earlier' if alert.is_over else 'Alert'}",
            f"{alert.text} ({alert.since_utc[11:16]} UTC)",
            "gray" if alert.is_over else "red",
        )
    return status


def show_facts(status: Status) -> None:
    if status.starts_in_s is not None:
        timing = [("Starts in", clock(status.starts_in_s))]
    elif status.recording and status.duration_s:
        timing = [("Time left", clock(status.duration_s - status.time_s))]
    else:
        timing = [("Recorded", clock(status.time_s))] * bool(status.recording)
    facts = [
        *timing,
        ("Animals", status.animals),
        ("Rate", f"{status.fps:.1f} Hz"),
        ("Dropped", f"{status.frames_dropped:,}"),
        *[("Skipped", f"{status.frames_skipped:,}")] * bool(status.frames_skipped),
        ("Latency", f"{status.latency_ms:.2f} ms"),
        ("Disk left", f"{status.disk_free_gb or 0:,.1f} GB"),
        *[("Video", status.video)] * bool(status.recording),
    ]
    show_pairs(facts)


def show_pairs(pairs: Iterable[tuple[str, object]]) -> None:
    """As one element, since each costs time at every refresh."""
    cells = "".join(f"<div><dt>{escape(name)}</dt><dd>{escape(str(value))}</dd></div>" for name, value in pairs)
    st.html(f'<dl class="pairs">{cells}</dl>')


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(round(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if minutes >= 60 else f"{minutes}:{rest:02d}"


def facts_in(text: str) -> dict[str, str]:
    """From a line for each, as name = value."""
    lines = [
        [part.strip() for part in re.split("[=:]", line, maxsplit=1)] for line in text.splitlines() if line.strip()
    ]
    if not all(len(parts) == 2 and all(parts) for parts in lines):
        raise RigtrackError("Write each fact on its own line, as in strain = N2.")
    return dict(lines)
