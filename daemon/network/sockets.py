"""A rig's two listening sockets, and who may connect to them."""

from typing import Self

import zmq
from zmq.utils import z85

from ...core.config.rig import StreamSettings
from ...core.errors import RigtrackError
from ...core.net.commands import MAX_REQUEST_BYTES
from ...core.net.keys import read_key

_ZAP = "inproc://zeromq.zap.01"


class Sockets:
    def __init__(self, settings: StreamSettings) -> None:
        self._key = key = read_key(settings.keys) if settings.keys else None
        if key and key.public != key.rig:
            raise RigtrackError(f"{settings.keys} is a client's key. Give the rig.key that was made with it.")
        # With a network thread each, encrypting a collector's files delays no frame's tracks.
        self._context = zmq.Context(2)
        self._context.setsockopt(zmq.MAXMSGSIZE, MAX_REQUEST_BYTES)
        self.stream = self._context.socket(zmq.XPUB)
        self.control = self._context.socket(zmq.ROUTER)
        """Not REP, which loses its next reply after junk from a client that has hung up."""
        self.gate = self._context.socket(zmq.REP)
        """ZeroMQ asks the gate about each client's key. Were it not there, every key would be let in."""
        self.gate.bind(_ZAP)
        for thread, socket, address in ((1, self.stream, settings.address), (2, self.control, settings.control)):
            socket.affinity, socket.tcp_keepalive = thread, 1
            if key:
                socket.curve_secretkey, socket.curve_server = key.secret.encode(), True
            try:
                socket.bind(address)
            except zmq.ZMQError as error:
                self._context.destroy(linger=0)
                raise RigtrackError(
                    f"Cannot listen on {address}: {zmq.strerror(error.errno or 0)}. If this rig's daemon is running, "
                    "use rigtrack start. Else stop the other program, or give other addresses under [stream]."
                ) from None

    def admit(self) -> None:
        """Answer the question that waits at the gate, as ZeroMQ's authentication protocol (RFC 27) has it."""
        version, request, *_, credentials = self.gate.recv_multipart()
        public, key = z85.encode(credentials).decode() if len(credentials) == 32 else "", self._key
        right = key and (b"control" if public in key.controllers else b"watch" if public in key.watchers else None)
        self.gate.send_multipart([version, request, b"200" if right else b"400", b"", right or b"", b""])

    def may_control(self, message: zmq.Frame) -> bool:
        return self._key is None or message.get("User-Id") == "control"  # pyright: ignore[reportArgumentType]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close(500)
        self.control.close(100)
        self._context.destroy(0)
