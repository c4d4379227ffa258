"""The process that compresses and writes video. If it dies or hangs, another takes over."""

import statistics
import threading
import time
from collections import deque
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..acquisition.ring import FrameRing
from ..core.frame import CameraInfo
from ..core.image import Image
from .alerts import Alerts
from .children import Child

RING_S, RING_BYTES = 1.0, 128_000_000
MAX_WAITING_BYTES = 64_000_000
BATCH_S, IDLE_S, SYNC_S = 0.02, 0.25, 0.5
HUNG_S, START_S = 5.0, 60.0
RESTART_S = 0.5, 30.0
"""An encoder that fails again at once is restarted after a wait that grows from the first of these to the second."""


class Job(NamedTuple):
    folder: Path
    method: str
    """Of `VideoWriter`."""
    arguments: tuple[Any, ...] = ()
    slot: int | None = None
    """Where the picture is that follows the arguments."""


class Line:
    """The way to one encoder process. It takes jobs from the start, while that is still loading."""

    def __init__(self, camera: CameraInfo, is_lossless: bool) -> None:
        self.ring = FrameRing.sized_for(camera.format, camera.fps, RING_S, RING_BYTES)
        self.child = Child(
            "encoder", _serve, camera, is_lossless, self.ring.name, self.ring.slots, niceness=5, grace_s=1.5
        )
        self.jobs: deque[Job] = deque()
        self.given_bytes = self.done_bytes = 0
        self.is_ready, self.answered_s = False, time.monotonic()

    def give_picture(self, folder: Path, method: str, number: int, time_s: float, image: Image) -> bool:
        """False if there is no room."""
        if (slot := self.ring.put(image)) is not None:
            self.jobs.append(Job(folder, method, (number, time_s), slot))
        return slot is not None

    def give_patches(self, folder: Path, number: int, time_s: float, boxes: list[list[int]], pixels: bytes) -> bool:
        if has_room := self.given_bytes - self.done_bytes < MAX_WAITING_BYTES:
            self.given_bytes += len(pixels)
            self.jobs.append(Job(folder, "add_patches", (number, time_s, boxes, pixels)))
        return has_room


class Encoder:
    """A thread talks to the process, so the live loop never waits for it."""

    def __init__(self, camera: CameraInfo, is_lossless: bool, alerts: Alerts) -> None:
        self._camera, self._is_lossless, self._alerts = camera, is_lossless, alerts
        self.line: Line | None = Line(camera, is_lossless)
        """None between two processes."""
        self.load: float | None = None
        """The share of its threads' time that it needs for every frame whole, as last measured."""
        self._closed: dict[Path, threading.Event] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="encoder", daemon=True)
        self._thread.start()

    @property
    def is_starting(self) -> bool:
        return (line := self.line) is not None and not line.is_ready

    def close_video(self, folder: Path) -> threading.Event:
        """The event is set when that recording's files are closed, or their process is dead."""
        closed = self._closed[folder] = threading.Event()
        if line := self.line:
            line.jobs.append(Job(folder, "close"))
        else:
            closed.set()
        return closed

    def check(self) -> None:
        """Call now and then. The thread cannot do this itself while it is stuck in a full pipe."""
        if (line := self.line) and time.monotonic() - line.answered_s > (HUNG_S if line.is_ready else START_S):
            line.child.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        while self._thread.is_alive():
            self._thread.join(0.1)
            self.check()

    def _supervise(self) -> None:
        wait_s = 0.0
        while line := self.line:
            began_s, problem = time.monotonic(), self._pump(line)
            self.line = None
            line.ring.unlink()
            code = line.child.end(1)
            while self._closed:
                self._closed.popitem()[1].set()
            if problem is None:
                return
            cause = problem or f"its process died or hung (exit code {code})"
            self._alerts.hold("encoder", f"The video encoder failed: {cause}. Tracks go on, and it is started again.")
            wait_s = (
                min(max(2 * wait_s, RESTART_S[0]), RESTART_S[1]) if time.monotonic() - began_s < 5 and wait_s else 1e-3
            )
            if not self._closing.wait(wait_s):
                self.line = Line(self._camera, self._is_lossless)

    def _pump(self, line: Line) -> str | None:
        """Returns None when it is no longer needed, and else why it stopped, as far as it could say."""
        try:
            while line.jobs or not self._closing.is_set():
                if line.is_ready and not line.jobs and time.monotonic() - line.answered_s < IDLE_S:
                    time.sleep(BATCH_S)
                    continue
                jobs = [line.jobs.popleft() for _ in range(len(line.jobs))]
                line.child.pipe.send(jobs)
                if isinstance(load := line.child.pipe.recv(), str):
                    return load
                if not line.is_ready:
                    line.ring.unlink()
                line.is_ready, line.answered_s, self.load = True, time.monotonic(), load or self.load
                line.done_bytes += sum(len(job.arguments[-1]) for job in jobs if job.method == "add_patches")
                for job in jobs:
                    if job.method == "close":
                        self._closed.pop(job.folder, threading.Event()).set()
                self._alerts.clear("encoder")
                time.sleep(BATCH_S * (len(jobs) < 2))
        except (EOFError, OSError):
            return ""


def _serve(pipe: Connection, camera: CameraInfo, is_lossless: bool, ring_name: str, slots: int) -> None:
    from av.error import FFmpegError

    from ..core.video.movie import THREADS
    from ..core.video.writer import VideoWriter

    writers: dict[Path, VideoWriter] = {}
    costs_s: deque[float] = deque(maxlen=30)
    try:
        ring, sync_due_s = FrameRing(camera.format, slots, ring_name), 0.0
        try:
            while True:
                for folder, method, arguments, slot in pipe.recv():
                    began_s = time.process_time()
                    writer = writers.get(folder) or writers.setdefault(
                        folder, VideoWriter(folder, camera.fps, is_lossless)
                    )
                    getattr(writer, method)(*arguments, *[] if slot is None else [ring.get(slot)])
                    if slot is not None:
                        ring.release(slot)
                    if method == "add_frame":
                        costs_s.append(time.process_time() - began_s)
                    if method == "close":
                        del writers[folder]
                if time.monotonic() >= sync_due_s:
                    for writer in writers.values():
                        writer.sync()
                    sync_due_s = time.monotonic() + SYNC_S
                pipe.send((costs_s and statistics.median(costs_s) * (camera.fps or 0) / THREADS) or None)
        except (EOFError, ConnectionError):  # The parent has ended, or died.
            for writer in writers.values():
                writer.close()
    except (OSError, FFmpegError) as error:
        pipe.send(error.strerror or str(error))
