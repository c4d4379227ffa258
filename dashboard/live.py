"""The live page: one rig's picture, trails and health."""

import streamlit as st

from ..core.tracks import REASON_TEXT
from .feed import TRAIL_S, Feed

REFRESH_S = 0.2


def show(address: str, key: str | None = None) -> None:
    st.set_page_config("rigtrack", layout="wide")
    st.html("<style>.block-container { padding-top: 2rem }</style>")
    _watch(_feed(address, key), address)


@st.cache_resource(show_spinner=False)
def _feed(address: str, key: str | None) -> Feed:
    return Feed(address, key)


@st.fragment(run_every=REFRESH_S)
def _watch(feed: Feed, address: str) -> None:
    """Whatever a rig sends is shown as plain text, never as Markdown."""
    st.header("Live", anchor=False)
    status = feed.status
    if status is None:
        st.info("Waiting for a rig. Start one with `rigtrack daemon`, `rigtrack record` or `rigtrack demo`.")
        st.text(feed.problem or f"Listening to {address}")
        return
    view, facts = st.columns((3, 1))
    with view:
        if (picture := feed.picture()) is not None:
            st.image(picture, width="stretch", output_format="JPEG")
        st.caption(
            f"Trails cover the last {TRAIL_S:.0f} s. After a track's number, + means touching another animal "
            "and ? not yet seen to move. A dot marks a worm's head. Red rings are blobs that were turned down."
        )
    with facts:
        if status.state == "ended":
            st.info("Recording ended")
        elif feed.is_live:
            st.success(f"Starting in {status.starts_in_s:.0f} s" if status.starts_in_s else status.state.capitalize())
        else:
            st.error("The rig does not answer. This picture is old.")
        st.text(f"{status.rig}: {status.name}" if status.name else status.rig)
        for alert in status.alerts:
            with st.container(border=True):
                st.badge("Earlier" if alert.is_over else "Alert", color="gray" if alert.is_over else "red")
                st.text(alert.text)
        of_duration = f" of {status.duration_s:g}" if status.duration_s and status.recording else ""
        with st.container(horizontal=True):
            for label, value in (
                ("Time (s)", f"{status.time_s:.0f}{of_duration}"),
                ("Animals", status.animals),
                ("Rate (Hz)", f"{status.fps:.0f}"),
                ("Latency (ms)", f"{status.latency_ms:.2f}"),
                ("Frames dropped", status.frames_dropped),
                *[("Frames skipped", status.frames_skipped)] * bool(status.frames_skipped),
            ):
                st.metric(label, value, width=130)
        if status.report:
            is_over = status.state == "ended" or not status.name
            st.caption("The report is at" if is_over else "When the recording ends, the report will be at")
            st.code(status.report, language=None, wrap_lines=True)
        for reason in filter(REASON_TEXT.__contains__, feed.reasons()):
            st.caption(f"**{reason.replace('_', ' ')}**: {REASON_TEXT[reason]}")
