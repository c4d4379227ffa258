"""The way of a live frame: track it, publish it, record it. Between frames, obey orders and tell the status."""

import math
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ..behaviour.gait import LiveGait
from ..behaviour.running import RunningEstimates
from ..core.config.head_swing import HeadSwingSettings
from ..core.config.run_tumble import RunTumbleSettings
from ..core.errors import RigtrackError
from ..core.net.commands import (
    Command,
    Describe,
    Description,
    GetMarks,
    GetSettings,
    Mark,
    Quit,
    Save,
    Set,
    Start,
    Stop,
)
from ..core.recording.manifest import Ending
from ..core.tracks import Flag
from ..core.wire import Status
from .camera.supervisor import Arrival, CameraSupervisor
from .health.alerts import Alerts
from .health.monitor import Health
from .network.control import Control
from .network.publisher import Publisher
from .recording.state_machine import Recorder

MIN_PREVIEW_S, MAX_PREVIEW_S = 1.0, 10.0
"""No recording begins before the tracker has settled and subscribers have had time to join."""
STATUS_INTERVAL_S = 0.2


class LiveLoop:
    def __init__(
        self,
        recorder: Recorder,
        camera: CameraSupervisor,
        publisher: Publisher,
        control: Control,
        health: Health,
        alerts: Alerts,
        reports_pending: Callable[[], int],
        on_status: Callable[[Status], None] | None,
    ) -> None:
        self._recorder, self._camera, self._publisher, self._control = recorder, camera, publisher, control
        self._health, self._alerts, self._reports_pending, self._on_status = health, alerts, reports_pending, on_status
        self._recent: deque[tuple[float, float]] = deque(maxlen=100)
        """The time and latency of the last frames."""
        self._origin: tuple[int, float] | None = None
        """The first frame of the preview, or of the recording."""
        self._animals, self._is_once, self._is_after_break = 0, False, False
        self._adopt_tracking()

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set or a file ends; or, if a recording was asked for beforehand, until that ends."""
        recorder, orders, status_due_s = self._recorder, self._control.orders, 0.0
        self._stop = stop
        self._is_once, self._control.is_live = recorder.take is not None, True
        ending, error = "end_of_file", None
        try:
            for arrival in self._camera.arrivals():
                if stop.is_set():
                    ending = "interrupted"
                    break
                if arrival is not None:
                    self._take(arrival)
                elif recorder.take and recorder.take.is_overdue:
                    self._end("duration")
                self._publisher.send_preview()
                while orders:
                    self._obey(*orders.popleft())
                if self._is_once and recorder.take is None:
                    break
                if (now_s := time.monotonic()) >= status_due_s:
                    status_due_s = now_s + STATUS_INTERVAL_S
                    self._tell()
        except BaseException as raised:
            ending, error = "error", str(raised) if isinstance(raised, RigtrackError) else f"A fault: {raised!r}"
            raise
        finally:
            if recorder.take:
                self._end(ending, error)
            self._control.last_status, self._control.is_live = self._last_status(), False

    def _take(self, arrival: Arrival) -> None:
        recorder, publisher, frame = self._recorder, self._publisher, arrival.frame
        take, tracking = recorder.take, recorder.tracking
        self._previewed_since_s = min(self._previewed_since_s, frame.grabbed_ns / 1e9)
        if take and not take.origin and time.monotonic() >= take.due_s and self._is_ready(frame.grabbed_ns / 1e9):
            self._origin = arrival[:2]
            recorder.begin(take, *self._origin)
            for watcher in filter(None, (self._estimates, tracking.zones)):
                watcher.restart()
        self._origin = self._origin or arrival[:2]
        number, time_s = arrival.number - self._origin[0], arrival.time_s - self._origin[1]
        take = take if take and take.origin else None
        if take and take.is_past_end(number, time_s):
            return self._end("duration")
        recorder.now, self._is_after_break = (number, time_s), self._is_after_break or arrival.is_after_break

        # A model may be slower than the camera for good, so it takes the newest frame. The other trackers catch up.
        if tracking.rig.tracking.model and self._camera.has_newer:
            return self._record(number, time_s, arrival, None, math.nan) if take else None
        observation = tracking.step(frame.image, arrival.time_s)
        if self._is_after_break:  # How long the step to here took is not known well enough for a speed.
            np.bitwise_or(flags := observation.animals["flags"], Flag.DISTURBED.value, out=flags)
            self._is_after_break = False
        behaviour = self._estimates.step(observation, arrival.time_s) if self._estimates else {}
        tracks = publisher.tracks(number, time_s, frame, observation, behaviour)
        latency_ms = (time.perf_counter_ns() - frame.grabbed_ns) / 1e6
        if take:
            self._record(number, time_s, arrival, observation, latency_ms)
        publisher.offer_preview(frame.image, tracks, observation.rejected, tracking)
        self._first_tracked_s = min(self._first_tracked_s, arrival.time_s)
        self._recent.append((arrival.time_s, latency_ms))
        self._animals = len(observation.animals)

    def _record(self, *frame_and_findings: Any) -> None:
        assert self._recorder.take
        try:
            self._recorder.take.add(*frame_and_findings)
        except RigtrackError as error:
            self._end("error", str(error))

    def _is_ready(self, now_s: float) -> bool:
        encoder = self._recorder.encoder
        is_settled = self._recorder.tracking.tracker.is_settled and not (encoder and encoder.is_starting)
        return now_s - self._previewed_since_s >= (MIN_PREVIEW_S if is_settled else MAX_PREVIEW_S)

    def _check_tracker(self) -> None:
        """Raise an alert if the tracker's first search for the animals outlasts the longest preview."""
        self._has_settled = self._has_settled or self._recorder.tracking.tracker.is_settled
        tracked_s = self._recent[-1][0] - self._first_tracked_s if self._recent else 0.0
        is_late = not self._has_settled and tracked_s >= MAX_PREVIEW_S
        text = "The tracker is still searching for the animals, so some have no positions. Close other programs."
        self._alerts.set("tracker_not_ready", text if is_late else None)

    def _end(self, ending: Ending, error: str | None = None) -> None:
        self._recorder.flush_alerts()
        self._ended = self._tell("ended")
        self._recorder.end(ending, error)
        self._origin = None

    def _last_status(self) -> Status:
        return self._ended if self._is_once else self._tell("ended")

    def _obey(self, command: Command, received_ns: int, reply: Any) -> None:
        if not reply.set_running_or_notify_cancel():
            return
        recorder, result = self._recorder, None
        try:
            recorder.check_target(command)
            match command:
                case Start():
                    recorder.start(command)
                case Stop():
                    self._end("stopped") if recorder.take else recorder.end("stopped")
                case Mark():
                    result = recorder.mark(command, received_ns)
                case GetMarks():
                    result = list(recorder.marks)
                case Describe():
                    result = self._describe()
                case GetSettings():
                    result = recorder.tracking.settings
                case Set():
                    before, result = recorder.tracking, recorder.change(command, self._camera.reopen_as)
                    if recorder.tracking is not before:
                        self._adopt_tracking()
                case Save():
                    recorder.save()
                case Quit():
                    recorder.check_idle()
                    self._stop.set()
            reply.set_result(self._publisher.unsent_status(**self._status()) if result is None else result)
        except (RigtrackError, OSError) as error:
            reply.set_exception(error)
        except BaseException:
            reply.set_exception(RigtrackError("The rig has met a fault, and is ending. See its log."))
            raise

    def _describe(self) -> Description:
        tracking = self._recorder.tracking
        status = self._publisher.unsent_status(**self._status())
        return Description(status, tracking.settings, tracking.camera_state, bool(tracking.rig.tracking.model))

    def _adopt_tracking(self) -> None:
        tracking, publisher = self._recorder.tracking, self._publisher
        rig, camera = tracking.rig, tracking.camera
        publisher.mm_per_px, publisher.skeleton = rig.calibration.mm_per_px, tracking.tracker.skeleton
        self._has_settled = False
        self._first_tracked_s = math.inf
        self._estimates = None
        if publisher.mm_per_px and rig.tracking.animal == "ant":
            self._estimates = RunningEstimates(
                rig.settings_of(RunTumbleSettings), publisher.mm_per_px, 1 / (camera.fps or math.inf)
            )
        elif rig.tracking.animal == "worm":
            self._estimates = LiveGait(rig.settings_of(HeadSwingSettings))
        # Pulses may come only when the experiment begins, and then the first must not be spent on a preview.
        self._previewed_since_s = time.perf_counter() if camera.is_triggered else math.inf

    def _tell(self, state: str | None = None) -> Status:
        recorder = self._recorder
        if state is None:
            self._health.check(recorder.take)
            self._check_tracker()
        if recorder.encoder:
            recorder.encoder.check()
        recorder.flush_alerts()
        status = self._publisher.status(**self._status() | ({"state": state} if state else {}))
        if self._on_status:
            self._on_status(status)
        return status

    def _status(self) -> dict[str, Any]:
        recent, take = self._recent, self._recorder.take
        wait_s = max(take.due_s - time.monotonic(), 0.0) if take and not take.origin else None
        is_waiting = wait_s is not None and (wait_s > 0 or not self._is_once)
        is_down = self._alerts.holds("camera")
        rig_file = self._recorder.rig_file.state
        reports_pending = self._reports_pending()  # Read first, since an outcome is there before this falls.
        latest = self._recorder.latest
        outcome = latest.outcome if latest else None
        return {
            "state": "recording" if take and take.origin else "waiting" if is_waiting else "previewing",
            "time_s": self._recorder.now[1],
            "duration_s": take and take.duration_s,
            "fps": (len(recent) - 1) / (recent[-1][0] - recent[0][0]) if len(recent) > 1 and not is_down else 0.0,
            "frames_dropped": take.writer.frames_dropped if take else 0,
            "frames_skipped": take.writer.frames_skipped if take else 0,
            "latency_ms": statistics.median(latency for _, latency in recent) if recent else 0.0,
            "animals": 0 if is_down else self._animals,
            "report": str(latest.report) if latest and latest.report else None,
            "failure": outcome.error if outcome else None,
            "missing": list(outcome.missing) if outcome else [],
            "name": take and take.name,
            "starts_in_s": wait_s,
            "video": take.video.mode if take and take.video else "none",
            "disk_free_gb": self._health.free_bytes / 1e9,
            "reports_pending": reports_pending,
            "is_saved": rig_file.is_saved,
            "rig_file": rig_file,
            "settings_version": self._recorder.settings_version,
            "recording_id": self._recorder.recording_id,
            "marks": self._recorder.mark_count,
            "alerts": self._alerts.listed,
        }
