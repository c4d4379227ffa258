"""From a camera to a rig that tracks well, with no file to edit."""

import itertools
from collections import Counter
from typing import Any

import streamlit as st

from ..core.tracks import REASON_TEXT
from . import drawing
from .feed import Feed
from .picture import show_picture
from .rigs import SIMULATED, find_cameras
from .site import current
from .widgets import check_right, choose_rig, explaining, may_control, say_if_watching, show_pairs, show_state

REFRESH_S = 1.0
MOST_SATURATED, LEAST_CONTRAST, DIM_SHARE = 0.01, 8.0, 0.25
"""The share of pixels that may be white, the animals' least contrast in units of the noise, and how much of the
camera's range the picture should use."""
_CAMERA_FIELDS = {
    "camera.exposure_us": "Exposure (µs)",
    "camera.gain_db": "Gain (dB)",
    "camera.exposure": "Exposure",
    "camera.gain": "Gain",
}


def show() -> None:
    st.header("Set up", anchor=False)
    say_if_watching()
    rigs = current().rigs
    with st.expander("New rig on this machine", expanded=not (rigs.files or any(one.status for one in rigs.shown()))):
        _new_rig()
    feed = choose_rig()
    _state(feed, is_up := feed.is_reachable)
    if is_up:
        with explaining():
            with feed.controller() as rig:
                settings = rig.settings()
            _adjust(feed, settings)
    elif feed.address in rigs.files and st.button("Start its daemon", type="primary", disabled=not may_control()):
        with explaining():
            check_right()
            rigs.start(feed)


def _new_rig() -> None:
    if st.button("Look for cameras", disabled=not may_control()):
        with explaining(), st.spinner("Looking"):
            check_right()
            st.session_state.cameras = find_cameras()
            st.text(f"Found {len(st.session_state.cameras)}. A GenICam camera needs its vendor's driver installed.")
    cameras = [*st.session_state.get("cameras", ()), SIMULATED]
    with st.form("new_rig", border=False):
        name, camera, animal, count = st.columns(4)
        given = (
            name.text_input("Name of the rig", "rig1").strip(),
            camera.selectbox("Camera", cameras, format_func=lambda one: one.description) or SIMULATED,
            animal.selectbox("Animal", ("ant", "worm", "blob"), help="blob is any other animal."),
            count.number_input("Animals in each arena", 1, 5000, 1, placeholder="They come and go"),
        )
        if st.form_submit_button("Start a daemon for it", type="primary", disabled=not may_control()):
            with explaining():
                check_right()
                st.session_state.rig = current().rigs.create(*given).address
                st.rerun()


@st.fragment(run_every=REFRESH_S)
def _state(feed: Feed, was_up: bool) -> None:
    if feed.is_reachable != was_up:
        st.rerun()
    show_state(feed)


def _adjust(feed: Feed, settings: dict[str, Any]) -> None:
    def change(changes: dict[str, Any]) -> None:
        with explaining(), feed.controller() as rig:
            check_right()
            if differing := {name: value for name, value in changes.items() if value != settings[name]}:
                rig.change(differing)
            st.session_state.points = []
            st.rerun()

    view, side = st.columns((5, 3))
    with side:
        step = st.segmented_control(
            "Step",
            ("Picture", "Arenas", "Zones", "Scale", "Tracking"),
            default="Picture",
            required=True,
            key="step",
            label_visibility="collapsed",
            on_change=drawing.forget,
        )
        if step == "Picture":
            _picture_settings(settings, change)
        elif step == "Tracking":
            _tracking_settings(settings, change)
        elif step == "Scale":
            drawing.scale(settings, change)
        else:
            drawing.regions("arenas" if step == "Arenas" else "zones", settings, change)
        _saving(feed)
    with view:
        is_drawing = step in ("Arenas", "Zones", "Scale") and may_control()
        show_picture(
            feed, "setup", has_mask=True, points=drawing.points() if is_drawing else None, on_click=drawing.add
        )
        _findings(feed)


def _picture_settings(settings: dict[str, Any], change: drawing.Change) -> None:
    st.caption("Make the picture bright with nothing white, and the exposure short enough that animals do not blur.")
    if not (fields := [name for name in _CAMERA_FIELDS if name in settings]):
        return
    with st.form("picture"):
        values = {name: _number(_CAMERA_FIELDS[name], settings[name], "As on the camera") for name in fields}
        if st.form_submit_button("Apply", disabled=not may_control()):
            with st.spinner("Opening the camera again"):
                change(values)


