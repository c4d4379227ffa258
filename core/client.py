"""Listening to a rig from Python. `rigtrack.core.controller` commands it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, Self, TypeVar

import msgspec
import zmq

from .errors import RigtrackError
from .net.keys import read_key
from .wire import DEFAULT_ADDRESS, VERSION, Message, Tracks

KEEPALIVE_IDLE_S = 5
KEEPALIVE_INTERVAL_S = 2
LONGEST_WAIT_MS = 200
"""On Windows, Ctrl-C is not heard while ZeroMQ waits, so it waits for only this long at a time."""

Kind = TypeVar("Kind", bound=Message)


class Subscriber(Generic[Kind]):
    """Receives the given kinds of message. It may be opened before the rig starts, and survives its restart."""

    def __init__(self, address: str, kinds: Sequence[type[Kind]], key: Path | str | None = None) -> None:
        secret = read_key(key) if key else None
        self._decoders = {kind.topic: msgspec.msgpack.Decoder(kind) for kind in kinds}
        self._further: set[type[Kind]] = set()
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        for topic in self._decoders:
            self._socket.subscribe(topic)
        # A subscriber never sends, so only this tells it that a link has died.
        self._socket.tcp_keepalive = 1
        self._socket.tcp_keepalive_idle = KEEPALIVE_IDLE_S
        self._socket.tcp_keepalive_intvl = KEEPALIVE_INTERVAL_S
        self._socket.rcvtimeo = LONGEST_WAIT_MS
        if secret:
            secret.present(self._socket)
        try:
            self._socket.connect(address)
        except zmq.ZMQError:
            self.close()
            raise RigtrackError(f"{address!r} is no address. Write it as {DEFAULT_ADDRESS}.") from None

    def want(self, kind: type[Kind], is_wanted: bool) -> None:
        """Begin or cease to receive a further kind. A rig makes pictures only while someone wants them."""
        self._decoders.setdefault(kind.topic, msgspec.msgpack.Decoder(kind))
        if is_wanted and kind not in self._further:
            self._socket.subscribe(kind.topic)
            self._further.add(kind)
        elif not is_wanted and kind in self._further:
            self._socket.unsubscribe(kind.topic)
            self._further.remove(kind)

    def receive(self, timeout_s: float | None = None) -> Kind | None:
        """The next message, or None if none comes in time."""
        if timeout_s is not None and not self._socket.poll(round(timeout_s * 1000)):
            return None
        try:
            topic, body = self._next()
            message = self._decoders[topic].decode(body)
        except (ValueError, KeyError, msgspec.DecodeError, RecursionError, TypeError):
            message = None
        if message is None or message.version != VERSION:
            raise RigtrackError(
                f"That is not version {VERSION} of rigtrack's stream. Check the address, and that both ends run "
                "the same release."
            )
        return message

    def _next(self) -> list[bytes]:
        while True:
            with suppress(zmq.Again):
                return self._socket.recv_multipart()

    def close(self) -> None:
        self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def follow(
    address: str = DEFAULT_ADDRESS,
    *,
    newest: bool = True,
    timeout_s: float | None = None,
    key: Path | str | None = None,
) -> Iterator[Tracks]:
    """Yield a rig's tracked frames, until none has come for `timeout_s`.

    A closed loop must act on where the animal is now, so frames that arrived while the caller was busy are passed
    over. Set `newest=False` to get all of them.
    """
    with Subscriber(address, [Tracks], key) as subscriber:
        while (tracks := subscriber.receive(timeout_s)) is not None:
            while newest and (later := subscriber.receive(0)) is not None:
                tracks = later
            yield tracks
