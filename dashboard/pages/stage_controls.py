"""Turning a stage's following on and off, and jogging it."""

from functools import partial

import streamlit as st

from ...core.net.commands import MoveStage
from ...core.wire import StageStatus, Status
from ..server.rigs import KnownRig
from .forms import Form

JOG_STEPS_MM = 0.1, 0.5, 2.0
_JOG_DIRECTIONS = {"Left": -1, "Up": -1j, "Down": 1j, "Right": 1}
_STATES = {
    "off": "The stage does not follow.",
    "waiting": "The stage waits for an animal that moves.",
    "calibrating": "The stage is finding its scale and orientation.",
    "following": "The stage follows the animal.",
}


def describe_stage(stage: StageStatus) -> str:
    return f"{_STATES[stage.state]} It is at x = {stage.x_mm:.2f} mm, y = {stage.y_mm:.2f} mm."


def show_stage_controls(rig: KnownRig, stage: StageStatus) -> None:
    form = Form(f"{rig.target} stage")

    def send(_: None, follow: bool | None = None, move_mm: complex = 0j) -> None:
        feed = rig.answering()
        feed.catch_up(feed.ask(MoveStage(follow, move_mm.real, move_mm.imag, rig=rig.name), Status))

    with st.container(border=True, gap="xsmall"):
        is_off = stage.state == "off"
        form.button("Follow the animal" if is_off else "Stop following", partial(send, follow=is_off))
        step_mm = st.radio(
            "Move the view by",
            JOG_STEPS_MM,
            format_func="{:g} mm".format,
            horizontal=True,
            key=form.key("step"),
            persist_state="session",
        )
        with st.container(horizontal=True, gap="xsmall"):
            for label, direction in _JOG_DIRECTIONS.items():
                form.button(label, partial(send, move_mm=complex(step_mm * direction)))
        if stage.mm_per_px is None:
            st.caption("Until the stage has followed an animal, these are its own directions, and not the picture's.")
        form.show_outcome()
