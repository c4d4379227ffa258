"""The life of one recording, from its folder to its report, whatever the source of its frames."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path

from ..behaviour.zones import ZoneWatch
from ..core.arena import check_arenas
from ..core.config import CalibrationSettings, Rig
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo, Frame
from ..core.recording.manifest import Ending, Manifest
from ..core.recording.writer import RecordingWriter
from ..core.tracks import Event, Observation
from ..online.trackers import open_tracker

PICTURE_AFTER_S = 1.0
"""The arena's picture is taken again after this long, since first frames are often bad."""


class Session:
    def __init__(self, rig: Rig, camera: CameraInfo, folder: Path, worker: Executor | None) -> None:
        calibration = CalibrationSettings(mm_per_px=rig.calibration.mm_per_px or camera.mm_per_px)
        self.rig = rig.model_copy(update={"arenas": rig.arenas or camera.arenas, "calibration": calibration})
        check_arenas(self.rig.arenas, camera.format.width, camera.format.height)
        self.tracker = open_tracker(self.rig, camera.format, worker)
        self.zones = ZoneWatch(rig.zones) if rig.zones else None
        self._folder, self.camera = folder, camera
        self._picture_due_s = 0.0
        self._ending: Ending = "error"
        self.writer: RecordingWriter

    def run(self, loop: Callable[[], Ending]) -> RigtrackError | None:
        """Create the recording, and close it when `loop`, which calls `add`, ends. Returns what stopped it early."""
        manifest = Manifest.begin(self._folder.resolve().name, self.rig, self.camera, self.tracker.skeleton)
        self.writer = RecordingWriter(self._folder, manifest)
        try:
            self._ending = loop()
            return None
        except RigtrackError as error:
            return error
        finally:
            self.writer.close()

    def step(self, frame: Frame) -> Observation:
        observation = self.tracker.step(frame.image, frame.time_s)
        if self.zones and (visits := self.zones.step(observation, frame.time_s)):
            return observation._replace(events=observation.events + visits)
        return observation

    def add(
        self, number: int, time_s: float, frame: Frame, observation: Observation | None, latency_ms: float = math.nan
    ) -> None:
        if not self.writer.frames_seen:
            outlines_px = [outline.round(2).tolist() for outline in self.tracker.outlines_px]
            self.writer.note(
                0, 0.0, Event("start", {"outlines_px": outlines_px, "appearance": self.tracker.appearance})
            )
        self.writer.add(number, time_s, frame, observation, latency_ms)
        if time_s >= self._picture_due_s:
            self.writer.keep_picture(frame.image)
            self._picture_due_s = math.inf if self._picture_due_s else PICTURE_AFTER_S

    def finish(self, error: RigtrackError | None) -> Path:
        """Write the tables and the report, and return the report's path; then raise any `error` from `run`."""
        if not self.writer.frames_seen:
            raise error or RigtrackError("It ended before its first frame, so nothing was recorded.")
        # Matplotlib takes half a second to load, which the first frame should not wait for.
        from ..offline.recordings import settled, with_edits
        from ..offline.reporting import report_recording

        recording = settled(self._folder)
        recording.finish(self._ending, str(error) if error else None)
        report = report_recording(with_edits(recording), self._folder)
        if error:
            raise RigtrackError(f"{error}\nEverything up to then is saved, with its report: {report}")
        return report
