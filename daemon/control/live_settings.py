"""The settings that a running rig is using, and the tracker that goes with them."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import JsonValue

from ...core.config.rig import Rig
from ...core.frame import CameraInfo
from ..tracking import Tracking
from .rig_file_watch import RigFileWatch


class LiveSettings:
    """Used on the live loop's thread. `reopen_camera` opens the camera again with another rig's settings."""

    def __init__(self, tracking: Tracking, rig_file: Path | None, reopen_camera: Callable[[Rig], CameraInfo]) -> None:
        self.tracking = tracking
        """A change that starts the tracker afresh puts another here."""
        self.changeable = tracking.settings
        self.version = self.changeable.version()
        self.rig_file = RigFileWatch(rig_file, tracking)
        self._reopen_camera = reopen_camera

    def change(self, wanted: Mapping[str, JsonValue], is_recording: bool) -> dict[str, JsonValue]:
        """Take new values, and return those that differ from before. If this raises, nothing has changed."""
        before = self.changeable
        self.tracking = self.tracking.changed(wanted, is_recording, self._reopen_camera)
        self.changeable = self.tracking.settings
        self.version = self.changeable.version()
        changes = self.changeable.changes_since(before)
        self.rig_file.note_change(self.tracking.rig, changes)
        return changes
