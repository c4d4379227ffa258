"""A rig's tracker and zones for one camera, and the settings that may change while it runs."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any

from pydantic import ValidationError

from ..behaviour.zones import ZoneWatch
from ..core.config.arena import check_arenas, counts_of
from ..core.config.rig import CalibrationSettings, Rig
from ..core.config.settings import explain
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo
from ..core.image import Image
from ..core.net.commands import CameraState
from ..core.tracks import Observation
from ..online.trackers import open_tracker

ANY_TIME = "tracking.polarity", "tracking.threshold", "tracking.area_px"
BETWEEN_RECORDINGS = "tracking.count", "tracking.model_zoom", "calibration.mm_per_px", "arenas", "zones"
OF_THE_CAMERA = "camera.exposure_us", "camera.gain_db", "camera.exposure", "camera.gain"
CHANGEABLE = ANY_TIME + BETWEEN_RECORDINGS + OF_THE_CAMERA
"""All that the wire may change. None is a path, or anything else that is loaded."""


class Tracking:
    def __init__(self, rig: Rig, camera: CameraInfo, worker: Executor | None) -> None:
        self.rig = completed_by(camera, rig)
        check_arenas(self.rig.arenas, camera.format.width, camera.format.height)
        self.camera, self._worker = camera, worker
        self.tracker = open_tracker(self.rig, camera.format, worker)
        self.zones = ZoneWatch(rig.zones) if rig.zones else None
        skeleton = self.tracker.skeleton
        counts = counts_of(self.rig.arenas, rig.tracking.count)
        self.least_animals = max(len(counts) * len(skeleton.classes) if skeleton else 0, sum(filter(None, counts)), 1)
        """With fewer in view, one is lost."""

    def step(self, image: Image, time_s: float) -> Observation:
        observation = self.tracker.step(image, time_s)
        if self.zones and (visits := self.zones.step(observation, time_s)):
            return observation._replace(events=observation.events + visits)
        return observation

    @property
    def settings(self) -> dict[str, Any]:
        """Those that can change, and that this kind of camera has."""
        sections = self.rig.model_dump(mode="json", include={name.partition(".")[0] for name in CHANGEABLE})
        places = ((name, *name.partition(".")[::2]) for name in CHANGEABLE)
        return {
            name: sections[part][key] if key else sections[part]
            for name, part, key in places
            if not key or key in sections[part]
        }

    @property
    def camera_state(self) -> CameraState:
        camera = self.camera
        return CameraState(
            kind=self.rig.camera.kind,
            name=camera.name,
            width=camera.format.width,
            height=camera.format.height,
            fps=camera.fps,
            is_triggered=camera.is_triggered,
            features=camera.features,
        )

    def changed(
        self, changes: Mapping[str, Any], is_recording: bool, reopen_camera: Callable[[Rig], CameraInfo]
    ) -> "Tracking":
        """Itself retuned, or else a new one. If that raises, nothing has changed."""
        changes = {_dotted(name): value for name, value in changes.items()}
        sections = self.rig.sections() | {
            name: dict(getattr(self.rig, name)) for name in ("tracking", "calibration", "camera")
        }
        for name, value in changes.items():
            section, _, key = name.partition(".")
            own = {other: old for other, old in sections[section].items() if other != key} if key else None
            sections[section] = (value or ()) if own is None else own | ({} if value is None else {key: value})
        try:
            rig = Rig.model_validate(sections)
        except ValidationError as error:
            raise explain(error, "The settings") from None
        if set(changes) <= set(ANY_TIME):
            self.rig = rig
            self.tracker.retune(rig.tracking)
            return self
        if is_recording:
            raise RigtrackError(f"Only {', '.join(ANY_TIME)} can change during a recording. Stop it first.")
        tracking = Tracking(rig, self.camera, self._worker)
        tracking.camera = self.camera if rig.camera == self.rig.camera else reopen_camera(rig)
        return tracking


def completed_by(camera: CameraInfo, rig: Rig) -> Rig:
    """The rig, with the camera's own scale and arenas where it gives none. A simulator knows both."""
    calibration = CalibrationSettings(mm_per_px=rig.calibration.mm_per_px or camera.mm_per_px)
    return rig.model_copy(update={"arenas": rig.arenas or camera.arenas, "calibration": calibration})


def _dotted(given: str) -> str:
    """A key alone will do for its dotted name."""
    given = given.strip().lower().replace("-", "_")
    for name in CHANGEABLE:
        if given in (name, name.partition(".")[2] or name):
            return name
    raise RigtrackError(
        f"{given[:100]!r} cannot be changed while the rig runs; these can: {', '.join(CHANGEABLE)}. "
        "Change the others in the rig file, and start the daemon again."
    )
