"""The steps of Set up that tune a running daemon with numbers: the picture's brightness, and the tracker."""

from collections.abc import Mapping

import streamlit as st

from ...core.config.cameras import brightness_labels
from ...core.config.settings import MAX_ANIMALS
from ...core.net.commands import Description
from ..server.rig_changes import Versions
from ..server.setting_names import label_of, labels_of
from .fields import TypedNumber, option_field
from .forms import Form
from .setup_pointing import show_pointing
from .setup_steps import RigSetup, StepView, setting_field, show_discard, with_daemon

_POLARITY = "tracking.polarity"
_AUTOMATIC = "auto"
_POLARITIES = {_AUTOMATIC: "found automatically", "dark": "dark", "bright": "bright", "colour": "colour"}


@with_daemon
def picture(setup: RigSetup, description: Description) -> StepView:
    st.caption("Make the picture bright with nothing white, and the exposure short enough that animals do not blur.")
    form = setup.form("picture")
    settings = description.settings
    fields = {
        name: setting_field(form, name, settings[name], "As on the camera")
        for name in brightness_labels()
        if name in settings
    }
    if not fields:
        st.caption("This camera has no exposure or gain to set.")
        return StepView()
    return _show_apply(setup, form, fields, {}, busy="Opening the camera again")


@with_daemon
def tracking(setup: RigSetup, description: Description) -> StepView:
    form = setup.form("tracking")
    settings = description.settings
    clicks = None
    if description.has_model:
        st.caption("A model finds the animals. It works best if they are as large as in its training frames.")
        automatic = ["tracking.model_zoom"]
    else:
        st.caption(
            "Each animal should be magenta all over, and little else. What is left empty is found automatically."
        )
        with st.container():
            clicks = show_pointing(setup, description)
        automatic = ["tracking.threshold", "tracking.area_px"]
    count = "tracking.count"
    fields = {
        count: setting_field(form, count, settings[count], "They come and go", least=1, most=MAX_ANIMALS, is_whole=True)
    }
    chosen: dict[str, str | None] = {}
    if not description.has_model:
        in_use = settings[_POLARITY] or _AUTOMATIC
        polarity = option_field(form, label_of(_POLARITY), _POLARITIES, in_use)
        if polarity != in_use:
            chosen[_POLARITY] = None if polarity == _AUTOMATIC else polarity
    with st.container(horizontal=True):
        fields |= {name: setting_field(form, name, settings[name], "Automatic", above=0) for name in automatic}
    return _show_apply(setup, form, fields, chosen)._replace(clicks=clicks)


def _show_apply(
    setup: RigSetup,
    form: Form,
    fields: Mapping[str, TypedNumber],
    chosen: Mapping[str, str | None],
    busy: str | None = None,
) -> StepView:
    """Draw the buttons for some fields, and for `chosen`, the changes that were made in drop-down lists."""
    changed = {name: field for name, field in fields.items() if field.is_changed}

    def apply(seen: Versions) -> None:
        values = {**chosen, **{name: field.read() for name, field in changed.items()}}
        setup.change(f"the change of {labels_of(values)}", values, seen)
        form.reset()

    is_unapplied = bool(changed or chosen)
    with st.container(horizontal=True, vertical_alignment="center"):
        form.button("Apply", apply, seen=setup.versions, busy=busy)
        show_discard(form, is_unapplied)
    form.show_outcome()
    return StepView(is_unapplied)
