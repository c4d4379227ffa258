"""Reading a video's packets, with the signs of damage that FFmpeg's readers and decoders pass over."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.error import FFmpegError
from av.video.stream import VideoStream

from .containers import extent_of
from .matroska import ClusterChecksums

_AVI_CHUNK_HEADER = 8
_ESCAPING_ZEROS = "h264", "hevc"
_ZEROS = bytes(64)
"""Those codecs escape every run of zeros in a picture, so one this long is what a failing disk or copy has left."""
_STARTING_WITH_MARKER = *_ESCAPING_ZEROS, "mjpeg", "mpeg4"
_WIPED_START = bytes(16)
"""A packet of those codecs starts with a length or a marker, and never with this."""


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
    """The packets of the first video stream from where the container stands, ending with an empty one.

    Each waits for the next, which may show that damage began within it.
    """
    previous = None
    failure = None
    try:
        for checked, has_spoilt_previous in _checked_singly(container):
            if previous is not None:
                yield previous._replace(is_sound=False) if has_spoilt_previous else previous
            previous = checked
    except FFmpegError as error:
        failure = error
    if previous is not None:
        yield previous
    if failure:
        raise failure


def _checked_singly(container: InputContainer) -> Iterator[tuple[CheckedPacket, bool]]:
    """Each packet, and whether the end of the one before it was lost."""
    stream = container.streams.video[0]
    avi_index = AviIndex(stream) if container.format.name == "avi" else None
    codec = stream.codec_context.name
    forbids_zeros = codec in _ESCAPING_ZEROS
    ended_in_zero = False
    with ExitStack() as stack:
        checksums = None
        if container.format.name.startswith("matroska"):
            checksums = ClusterChecksums(stack.enter_context(path_of(container).open("rb")))
        for count, packet in enumerate(container.demux(stream)):
            content = bytes(packet) if codec in _STARTING_WITH_MARKER else b""
            has_zeros = forbids_zeros and _has_zeros_inside(content)
            if has_zeros and count == 0:  # Some studio cameras pad every packet's headers.
                forbids_zeros = False
            is_wiped = content.startswith(_WIPED_START)
            follows_skip = avi_index is not None and avi_index.restamp(packet)
            is_sound = not (packet.is_corrupt or is_wiped or (has_zeros and forbids_zeros))
            if follows_skip and not packet.is_keyframe:
                is_sound = False
            if checksums and packet.pos is not None and not checksums.is_intact(packet.pos):
                is_sound = False
            is_after_cut = not packet.size and _is_cut_transport_stream(container)
            follows_wipe = is_wiped and ended_in_zero
            yield CheckedPacket(packet, is_sound), follows_wipe or follows_skip or is_after_cut
            ended_in_zero = content.endswith(b"\0")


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


def _is_cut_transport_stream(container: InputContainer) -> bool:
    """Its packets state no length, so FFmpeg gives what is left of the last one as if that were all."""
    return container.format.name == "mpegts" and extent_of(path_of(container), "mpegts") == "cut_short"


def _has_zeros_inside(content: bytes) -> bool:
    """Zeros may pad a packet's end, or lead up to the 1 of a start code."""
    start = content.find(_ZEROS)
    return start >= 0 and content[start:].lstrip(b"\0")[:1] > b"\1"
