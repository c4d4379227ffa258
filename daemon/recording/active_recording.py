"""One live recording, from the moment it is asked for to its last frame."""

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from ...core.net.commands import Start
from ...core.recording.manifest import REPORT, Ending
from ...core.tracks import Flag, Observation
from ..camera.supervisor import Arrival
from ..tracking import Tracking
from ..video.open_video import OpenVideo
from ..video.sink import VideoFeed
from .finalising import Outcome
from .journal_sink import Session

LATE_S = 1.0
"""A frame that has not come this long after its time will not come."""
MISSED_S = 2.0
"""Where animals come and go, one that has gone may merely be lost for this long."""
_DOUBTS = Flag.UNCONFIRMED.value | Flag.DISTURBED.value


class Take:
    def __init__(self, tracking: Tracking, folder: Path, order: Start, video: VideoFeed | None) -> None:
        self._session, self._tracking = Session(tracking, folder, order.metadata), tracking
        self.writer = self._session.writer
        self.video = video
        self.open_video = OpenVideo()
        self.relocation: str | None = None
        """What last became of its folder, if that was moved or has gone."""
        self.outcome: Outcome | None = None
        """Set when the daemon has finished it, or failed to."""
        self.name, self.duration_s, self.due_s = (
            self.writer.manifest.name,
            order.duration_s,
            time.monotonic() + order.delay_s,
        )
        self.least_animals = tracking.least_animals
        self.origin: tuple[int, float] | None = None
        """The timeline's number and time of frame 0, once that has come."""
        self.time_s = self.complete_s = 0.0
        """Of the latest frame, and of the latest in which no animal was missing."""
        self.ending: Ending | None = None
        self.error: str | None = None
        self._number, self._grabbed_ns, self._most, self._is_unsure = 0, 0, (0, 0.0), True
        self._video_closed: threading.Event | None = None

    @property
    def folder(self) -> Path:
        return self.writer.folder

    @property
    def report(self) -> Path | None:
        """Where its report is, or will be."""
        report = self.outcome.report if self.outcome else self.folder / REPORT
        return report.absolute() if report else None

    def follow_folder(self) -> str | None:
        """If the journal has gone on in another folder, send the video there too, and return what happened."""
        if not self.writer.relocations:
            return None
        while self.writer.relocations:
            self.relocation = self.writer.relocations.popleft().describe()
        if self.video and not self.ending:
            self.video.move_to(self.folder)
        return self.relocation

    def time_at(self, host_ns: int) -> float:
        """The recording's time at a moment near its latest frame."""
        return max(self.time_s + (host_ns - self._grabbed_ns) / 1e9, 0.0)

    def is_past_end(self, number: int, time_s: float) -> bool:
        if not (self.duration_s and number and time_s > self.duration_s - 1e-7):
            return False
        # Of any frames dropped just now, those that fell within the duration are the recording's.
        share = (self.duration_s - self.time_s) / (time_s - self.time_s)
        self.writer.drop_until(self._number + math.ceil((number - self._number) * share - 1e-3), self.duration_s)
        return True

    @property
    def is_overdue(self) -> bool:
        """Whether its time is up though no frame has come to say so."""
        return bool(self.origin and self.duration_s and self.time_at(time.perf_counter_ns()) > self.duration_s + LATE_S)

    def add(
        self, number: int, time_s: float, arrival: Arrival, observation: Observation | None, latency_ms: float
    ) -> None:
        frame = arrival.frame
        self._session.add(number, time_s, frame, observation, latency_ms)
        self._number, self.time_s, self._grabbed_ns = number, time_s, frame.grabbed_ns
        if observation is not None:
            flags = observation.animals["flags"].tolist()
            if len(flags) >= self._most[0] or time_s - self._most[1] > MISSED_S:
                self._most = len(flags), time_s
            if len(flags) >= self.least_animals:
                self.complete_s = time_s
            self._is_unsure = (
                self.complete_s < time_s or len(flags) < self._most[0] or all(flag & _DOUBTS for flag in flags)
            )
        if self.video:
            self.video.add(number, time_s, frame.image, observation, self._is_unsure)

    def end(self, ending: Ending, error: str | None = None) -> None:
        """Count as dropped the frames that a silent camera owes. Then `close` it, on any thread."""
        camera, now_s = self._tracking.camera, self.time_at(time.perf_counter_ns())
        is_silent = (
            self.origin and camera.fps and not camera.is_triggered and now_s - self.time_s > LATE_S + 1 / camera.fps
        )
        if is_silent and ending != "end_of_file":
            end_s = min(now_s, self.duration_s or math.inf)
            self.writer.drop_until(self._number + math.ceil((end_s - self.time_s) * (camera.fps or 0) - 1e-3), end_s)
        self.ending, self.error = "interrupted" if ending == "stopped" and self.duration_s else ending, error
        self._video_closed = self.video and self.video.close()

    def close(self, is_patient: Callable[[], bool]) -> bool:
        """Returns when all is on the disk, and says if there was any frame. It waits for one that is full for as
        long as `is_patient` says."""
        if self._video_closed:
            self._video_closed.wait(30)
        try:
            self.writer.close(self.ending, self.error, is_patient)
        finally:
            self.open_video.restore_and_close(self.folder)
        return self.writer.frames_seen > 0