def _tracking_settings(settings: dict[str, Any], change: drawing.Change) -> None:
    st.caption(
        "Each animal should be magenta all over, and little else. Whatever is left empty is found from the picture."
    )
    with st.form("tracking"):
        polarities = None, "dark", "bright", "colour"
        values = {
            "tracking.count": st.number_input(
                "Animals in each arena",
                1,
                5000,
                settings["tracking.count"],
                placeholder="They come and go",
                key=f"count {settings['tracking.count']}",
            ),
            "tracking.polarity": st.selectbox(
                "Animals are",
                polarities,
                polarities.index(settings["tracking.polarity"]),
                lambda one: one or "found automatically",
            ),
            "tracking.threshold": _number("Threshold (grey levels)", settings["tracking.threshold"], "Automatic"),
            "tracking.area_px": _number("Area of an animal (px)", settings["tracking.area_px"], "Automatic"),
        }
        if st.form_submit_button("Apply", disabled=not may_control()):
            change(values)


def _number(label: str, value: float | None, placeholder: str) -> float | None:
    """It can be emptied only if it starts empty, and so gets its value through its key."""
    st.session_state.setdefault(key := f"{label} {value}", value)
    return st.number_input(label, value=None, step=1.0, format="%g", placeholder=placeholder, key=key)


def _saving(feed: Feed) -> None:
    with st.container(horizontal=True):
        is_saving = st.button("Save to the rig file", type="primary", disabled=not may_control())
        with st.popover("End the daemon", disabled=not may_control()):
            is_ending = st.button("End it now")
    if is_saving or is_ending:
        with explaining(), feed.controller() as rig:
            check_right()
            rig.save() if is_saving else rig.quit()
    _is_saved(feed)


@st.fragment(run_every=REFRESH_S)
def _is_saved(feed: Feed) -> None:
    is_saved = feed.status and feed.status.is_saved
    st.caption("The rig file has these settings." if is_saved else "There are changes that are not saved.")


@st.fragment(run_every=REFRESH_S)
def _findings(feed: Feed) -> None:
    if (seen := feed.inspection) is None:
        return
    learnt, ratio = seen.appearance or {}, seen.contrast and seen.contrast / max(seen.noise, 0.3)
    used = sum(share < 0.995 for share in itertools.accumulate(seen.histogram)) / len(seen.histogram)
    pairs = [
        ("Animals", len(seen.preview.tracks.track)),
        ("Range used", f"{used:.0%}"),
        ("White pixels", f"{seen.share_saturated:.1%}"),
        ("Contrast to noise", f"{ratio:.0f}" if ratio else "not known"),
    ]
    show_pairs(
        pairs
        + [
            (name, learnt[key])
            for key, name in (("polarity", "Polarity"), ("threshold", "Threshold"), ("area_px", "Area (px)"))
            if key in learnt
        ]
    )
    heights = (100 * (share / (max(seen.histogram) or 1)) ** 0.5 for share in seen.histogram)
    bars = "".join(f'<i style="flex: 1; background: #0072b2; height: {height:.0f}%"></i>' for height in heights)
    st.html(f'<div style="display: flex; align-items: end; height: 3rem; border-bottom: 1px solid gray">{bars}</div>')
    st.caption("How many pixels have each brightness, from black to white. Magenta in the picture is the mask.")
    for is_so, advice in (
        (
            seen.share_saturated > MOST_SATURATED,
            "Parts are white, and an animal there has less contrast. Lower the exposure or the light.",
        ),
        (used < DIM_SHARE, "The picture is dim. Raise the light or the exposure."),
        (
            ratio and ratio < LEAST_CONTRAST,
            "The animals hardly stand out from the noise. Add light, and lower the gain.",
        ),
    ):
        if is_so:
            st.warning(advice)
    for reason, count in sorted(
        Counter(blob.reason for blob in seen.preview.rejected if blob.reason in REASON_TEXT).items()
    ):
        st.caption(f"**{count} {reason.replace('_', ' ')}**: {REASON_TEXT[reason]}")
