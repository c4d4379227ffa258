"""A rig's hold on its camera: no second daemon gets it, and it is opened again whenever it fails."""

import getpass
import hashlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock, Timeout

from ..core.config import FileSettings, GenicamSettings, Rig, UsbSettings
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo, Frame
from .alerts import Alerts
from .camera_process import POLL_S, CameraProcess
from .timeline import Timeline

OPEN_TIMEOUT_S, REOPEN_TIMEOUT_S = 120.0, 30.0
RETRY_S = 1.0


class Arrival(NamedTuple):
    number: int
    time_s: float
    """These two run on whatever the camera's own do."""
    frame: Frame
    is_after_break: bool


class CameraLink:
    """Starts opening the camera at once. Wait for that with `open`, then iterate over `arrivals`."""

    def __init__(self, rig: Rig, alerts: Alerts) -> None:
        self._rig, self._alerts, self._lock = rig, alerts, _claim(rig)
        self._process = CameraProcess(rig, OPEN_TIMEOUT_S)

    def open(self) -> CameraInfo:
        while (info := self._process.opened()) is None:
            pass
        self.info = info
        return info

    @property
    def has_newer(self) -> bool:
        return self._process.has_newer

    def arrivals(self) -> Iterator[Arrival | None]:
        """None comes after each `POLL_S` without a frame. It ends, or raises, only if the camera is a file."""
        timeline, is_broken = Timeline(self.info), False
        while True:
            try:
                if is_broken:
                    yield from self._reopen()
                    timeline.reconnect()
                for frame in self._process.frames():
                    if frame is None:
                        yield None
                        continue
                    number, time_s, jump_s = timeline.place(frame)
                    if jump_s is not None:
                        self._alerts.happened(
                            "clock_jump",
                            f"The camera's clock jumped by {jump_s:+.3f} s. Times run on from the computer's.",
                        )
                    if is_broken:
                        self._alerts.clear("camera")
                    yield Arrival(number, time_s, frame, is_broken or jump_s is not None)
                    is_broken = False
                return
            except RigtrackError as error:
                if isinstance(self._rig.camera, FileSettings):
                    raise
                self._alerts.hold("camera", f"{error} It is being opened again, and any recording goes on.")
                self._process.close(0.2)
                for _ in range(round(RETRY_S / POLL_S) * is_broken):
                    time.sleep(POLL_S)
                    yield None
                is_broken = True

    def _reopen(self) -> Iterator[None]:
        try:
            self._process = CameraProcess(self._rig, REOPEN_TIMEOUT_S)
        except OSError as error:
            raise RigtrackError(f"The camera's process cannot start: {error.strerror}. Close other programs.") from None
        while (info := self._process.opened()) is None:
            yield None
        if info.format != self.info.format:
            raise RigtrackError(
                "The camera came back with another picture size or format. Set it as it was, and give its width, "
                "height and pixel_format in the rig file."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.close(3)
        if self._lock:
            self._lock.release()


def _claim(rig: Rig) -> FileLock | None:
    """Opening a camera can change its settings under the daemon that has it. A crash frees the lock."""
    if not isinstance(camera := rig.camera, GenicamSettings | UsbSettings):
        return None
    which = (
        f"{getpass.getuser()} {camera.kind} {camera.device} {camera.device is None and dict(camera).get('producer')}"
    )
    lock = FileLock(Path(tempfile.gettempdir()) / f"rigtrack-{hashlib.sha256(which.encode()).hexdigest()[:16]}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RigtrackError("Another rigtrack has this camera. Stop it, or give another camera's device.") from None
    return lock
