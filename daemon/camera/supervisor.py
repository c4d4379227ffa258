"""A rig's hold on its camera: no second daemon gets it, and it is opened again whenever it fails."""

import getpass
import hashlib
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock, Timeout

from ...core.config.cameras import FileSettings, GenicamSettings, UsbSettings
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo, Frame
from ..health.alerts import Alerts
from .process import POLL_S, CameraProcess
from .timeline import Timeline

OPEN_TIMEOUT_S, REOPEN_TIMEOUT_S = 120.0, 30.0
RETRY_S = 1.0


class Arrival(NamedTuple):
    number: int
    time_s: float
    """These two run on whatever the camera's own do."""
    frame: Frame
    is_after_break: bool


class CameraSupervisor:
    """Starts opening the camera at once. Wait for that with `open`, then iterate over `arrivals`."""

    def __init__(self, rig: Rig, alerts: Alerts) -> None:
        self._rig, self._alerts, self._lock = rig, alerts, _claim(rig)
        self._process, self._is_replaced = CameraProcess(rig, OPEN_TIMEOUT_S), False

    def open(self) -> CameraInfo:
        while (info := self._process.opened()) is None:
            pass
        self.info = info
        return info

    def reopen_as(self, rig: Rig) -> CameraInfo:
        """With other settings, between two arrivals. If the camera refuses them, it is opened as it was."""
        before = self._rig
        try:
            return self._replace(rig)
        except RigtrackError:
            with suppress(RigtrackError):  # Then it has failed, and is tried again like any that has.
                self._replace(before)
            raise

    def _replace(self, rig: Rig) -> CameraInfo:
        self._rig, self._is_replaced = rig, True
        self._process.close(3)
        for _ in self._reopen():
            pass
        return self.info

    @property
    def has_newer(self) -> bool:
        return self._process.has_newer

    def arrivals(self) -> Iterator[Arrival | None]:
        """None comes after each `POLL_S` without a frame. It ends, or raises, only if the camera is a file."""
        timeline, is_broken = Timeline(self.info), False
        while True:
            try:
                source = self._after_reopening() if is_broken and not self._is_replaced else self._process.frames()
                self._is_replaced = False
                for frame in source:
                    yield frame and self._arrival(timeline, frame, is_broken)
                    is_broken = (is_broken and frame is None) or self._is_replaced
                    if self._is_replaced:
                        break
                else:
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

    def _arrival(self, timeline: Timeline, frame: Frame, is_first: bool) -> Arrival:
        if is_first:
            timeline.reconnect()
            self._alerts.clear("camera")
        number, time_s, jump_s = timeline.place(frame)
        if jump_s is not None:
            text = f"The camera's clock jumped by {jump_s:+.3f} s. Times run on from the computer's."
            self._alerts.happened("clock_jump", text)
        return Arrival(number, time_s, frame, is_first or jump_s is not None)

    def _after_reopening(self) -> Iterator[Frame | None]:
        yield from self._reopen()
        yield from self._process.frames()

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
        self.info = info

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
