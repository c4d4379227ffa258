"""What each step of Set up is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import streamlit as st

from ...core.net.commands import Description
from ..server.camera_region import offset_of
from ..server.rig_changes import Versions, change_in_use
from ..server.rigs import KnownRig, Rigs
from ..server.setting_names import SettingValues, label_of
from .fields import TypedNumber, number_field
from .forms import Form
from .picture import Clicks


class StepView(NamedTuple):
    is_unapplied: bool = False
    """Whether the step holds something that has not been applied."""
    clicks: Clicks | None = None
    """Where clicks on the picture go, if the step takes any."""


@dataclass(frozen=True)
class RigSetup:
    """The rig that is being set up, as it is on the screen."""

    rigs: Rigs
    rig: KnownRig
    description: Description | None
    """None while its daemon does not run."""

    @property
    def versions(self) -> Versions:
        return Versions(
            settings=self.description.status.settings_version if self.description else None,
            file=self.rig.file.version if self.rig.file else None,
        )

    def form(self, step: str) -> Form:
        return Form(f"{self.rig.target} {step}")

    def clicks(self, form: Form, most: int, shape: str = "") -> Clicks:
        """The points clicked for a form. They are places in the picture, so another region has none of them."""
        camera = self.description.camera if self.description else None
        region = (camera.width, camera.height, offset_of(camera)) if camera else None
        return Clicks(form.kept(f"points of {shape} in {region}", []), most)

    def change(self, description: str, settings: SettingValues, seen: Versions) -> None:
        change_in_use(self.rigs, self.rig, description, settings, seen)


def with_daemon(step: Callable[[RigSetup, Description], StepView]) -> Callable[[RigSetup], StepView]:
    """Decorate a step that changes the settings of a running daemon, so that it says so when none runs."""

    def show(setup: RigSetup) -> StepView:
        if setup.description is None:
            st.caption("This step needs the rig's daemon to run.")
            return StepView()
        return step(setup, setup.description)

    return show


def setting_field(form: Form, name: str, saved: float | None, placeholder: str, **limits: Any) -> TypedNumber:
    """A field for the setting with this dotted name. It reports what is typed at once, for "not applied yet"."""
    return number_field(form, label_of(name), saved, placeholder=placeholder, live=True, **limits)


def show_discard(form: Form, is_unapplied: bool, label: str = "Discard") -> None:
    form.button(label, lambda _: form.reset(), needs_control=False, disabled=not is_unapplied, type="tertiary")
