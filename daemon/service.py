"""All the parts of a running rig, put together: for `rigtrack daemon`, and for one recording."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import cv2

from ..core.config.rig import Rig
from ..core.errors import RigtrackError
from ..core.net.commands import Start
from ..core.process.children import lower_priority
from ..core.process.stopping import stop_signals
from ..core.wire import Status
from .camera.supervisor import CameraSupervisor
from .health.alerts import Alerts
from .network.archive import Archive
from .network.control import Control
from .network.sockets import Sockets
from .recording.finalising import find_left_over, finish
from .recording.report_queue import ReportQueue

if TYPE_CHECKING:
    from .recording.active_recording import Take

COLLECTOR_QUIET_S = 2.0
"""A rig that is ending stays for a collector until that has asked for no file for this long."""
MAX_NAMED_FOLDERS = 10

OnStatus = Callable[[Status], None] | None


def serve(rig: Rig, rig_file: Path | None = None) -> None:
    """Preview, and record when told to, until Ctrl-C or SIGTERM."""
    root = rig.recording.folder
    root.mkdir(parents=True, exist_ok=True)
    with Service(rig, root) as station:
        station.run(station.finisher.add_ended, rig_file=rig_file)


def record(rig: Rig, folder: Path, order: Start, on_status: OnStatus = None) -> Path:
    """Preview, make one recording, and return its report's path."""
    with Service(rig, folder.resolve().parent, folder.resolve()) as station:
        take = station.record(folder, order, on_status)
        report = finish(take.folder)
    if take.error:
        raise RigtrackError(f"{take.error}\nEverything up to then is saved, with its report: {report}")
    return report


class Service:
    """It finishes what a crash has left in `root`, and serves collectors from there, or else `only` that folder."""

    def __init__(self, rig: Rig, root: Path, only: Path | None = None) -> None:
        self._rig, self._root = rig, root
        self._archive = Archive(rig.name, lambda: [only] if only else root.glob("[!.]*"))
        with ExitStack() as stack:
            self.alerts = stack.enter_context(Alerts(rig.name, rig.alerts.apprise))
            self._sockets = stack.enter_context(Sockets(rig.stream))  # A second daemon fails here, before the camera.
            self._control = stack.enter_context(Control(self._sockets, self._archive))
            stack.push(self._wait_for_collectors)
            self.finisher = stack.enter_context(ReportQueue(self.alerts))
            self._finish_left_over()
            self._stack = stack.pop_all()

    def _finish_left_over(self) -> None:
        left = find_left_over(self._root, self._rig.name)
        sentences = []
        if left.unfinished:
            sentences.append(f"The last run was cut off. These are being finished now: {_names(left.unfinished)}.")
        if left.unreadable:
            sentences.append(
                f"These cannot be finished, since their recording.json cannot be read: {_names(left.unreadable)}. "
                "Restore it from a copy."
            )
        if sentences:
            self.alerts.happened("unfinished", " ".join(sentences))
        for folder in left.unfinished:
            self.finisher.add_left_over(folder)

    def record(self, folder: Path, order: Start, on_status: OnStatus) -> "Take":
        """Returns when its journal is closed."""
        ended: list[Take] = []
        try:
            self.run(ended.append, on_status, (order, folder))
        except RigtrackError:
            if not ended:  # Else the recording has the error.
                raise
        finally:
            has_frames = bool(ended) and ended[0].close(lambda: True)
        if not has_frames:
            raise RigtrackError(ended[0].error or "It ended before its first frame, so nothing was recorded.")
        return ended[0]

    def run(
        self,
        on_end: Callable[["Take"], None],
        on_status: OnStatus = None,
        first: tuple[Start, Path] | None = None,
        rig_file: Path | None = None,
    ) -> None:
        rig, alerts = self._rig, self.alerts
        with (
            CameraSupervisor(rig, alerts) as camera,
            # No animal is found without a survey, so surveys keep the tracker's own priority however busy the machine.
            ThreadPoolExecutor(2, "surveys") as surveyor,
            ThreadPoolExecutor(1, "previews", lower_priority) as previewer,
        ):
            # These load while the camera opens in its own process.
            from ..core.recording.writer import check_unused
            from .health.monitor import Health
            from .live_loop import LiveLoop
            from .network.publisher import Publisher
            from .recording.state_machine import Recorder
            from .tracking import Tracking
            from .video.encoder import Encoder

            if first:
                check_unused(first[1])
            info, video = camera.open(), rig.recording.video
            with (
                nullcontext() if video == "none" else Encoder(info, video == "lossless", alerts) as encoder,
                Health(rig, self._root, alerts) as health,
            ):
                publisher = Publisher(rig, self._sockets.stream, previewer)
                recorder = Recorder(Tracking(rig, info, surveyor), encoder, publisher, alerts, on_end, rig_file)
                pending = self.finisher.count_pending
                loop = LiveLoop(recorder, camera, publisher, self._control, health, alerts, pending, on_status)
                with stop_signals() as stop, _low_latency():
                    if first:
                        recorder.start(*first)
                    else:
                        alerts.say(f"Previewing {info.name}. Recordings go to {self._root}.")
                    loop.run(stop)

    def _wait_for_collectors(self, kind: type | None, *_: object) -> None:
        ended_s = time.monotonic()
        if kind is None and ended_s - self._archive.listed_s < 10 * COLLECTOR_QUIET_S:
            while time.monotonic() - max(ended_s, self._archive.read_s) < COLLECTOR_QUIET_S:
                time.sleep(0.1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        self._stack.__exit__(*details)


def _names(folders: list[Path]) -> str:
    names = ", ".join(folder.name for folder in folders[:MAX_NAMED_FOLDERS])
    return f"{names}, and more" if len(folders) > MAX_NAMED_FOLDERS else names


@contextmanager
def _low_latency() -> Iterator[None]:
    """By default another thread keeps the interpreter for 5 ms, a full garbage collection takes ten times that, and
    OpenCV spreads a survey over every core."""
    interval_s, threads = sys.getswitchinterval(), cv2.getNumThreads()
    sys.setswitchinterval(0.0002)
    cv2.setNumThreads(1)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        cv2.setNumThreads(threads)
        sys.setswitchinterval(interval_s)
