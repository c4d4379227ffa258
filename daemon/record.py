"""`rigtrack record`: one live recording and its report."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2

from ..core.config import Rig
from ..core.wire import Status
from .camera_process import CameraProcess
from .stopping import stop_signals


def record(rig: Rig, folder: Path, duration_s: float | None, on_status: Callable[[Status], None] | None = None) -> Path:
    """Preview, record for `duration_s` or until stopped, and return the report's path."""
    with CameraProcess(rig) as camera, ThreadPoolExecutor(2, "slow", lower_priority) as worker:
        # These load while the camera opens in its own process.
        from ..core.recording.writer import check_unused
        from .live_loop import LiveLoop
        from .publisher import Publisher
        from .session import Session

        check_unused(folder)
        with Publisher(rig, worker) as publisher:
            session = Session(rig, camera.open(), folder, worker)
            with stop_signals() as stop, _low_latency():
                error = session.run(LiveLoop(session, camera, publisher, duration_s, stop, on_status).run)
    return session.finish(error)


def lower_priority() -> None:
    """Surveys and previews give way to frames. Only Linux has a portable priority for a single thread."""
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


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
