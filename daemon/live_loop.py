"""The way of a live frame: track it, publish it, record it."""

import math
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable

from ..behaviour.gait import LiveGait
from ..behaviour.running import RunningEstimates
from ..core.frame import Frame
from ..core.recording.manifest import REPORT, Ending
from ..core.wire import Status
from .camera_process import CameraProcess
from .publisher import Publisher
from .session import Session

MIN_PREVIEW_S, MAX_PREVIEW_S = 1.0, 10.0
STATUS_INTERVAL_S = 0.2


class LiveLoop:
    """Previews until the tracker has settled and subscribers have had time to join, then records."""

    def __init__(
        self,
        session: Session,
        camera: CameraProcess,
        publisher: Publisher,
        duration_s: float | None,
        stop: threading.Event,
        on_status: Callable[[Status], None] | None,
    ) -> None:
        self._session, self._camera, self._publisher = session, camera, publisher
        self._duration_s, self._stop, self._on_status = duration_s, stop, on_status
        publisher.mm_per_px = mm_per_px = session.rig.calibration.mm_per_px
        self._estimates = None
        if mm_per_px and session.rig.tracking.animal == "ant":
            self._estimates = RunningEstimates(session.rig.run_tumble, mm_per_px, 1 / (session.camera.fps or math.inf))
        elif session.rig.tracking.animal == "worm":
            self._estimates = LiveGait(session.rig.head_swing)
        publisher.skeleton, self._skips = session.tracker.skeleton, bool(session.rig.tracking.model)
        """A model may be slower than the camera for good, so it takes the newest frame. The others catch up."""
        self._origin: Frame | None = None
        """The first frame of the preview, and later of the recording."""
        self._recent: deque[tuple[float, float]] = deque(maxlen=100)
        """The time and latency of the last frames."""
        self._time_s, self._animals = 0.0, 0

    def run(self) -> Ending:
        status_due_s = 0.0
        try:
            for frame in self._camera.frames():
                if self._stop.is_set():
                    return "interrupted"
                if frame is not None and not self._take(frame):
                    return "duration"
                if (now_s := time.monotonic()) >= status_due_s:
                    status_due_s = now_s + STATUS_INTERVAL_S
                    self._tell("recording" if self._publisher.recording is not None else "previewing")
            return "end_of_file"
        finally:
            self._tell("ended")

    def _take(self, frame: Frame) -> bool:
        """False if the frame is past the recording's end."""
        session, publisher = self._session, self._publisher
        if self._origin is None:
            self._origin = frame
        elif publisher.recording is None and self._is_ready((frame.grabbed_ns - self._origin.grabbed_ns) / 1e9):
            self._origin, publisher.recording = frame, session.writer.manifest.name
            for watcher in filter(None, (self._estimates, session.zones)):
                watcher.restart()
        is_recording = publisher.recording is not None
        number, time_s = frame.number - self._origin.number, frame.time_s - self._origin.time_s
        if is_recording and self._duration_s and number and time_s > self._duration_s - 1e-7:
            # Of any frames dropped just now, those that fell within the duration are the recording's.
            session.writer.drop_until(math.ceil(number * self._duration_s / time_s - 1e-3), self._duration_s)
            return False

        if self._skips and self._camera.has_newer:
            if is_recording:
                session.add(number, time_s, frame, None)
            return True
        observation = session.step(frame)
        behaviour = self._estimates.step(observation, frame.time_s) if self._estimates else {}
        tracks = publisher.tracks(number, time_s, frame, observation, behaviour)
        latency_ms = (time.perf_counter_ns() - frame.grabbed_ns) / 1e6
        if is_recording:
            session.add(number, time_s, frame, observation, latency_ms)
        publisher.offer_preview(frame.image, tracks, observation.rejected, session.tracker.outlines_px)
        self._recent.append((frame.time_s, latency_ms))
        self._time_s, self._animals = time_s, len(observation.animals)
        return True

    def _is_ready(self, previewed_s: float) -> bool:
        return previewed_s >= (MIN_PREVIEW_S if self._session.tracker.is_settled else MAX_PREVIEW_S)

    def _tell(self, state: str) -> None:
        recent, writer = self._recent, self._session.writer
        status = self._publisher.status(
            state=state,
            time_s=self._time_s,
            duration_s=self._duration_s,
            fps=(len(recent) - 1) / (recent[-1][0] - recent[0][0]) if len(recent) > 1 else 0.0,
            frames_dropped=writer.frames_dropped,
            frames_skipped=writer.frames_skipped,
            latency_ms=statistics.median(latency for _, latency in recent) if recent else 0.0,
            animals=self._animals,
            report=str(writer.folder.absolute() / REPORT),
        )
        if self._on_status:
            self._on_status(status)
