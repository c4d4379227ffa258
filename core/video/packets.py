"""Reading a video's packets, with the signs of damage that FFmpeg's readers and decoders pass over."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from .matroska import ClusterChecksums

_AVI_CHUNK_HEADER = 8
_ZEROS = bytes(64)
"""H.264 and HEVC escape every run of zeros in a picture, so one this long is what a failing disk or copy has left."""


class CheckedPacket(NamedTuple):
    packet: av.Packet
    is_sound: bool


def path_of(container: InputContainer) -> Path:
    return Path(container.name.removeprefix("file:"))


def stamp_of(packet: av.Packet, is_avi: bool) -> int | None:
    """When a packet's picture is shown. None if it has no time, or none is shown, as outside an edit list."""
    if not packet.size or packet.is_discard:
        return None
    return packet.dts if is_avi or packet.pts is None else packet.pts


def checked_packets(container: InputContainer) -> Iterator[CheckedPacket]:
    """The packets of the first video stream from where the container stands, ending with an empty one."""
    stream = container.streams.video[0]
    avi_index = AviIndex(stream) if container.format.name == "avi" else None
    forbids_zeros = stream.codec_context.name in ("h264", "hevc")
    with ExitStack() as stack:
        checksums = None
        if container.format.name.startswith("matroska"):
            checksums = ClusterChecksums(stack.enter_context(path_of(container).open("rb")))
        for count, packet in enumerate(container.demux(stream)):
            has_zeros = forbids_zeros and _has_zeros_inside(bytes(packet))
            if has_zeros and count == 0:  # Some studio cameras pad every packet's headers.
                forbids_zeros = False
            is_sound = not (packet.is_corrupt or (has_zeros and forbids_zeros))
            if avi_index and avi_index.restamp(packet) and not packet.is_keyframe:
                is_sound = False
            if checksums and packet.pos is not None and not checksums.is_intact(packet.pos):
                is_sound = False
            yield CheckedPacket(packet, is_sound)


class AviIndex:
    """FFmpeg stamps an AVI's packets by counting them, so after it has skipped damage all are too early."""

    def __init__(self, stream: VideoStream) -> None:
        self._entries = stream.index_entries
        self._next = 0
        self._shift = 0

    def restamp(self, packet: av.Packet) -> bool:
        """Give the packet the time that the file's index has for it. Returns whether packets before it were skipped."""
        if packet.pos is None or packet.dts is None:
            return False
        entries = self._entries
        position = packet.pos - _AVI_CHUNK_HEADER
        place = self._next
        if place >= len(entries) or entries[place].pos != position:
            place = bisect_left(entries, position, key=lambda entry: entry.pos)
        earlier_shift = self._shift
        if place < len(entries) and entries[place].pos == position:
            self._next = place + 1
            self._shift = max(entries[place].timestamp - packet.dts, earlier_shift)
        if self._shift:
            packet.dts += self._shift
            packet.pts = None if packet.pts is None else packet.pts + self._shift
        return self._shift > earlier_shift


def _has_zeros_inside(content: bytes) -> bool:
    """Zeros may pad a packet's end, or lead up to the 1 of a start code."""
    start = content.find(_ZEROS)
    return start >= 0 and content[start:].lstrip(b"\0")[:1] > b"\1"
