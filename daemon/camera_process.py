"""The camera's own process, where a vendor's driver can hang or crash without taking the recording with it."""

import math
import multiprocessing
import os
import signal
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Self

from ..acquisition.camera import open_camera
from ..acquisition.ring import FrameRing
from ..core.config import Rig
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo, Frame

OPEN_TIMEOUT_S = 120.0
SILENCE_TIMEOUT_S = 10.0
POLL_S = 0.1

_TICKET = struct.Struct("<qqdq")
"""A frame's slot, number, time and grab time."""


class CameraProcess:
    """Starts opening the camera at once. Wait for that with `open`, then iterate over `frames`."""

    def __init__(self, rig: Rig) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        # Tickets have a socket of their own, because waiting on a pipe with a timeout delays each by tens of µs.
        self._tickets, far_tickets = socket.socketpair()
        self._tickets.settimeout(POLL_S)
        self._process = context.Process(target=_serve, args=(rig, far_end, far_tickets), name="camera", daemon=True)
        self._process.start()
        far_end.close()
        far_tickets.close()
        self._ring: FrameRing | None = None
        self._silence_s = SILENCE_TIMEOUT_S

    def open(self) -> CameraInfo:
        if not self._pipe.poll(OPEN_TIMEOUT_S):
            raise RigtrackError("The camera's driver hangs while opening it. Unplug the camera, and plug it in again.")
        try:
            reply = self._pipe.recv()
        except (EOFError, OSError):
            raise self._crash() from None
        if isinstance(reply, RigtrackError):
            raise reply
        info, name, slots = reply
        self._ring = FrameRing(info.format, slots, name)
        self._ring.unlink()
        self._silence_s += math.inf if info.is_triggered else 3 / (info.fps or 1)
        return info

    def frames(self) -> Iterator[Frame | None]:
        """The camera's frames, and None after each `POLL_S` without one."""
        assert self._ring, "open() comes first"
        silent_s, ticket = 0.0, b""
        try:
            self._pipe.send_bytes(b"start")
            while silent_s < self._silence_s:
                try:
                    ticket += (received := self._tickets.recv(_TICKET.size - len(ticket)))
                except TimeoutError:
                    silent_s += POLL_S
                    yield None
                    continue
                if not received:  # There are no more frames, and the pipe says why.
                    if error := self._pipe.recv():
                        raise error
                    return
                if len(ticket) == _TICKET.size:
                    (slot, number, time_s, grabbed_ns), silent_s, ticket = _TICKET.unpack(ticket), 0.0, b""
                    yield Frame(number, time_s, grabbed_ns, self._ring.get(slot))
                    self._ring.release(slot)
        except (EOFError, OSError):
            raise self._crash() from None
        raise RigtrackError(f"The camera has sent nothing for {silent_s:.0f} s. Check its cable, power and trigger.")

    @property
    def has_newer(self) -> bool:
        """Whether a frame has come since the one that `frames` last gave."""
        return self._ring is not None and self._ring.waiting > 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tickets.close()  # The child finds that out with its next frame, and closes the camera.
        self._pipe.close()
        if self._ring:
            self._process.join(3)
        self._process.kill()
        self._process.join()

    def _crash(self) -> RigtrackError:
        self._process.join(1)
        return RigtrackError(
            f"The camera's process died (exit code {self._process.exitcode}). Check the camera's cable and driver."
        )


def _serve(rig: Rig, pipe: Connection, tickets: socket.socket) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    _ignore_stop_signals()
    with suppress(OSError):  # On Windows the pair is joined by TCP.
        tickets.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(EOFError, ConnectionError):  # The parent has finished.
        try:
            with tickets, closing(open_camera(rig)) as camera:
                _ignore_stop_signals()  # harvesters installs a handler of its own.
                ring = FrameRing.sized_for(camera.info.format, camera.info.fps)
                pipe.send((camera.info, ring.name, ring.slots))
                pipe.recv_bytes()
                for frame in camera.frames():
                    if (slot := ring.put(frame.image)) is not None:
                        tickets.sendall(_TICKET.pack(slot, frame.number, frame.time_s, frame.grabbed_ns))
                    elif pipe.poll():  # The ring is full because the parent has closed the pipe.
                        return
            pipe.send(None)
        except RigtrackError as error:
            pipe.send(error)


def _ignore_stop_signals() -> None:
    """A terminal or a service manager signals every process, and the parent decides how the recording ends."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
