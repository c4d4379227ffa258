"""The camera's own process, where a vendor's driver can hang or crash without taking the recording with it."""

import math
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from ...acquisition.camera import open_camera
from ...acquisition.ring import FrameRing
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo, Frame
from ...core.process.children import Child, ignore_stop_signals

RING_S, RING_BYTES = 2.0, 400_000_000
FIRST_SILENCE_S, SILENCE_S = 10.0, 3.0
"""Beyond three frame intervals, how long a camera may send nothing before its first frame, and after it."""
POLL_S = 0.1

_TICKET = struct.Struct("<qqdq")
"""A frame's slot, number, time and grab time."""


class CameraProcess:
    """Starts opening the camera at once. Ask `opened` until it is, then iterate over `frames`."""

    def __init__(self, rig: Rig, patience_s: float) -> None:
        # Tickets have a socket of their own, because waiting on a pipe with a timeout delays each by tens of µs.
        self._tickets, far_tickets = socket.socketpair()
        self._tickets.settimeout(POLL_S)
        with far_tickets:
            self._child = Child("camera", _serve, rig, far_tickets)
        self._deadline_s = time.monotonic() + patience_s
        self._ring: FrameRing | None = None
        self._interval_s = math.inf

    def opened(self) -> CameraInfo | None:
        """None if it is not open within `POLL_S`."""
        try:
            if not self._child.pipe.poll(POLL_S):
                if time.monotonic() < self._deadline_s:
                    return None
                raise RigtrackError("The camera's driver hangs while opening it. Unplug it, and plug it in again.")
            if isinstance(reply := self._child.pipe.recv(), RigtrackError):
                raise reply
            info, name, slots = reply
            self._ring = FrameRing(info.format, slots, name)
        except (EOFError, OSError):
            raise self._crash() from None
        self._ring.unlink()
        self._interval_s = math.inf if info.is_triggered else 1 / (info.fps or 1)
        return info

    def frames(self) -> Iterator[Frame | None]:
        """The camera's frames, and None after each `POLL_S` without one."""
        if self._ring is None:
            raise RigtrackError("The camera could not be opened.")
        silent_s, patience_s, ticket = 0.0, FIRST_SILENCE_S, b""
        try:
            self._child.pipe.send_bytes(b"start")
            while silent_s < patience_s + 3 * self._interval_s:
                try:
                    ticket += (received := self._tickets.recv(_TICKET.size - len(ticket)))
                except TimeoutError:
                    silent_s += POLL_S
                    yield None
                    continue
                if not received:  # There are no more frames, and the pipe says why.
                    if error := self._child.pipe.recv():
                        raise error
                    return
                if len(ticket) == _TICKET.size:
                    slot, number, time_s, grabbed_ns = _TICKET.unpack(ticket)
                    silent_s, patience_s, ticket = 0.0, SILENCE_S, b""
                    yield Frame(number, time_s, grabbed_ns, self._ring.get(slot))
                    self._ring.release(slot)
        except (EOFError, OSError):
            raise self._crash() from None
        raise RigtrackError(f"The camera has sent nothing for {silent_s:.0f} s. Check its cable, power and trigger.")

    @property
    def has_newer(self) -> bool:
        """Whether a frame has come since the one that `frames` last gave."""
        return self._ring is not None and self._ring.waiting > 1

    def close(self, patience_s: float) -> None:
        self._tickets.close()  # The child finds that out with its next frame, and closes the camera.
        self._child.end(patience_s if self._ring else 0)
        self._ring = None

    def _crash(self) -> RigtrackError:
        return RigtrackError(
            f"The camera's process died (exit code {self._child.end(0.2)}). Check the camera's cable and driver."
        )


def _serve(pipe: Connection, rig: Rig, tickets: socket.socket) -> None:
    with suppress(OSError):  # On Windows the pair is joined by TCP.
        tickets.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # The reason is sent before the camera is closed, since a driver may hang in that too.
    try:
        camera = open_camera(rig)
    except RigtrackError as error:
        return pipe.send(error)
    with closing(camera), tickets:
        ignore_stop_signals()  # harvesters installs a handler of its own.
        ring = FrameRing.sized_for(camera.info.format, camera.info.fps, RING_S, RING_BYTES)
        pipe.send((camera.info, ring.name, ring.slots))
        pipe.recv_bytes()
        try:
            for frame in camera.frames():
                if (slot := ring.put(frame.image)) is not None:
                    tickets.sendall(_TICKET.pack(slot, frame.number, frame.time_s, frame.grabbed_ns))
                elif pipe.poll():  # The ring is full because the parent has closed the pipe.
                    return
            pipe.send(None)
        except RigtrackError as error:
            pipe.send(error)
