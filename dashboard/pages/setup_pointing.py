"""Pointing at an animal under Set up. A click acts at once, because the animal may walk on."""

import streamlit as st

from ...core.errors import RigtrackError
from ...core.net.commands import Description
from ..server.wording import explain
from .picture import Clicks
from .setup_steps import RigSetup
from .widgets import check_right, say

EXAMPLES = "tracking.examples"


def show_pointing(setup: RigSetup, description: Description) -> Clicks:
    """Send the latest click to the rig as its example, say which example is in use, and return where clicks go."""
    form = setup.form("pointing")
    clicks = setup.clicks(form, most=1)
    if clicks.points:
        x_px, y_px = clicks.points.pop()
        _point_at(setup, max(x_px, 0), max(y_px, 0))
    examples = description.settings[EXAMPLES]
    if not examples:
        st.caption("If the animals are missed, or something else is tracked, click on one of them in the picture.")
        return clicks
    places = "; ".join(f"{x_px:.0f}, {y_px:.0f}" for x_px, y_px, _ in examples)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"An animal was pointed out at {places}.")
        form.button(
            "Forget it",
            lambda seen: setup.change("the removal of the example", {EXAMPLES: None}, seen),
            seen=setup.versions,
            type="tertiary",
        )
    form.show_outcome()
    return clicks


def _point_at(setup: RigSetup, x_px: float, y_px: float) -> None:
    """Earlier examples are replaced, since their animals have moved since."""
    try:
        check_right()
        setup.change("the click on an animal", {EXAMPLES: [[x_px, y_px]]}, setup.versions)
    except RigtrackError as error:
        say("Not done", explain(error), "red")
        return
    st.rerun()
