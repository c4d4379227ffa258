"""One recording: its report, its video, its corrections and its files."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
import streamlit as st

from ..core.errors import RigtrackError
from ..core.recording.edits import Edit, Exclude, Flip, Metadata, Scale
from ..core.recording.manifest import REPORT
from ..core.recording.reader import Recording
from ..core.video.index import VIDEO
from .browsing import filtered_entries, show_table
from .shelf import versions_of
from .site import current
from .widgets import check_right, explaining, facts_in, may_control, say_if_watching

if TYPE_CHECKING:
    from .scrubbing import Scrubber

OPEN_S = 120
"""A recording stays in memory for this long."""


def show() -> None:
    st.header("Recordings", anchor=False)
    if not (entries := filtered_entries()):
        return
    rows = show_table(entries, on_select="rerun", selection_mode="single-row").selection.rows
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Recording", [entry.name for entry in entries], rows[0] if rows else 0)
        views = {"Report": _report, "Video": _video, "Correct": _correct, "Download": _download}
        view = st.segmented_control(
            "View", views, default="Report", required=True, label_visibility="collapsed", key="view"
        )
    with explaining():
        views[view or "Report"](name, current().shelf.recording(name))


def show_report(name: str, folder: Path) -> None:
    st.iframe(f"/file/{quote(name)}/{REPORT}?{(folder / REPORT).stat().st_mtime_ns}", height=900, alt="The report")


def _report(name: str, folder: Path) -> None:
    if (folder / REPORT).is_file():
        return show_report(name, folder)
    st.info("It has no report yet: it is still running, is being finished, or was cut off.")
    st.button("Look again")


@st.cache_resource(show_spinner="Opening it", max_entries=2, ttl=OPEN_S)
def _scrubber(folder: Path, version: tuple[int, ...]) -> "Scrubber":
    from ..offline.recordings import open_recording
    from .scrubbing import Scrubber

    return Scrubber(open_recording(folder), current().shelf)


@st.fragment
def _video(name: str, folder: Path) -> None:
    with explaining():
        scrubber, key = _scrubber(folder, versions_of(folder)), f"time {name}"
        if len(times_s := scrubber.times_s) < 2:
            raise RigtrackError("It has too few frames to show.")

        def place() -> int:
            return int(np.abs(times_s - st.session_state.get(key, 0)).argmin())

        def move(frames: int) -> None:
            st.session_state[key] = float(times_s[np.clip(place() + frames, 0, len(times_s) - 1)])

        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.slider(
                "Time (s)", 0.0, float(times_s[-1]), step=float(np.median(np.diff(times_s))), format="%.2f", key=key
            )
            st.button("Previous frame", on_click=move, args=(-1,))
            st.button("Next frame", on_click=move, args=(1,))
        picture, is_own = scrubber.paint(place())
        st.image(picture, width=min(round(700 * picture.shape[1] / picture.shape[0]), 1280), output_format="JPEG")
        if not is_own:
            st.warning("This frame's pixels are not in this folder, so its tracks are drawn on the arena's picture.")


def _correct(name: str, folder: Path) -> None:
    say_if_watching()
    recording = _scrubber(folder, versions_of(folder)).recording
    left, right = st.columns(2)
    with left:
        edits = _correct_facts(recording)
    with right:
        edits += _correct_tracks(recording)
    if edits:
        from ..offline.editing import add_edits

        check_right()
        add_edits(recording, edits)
        with st.spinner("Making the report again"):
            current().shelf.report_again(name)
        st.rerun()
    st.caption("What was recorded never changes. Corrections are kept beside it, and the report lists them.")
    for edit in reversed(recording.edits):
        st.text(f"{edit.made_utc[:10]}: {edit.describe()}")


def _correct_facts(recording: Recording) -> list[Edit]:
    manifest = recording.manifest
    with st.form("facts"):
        text = st.text_area(
            "Metadata",
            "\n".join(f"{key} = {value}" for key, value in manifest.metadata.items()),
            placeholder="strain = N2",
        )
        scale = st.number_input("Scale (mm per pixel)", 1e-9, None, manifest.mm_per_px, 0.001, "%.6g")
        if not st.form_submit_button("Save and report again", disabled=not may_control()):
            return []
    facts = facts_in(text)
    if removed := set(manifest.metadata) - set(facts):
        raise RigtrackError(f"A fact can be corrected, but not removed. Give {min(removed)} a value.")
    edits: list[Edit] = [
        Metadata(key=key, value=value) for key, value in facts.items() if manifest.metadata.get(key) != value
    ]
    is_rescaled = scale and abs(scale / (manifest.mm_per_px or np.inf) - 1) > 1e-5
    return edits + ([Scale(mm_per_px=scale)] if scale and is_rescaled else [])


def _correct_tracks(recording: Recording) -> list[Edit]:
    if not (tracks := np.unique(recording.tracks["track"].to_numpy()).tolist()):
        return []
    with st.container(border=True):
        track = st.selectbox(
            "Track", tracks, format_func=lambda one: f"{one}{' (excluded)' * (one in recording.excluded)}"
        )
        with st.form("flip", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            from_s = st.number_input("From (s)", 0.0, None, None, 1.0, "%g", placeholder="The start")
            to_s = st.number_input("To (s)", 0.0, None, None, 1.0, "%g", placeholder="The end")
            is_flipping = st.form_submit_button("Flip head and tail", disabled=not may_control())
        with st.form("exclude", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            is_out = track in recording.excluded
            reason = st.text_input(
                "Reason", recording.excluded.get(track, ""), placeholder="left the agar", disabled=is_out
            )
            is_excluding = st.form_submit_button(
                "Take it in again" if is_out else "Exclude", disabled=not may_control()
            )
    if is_excluding and not (is_out or reason.strip()):
        raise RigtrackError("An exclusion needs its reason. Write one.")
    if is_excluding:
        return [Exclude(track=track, reason=None if is_out else reason.strip())]
    return [Flip(track=track, from_s=from_s, to_s=to_s)] if is_flipping else []


def _download(name: str, folder: Path) -> None:
    def exported() -> bytes:
        from ..offline.export import export

        with tempfile.TemporaryDirectory() as scratch:
            export(folder, "csv", path := Path(scratch) / "tracks.csv")
            return path.read_bytes()

    with st.container(horizontal=True):
        st.download_button("Tracks as CSV", exported, f"{folder.name}.csv", "text/csv", on_click="ignore")
        st.download_button(
            "All but the video, as ZIP",
            lambda: current().shelf.zipped(folder),
            f"{folder.name}.zip",
            "application/zip",
            on_click="ignore",
        )
        if (folder / REPORT).is_file():
            st.link_button("Report", f"/file/{quote(name)}/{REPORT}?download")
    with st.container(horizontal=True):
        for path in sorted(folder.glob(f"{VIDEO}/*.mkv"))[:200]:
            if path.stem.isdecimal():
                st.link_button(
                    f"Video from frame {int(path.stem):,} ({path.stat().st_size / 1e6:,.0f} MB)",
                    f"/file/{quote(name)}/{VIDEO}/{path.name}",
                )
