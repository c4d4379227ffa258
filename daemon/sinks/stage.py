"""The sink that sends a stage after the animal."""

from ...core.tracks import Event
from ..recording.active_recording import ActiveRecording
from .sink import Sink, SinkContext, TrackedFrame


class StageSink(Sink):
    """Does nothing on a rig without a stage. A recording waits until the stage has found its scale and orientation."""

    def __init__(self, context: SinkContext) -> None:
        self._stage = context.stage
        self._announce = context.announce
        self._is_geometry_announced = False

    @property
    def is_ready(self) -> bool:
        return self._stage is None or self._stage.is_ready

    def start_recording(self, recording: ActiveRecording) -> None:
        self._is_geometry_announced = False

    def add(self, tracked: TrackedFrame) -> None:
        if self._stage is None or tracked.observation is None:
            return
        self._stage.follow(tracked.observation.animals)
        geometry = self._stage.geometry
        if geometry and not self._is_geometry_announced:
            self._is_geometry_announced = True
            details = {"mm_per_px": geometry.mm_per_px, "error": geometry.error, "lag_s": geometry.lag_s}
            self._announce(Event("stage_calibrated", details))

    def poll(self) -> None:
        if self._stage:
            self._stage.check()
