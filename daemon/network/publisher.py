"""A rig's stream. Nothing here waits for a subscriber: a slow one misses messages."""

from collections import Counter

import msgspec
import zmq

from ...core.tracks import Event
from ...core.wire import Inspection, Message, Notice, Preview

MAX_SUBSCRIPTION_CHANGES = 64
"""No more are read at a time, so that a flood of them holds up no frame."""
_COSTLY_KINDS = (Preview, Inspection)
"""These messages are made only while someone subscribes to them."""
_SUBSCRIBED = b"\x01"
"""The first byte of ZeroMQ's word that a topic has gained a subscriber. The rest is the start of the topic."""
_MORE = int(zmq.SNDMORE)


class Publisher:
    """Sends messages, and has what their headers need. It is used from one thread."""

    def __init__(self, rig_name: str, stream: zmq.Socket) -> None:
        self.rig_name = rig_name
        self.recording: str | None = None
        """The name of the recording that runs."""
        self.sent: Counter[bytes] = Counter()
        """How many messages of each topic have been sent, which is the `seq` of the next."""
        self.wanted: set[type[Message]] = set()
        """The costly kinds of message that have a subscriber."""
        self._stream = stream
        self._encoder = msgspec.msgpack.Encoder()
        self._subscriptions: set[bytes] = set()

    def send(self, message: Message) -> None:
        topic = message.topic
        self._stream.send(topic, _MORE)
        self._stream.send(self._encoder.encode(message))
        self.sent[topic] += 1

    def send_with_new_header(self, message: Message) -> None:
        """Send a message that was made earlier, with the `seq` and the `recording` of this moment."""
        message.seq = self.sent[message.topic]
        message.recording = self.recording
        self.send(message)

    def send_notice(self, number: int, time_s: float, event: Event) -> Notice:
        """Send an event that belongs to frame `number`, and return the message."""
        notice = Notice(
            rig=self.rig_name,
            seq=self.sent[Notice.topic],
            recording=self.recording,
            frame=number,
            time_s=time_s,
            kind=event.kind,
            details=event.details,
        )
        self.send(notice)
        return notice

    def read_subscriptions(self) -> None:
        """Bring `wanted` up to date with who has joined or left."""
        for _ in range(MAX_SUBSCRIPTION_CHANGES):
            if not self._stream.poll(0):
                break
            change = self._stream.recv()
            prefix = change[1:]
            if not any(kind.topic.startswith(prefix) for kind in _COSTLY_KINDS):
                continue
            if change.startswith(_SUBSCRIBED):
                self._subscriptions.add(prefix)
            else:
                self._subscriptions.discard(prefix)
        prefixes = tuple(self._subscriptions)
        self.wanted = {kind for kind in _COSTLY_KINDS if kind.topic.startswith(prefixes)}
