"""The process that compresses and writes video. If it dies or hangs, another takes over."""

import statistics
import threading
import time
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...acquisition.ring import FrameRing
from ...core.frame import CameraInfo
from ...core.image import Image
from ...core.process.children import Child
from ..health.alerts import Alerts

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
        while True:
            began_s = time.monotonic()
            try:
                self.line = self.line or Line(self._camera, self._is_lossless)
                problem = self._use(self.line)
            except OSError as error:
                problem = f"it cannot start: {error.strerror}"
            if problem is None:
                return
            self._alerts.hold("encoder", f"The video encoder failed: {problem}. Tracks go on, and it is started again.")
            wait_s *= time.monotonic() - began_s < HUNG_S
            if self._closing.wait(wait_s):
                return
            wait_s = min(max(2 * wait_s, RESTART_S[0]), RESTART_S[1])

    def _use(self, line: Line) -> str | None:
        """Returns None when it is no longer needed, and else why it stopped."""
        try:
            problem = self._pump(line)
        except (EOFError, OSError):
            problem = ""
        except Exception as error:  # This thread must live, or no other encoder would take over.
            problem = repr(error)
        self.line = None
        line.ring.unlink()
        code = line.child.end(1)
        while self._closed:
            self._closed.popitem()[1].set()
        return f"its process died or hung (exit code {code})" if problem == "" else problem

    def _pump(self, line: Line) -> str | None:
        while line.jobs or not self._closing.is_set():
            if line.is_ready and not line.jobs and time.monotonic() - line.answered_s < IDLE_S:
                time.sleep(BATCH_S)
                continue
            jobs = [line.jobs.popleft() for _ in range(len(line.jobs))]
            line.child.pipe.send(jobs)
            if isinstance(reply := line.child.pipe.recv(), str):
                return reply
            if not line.is_ready:
                line.ring.unlink()
            line.is_ready, line.answered_s, self.load = True, time.monotonic(), reply or self.load
            for job in jobs:
                line.done_bytes += len(job.arguments[-1]) if job.method == "add_patches" else 0
                if job.method == "close":
                    self._closed.pop(job.folder, threading.Event()).set()
            self._alerts.clear("encoder")
        return None


def _serve(pipe: Connection, camera: CameraInfo, is_lossless: bool, ring_name: str, slots: int) -> None:
    """Answers each batch of jobs with its load, or with why it cannot go on."""
    from av.error import FFmpegError

    from ...core.video.movie import THREADS
    from ...core.video.writer import VideoWriter

    writers: dict[Path, VideoWriter] = {}
    costs_s: deque[float] = deque(maxlen=30)

    def do(job: Job) -> None:
        began_s = time.process_time()
        writers.setdefault(job.folder, VideoWriter(job.folder, camera.fps, is_lossless))
        method = getattr(writers.pop(job.folder) if job.method == "close" else writers[job.folder], job.method)
        if job.slot is None:
            return method(*job.arguments)
        method(*job.arguments, ring.get(job.slot))
        ring.release(job.slot)
        if job.method == "add_frame":
            costs_s.append(time.process_time() - began_s)

    try:
        ring, sync_due_s = FrameRing(camera.format, slots, ring_name), 0.0
        with suppress(EOFError, ConnectionError):  # The parent has ended, or died.
            while True:
                for job in pipe.recv():
                    do(job)
                if time.monotonic() >= sync_due_s:
                    for writer in writers.values():
                        writer.sync()
                    sync_due_s = time.monotonic() + SYNC_S
                pipe.send(statistics.median(costs_s or [0]) * (camera.fps or 0) / THREADS)
        for writer in writers.values():
            writer.close()
    except (OSError, FFmpegError) as error:
        pipe.send(error.strerror or str(error))
