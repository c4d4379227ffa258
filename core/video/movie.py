"""Whole frames in a Matroska file that plays in any player, and up to its last frame after a crash."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import cv2
import numpy as np
from av.error import FFmpegError
from av.video.reformatter import ColorRange

from ..image import Image, ImageFormat
from .index import MOVIE, IndexWriter, segment_path
from .matroska import ClusterChecksums

QUANTISER = {8: 20, 10: 28}
"""By bit depth. It is constant because CRF would lower the quality as the frame rate rises."""
KEY_INTERVAL = 60
LONGEST_S = 600.0
"""A new file is begun after this time, so that damage to one costs little."""
H264_BITS = 10
DEFAULT_FPS = 30
LEAST_FPS = 0.01
MOST_FPS = 1000
"""Frames have their own timestamps. The nominal rate is a hint to players, and Matroska counts milliseconds."""
THREADS = min(max((os.cpu_count() or 2) // 2, 1), 8)
"""Half the cores, so that the tracker keeps the others."""
_MILLISECOND = Fraction(1, 1000)


class Levels(NamedTuple):
    """How a camera's values become a movie's."""

    bits: int
    gain: float

    @classmethod
    def for_image(cls, image: Image, is_lossless: bool) -> "Levels":
        bits = image.format.bits
        if bits <= 8:
            return cls(8, 1.0)
        if is_lossless:
            return cls(16, 2.0 ** (16 - bits) if image.format.colour else 1.0)
        # H.264 has 10 bits. A dim picture on a deep sensor keeps its low ones.
        bits_in_use = int(image.planes[0].max()).bit_length()
        return cls(H264_BITS, 2.0 ** min(H264_BITS - bits_in_use, 0))

    @property
    def neutral(self) -> int:
        """A chroma plane's value where there is no colour."""
        return 1 << (self.bits - 1)


class _HeldFrame(NamedTuple):
    number: int
    time_s: float
    position_ms: int


class MovieWriter:
    """Writes one file in H.264, whose lossless mode is twice as fast as FFV1, or in FFV1 if it needs 16 bits."""

    def __init__(
        self, folder: Path, number: int, time_s: float, image: Image, fps: float | None, is_lossless: bool
    ) -> None:
        path = segment_path(folder, number, MOVIE)
        self._format = image.format
        self._levels = Levels.for_image(image, is_lossless)
        self._is_lossless = is_lossless
        self._origin_s = time_s
        self._file = path.open("xb")  # FFmpeg does the writing, but would overwrite, and cannot sync.
        self._index = IndexWriter(path)
        options = {"cluster_size_limit": "0", "flush_packets": "1"}
        self._container = av.open(f"file:{path}", "w", "matroska", container_options=options)
        self._container.metadata["GAIN"] = repr(self._levels.gain)
        self._stream = stream = self._add_stream(fps)
        self._picture = av.VideoFrame(stream.width, stream.height, stream.pix_fmt)
        self._picture.time_base = _MILLISECOND
        self._planes = _planes_of(self._picture)
        for plane in self._planes[1:]:
            plane[:] = self._levels.neutral
        self._held: _HeldFrame | None = None
        """The muxer writes a frame when it gets the next."""

    def takes(self, time_s: float, image: Image) -> bool:
        """Whether the frame belongs in this file, or needs a new one."""
        is_too_bright = Levels.for_image(image, self._is_lossless).gain < self._levels.gain
        return time_s - self._origin_s < LONGEST_S and not is_too_bright

    def add(self, number: int, time_s: float, image: Image) -> None:
        position_ms = round(1000 * (time_s - self._origin_s))
        earliest_ms = self._held.position_ms + 1 if self._held else 0
        position_ms = max(position_ms, earliest_ms)
        self._fill_picture(image)
        self._picture.pts = position_ms
        self._container.mux(self._stream.encode(self._picture))
        self._list_held_frame()
        self._held = _HeldFrame(number, time_s, position_ms)

    def sync(self) -> None:
        os.fsync(self._file.fileno())
        self._index.sync()

    def close(self) -> None:
        try:
            self._container.mux(self._stream.encode(None))
            self._container.close()
            self._list_held_frame()
            self.sync()
        finally:
            self._file.close()
            self._index.close()

    def _list_held_frame(self) -> None:
        if self._held:
            self._index.add(*self._held, is_whole=True)

    def _fill_picture(self, image: Image) -> None:
        luma, *chroma = image.planes
        levels = self._levels
        _copy_padded(_scaled(luma, levels.gain, old_zero=0, new_zero=0, bits=levels.bits), self._planes[0])
        stored_format = _as_stored(image.format, self._is_lossless)
        for plane, target in zip(chroma, self._planes[1:], strict=False):
            resampled = _resampled(plane, image.format, stored_format)
            neutral = self._format.zero_levels[1]
            _copy_padded(_scaled(resampled, levels.gain, neutral, levels.neutral, levels.bits), target)

    def _pixel_format(self) -> str:
        bits = self._levels.bits
        if self._format.colour and self._is_lossless:
            layout = "yuv444p"
        elif bits == 16:
            layout = "gray"
        else:
            layout = "yuv420p"  # Grey H.264 is 4:2:0 too, since few players know any other.
        return f"{layout}{bits}le" if bits > 8 else layout

    def _add_stream(self, fps: float | None) -> Any:
        size = self._format
        bits = self._levels.bits
        rate = Fraction(min(max(fps or DEFAULT_FPS, LEAST_FPS), MOST_FPS)).limit_denominator(1001)
        stream: Any = self._container.add_stream("ffv1" if bits == 16 else "libx264", rate)
        stream.pix_fmt = self._pixel_format()
        # H.264 needs even sides.
        stream.width = size.width + size.width % 2
        stream.height = size.height + size.height % 2
        stream.time_base = stream.codec_context.time_base = _MILLISECOND
        stream.codec_context.color_range = ColorRange.MPEG if size.video_range else ColorRange.JPEG
        # Threads that share out whole frames would hold several back.
        stream.codec_context.thread_type = "SLICE"
        stream.codec_context.thread_count = THREADS
        stream.codec_context.gop_size = KEY_INTERVAL
        if bits < 16:
            quantiser = 0 if self._is_lossless else QUANTISER[bits]
            stream.options = {"preset": "ultrafast", "tune": "zerolatency", "qp": str(quantiser)}
        return stream


def read_movie(path: Path, entries: np.ndarray, start: int, image_format: ImageFormat) -> Iterator[tuple[int, Image]]:
    """The numbers and pictures of the frames that its index lists from `start` on, less those that are damaged."""
    wanted = entries[entries["frame"] >= start]
    numbers = dict(zip(wanted["position"].tolist(), wanted["frame"].tolist(), strict=True))
    with (
        suppress(FFmpegError, OSError, LookupError, ValueError),  # The caller sees which frames did not come.
        av.open(f"file:{path}", format="matroska") as container,
        path.open("rb") as file,
    ):
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        gain = float(container.metadata["GAIN"])
        if first := min(numbers):
            container.seek(first, stream=stream)
        for packet in _sound_packets(container.demux(stream), file, entries["position"].tolist()):
            with suppress(FFmpegError):
                for picture in stream.decode(packet):
                    if picture.pts in numbers and not picture.is_corrupt:
                        yield numbers[picture.pts], _to_image(picture, image_format, gain)


def _sound_packets(packets: Iterator[av.Packet], file: BinaryIO, positions: list[int]) -> Iterator[av.Packet | None]:
    """Leave out each packet that fails its checksum, and those that build on it or on one that FFmpeg has skipped.

    A decoder would paint over what they lack. The None at the end has it give the pictures that it still holds.
    """
    preceding = dict(zip(positions[1:], positions, strict=False))
    checksums = ClusterChecksums(file, are_expected=True)
    last_sound = None
    with suppress(FFmpegError):
        for packet in packets:
            if packet.pts is None or packet.pos is None:
                continue
            has_basis = last_sound is not None and last_sound >= preceding.get(packet.pts, 0)
            if (packet.is_keyframe or has_basis) and checksums.is_intact(packet.pos):
                last_sound = packet.pts
                yield packet
            else:
                last_sound = None
    yield None


def _to_image(picture: av.VideoFrame, image_format: ImageFormat, gain: float) -> Image:
    stored_format = _as_stored(image_format, is_lossless="420" not in picture.format.name)
    padded = zip(_planes_of(picture), stored_format.plane_shapes, strict=False)
    luma, *chroma = (plane[:rows, :columns] for plane, (rows, columns) in padded)
    stored_neutral = 1 << (picture.format.components[0].bits - 1)
    planes = [_scaled(luma, 1 / gain, old_zero=0, new_zero=0, bits=16)]
    for plane in chroma:
        resampled = _resampled(plane, stored_format, image_format)
        planes.append(_scaled(resampled, 1 / gain, stored_neutral, image_format.zero_levels[1], bits=16))
    return Image.of_planes(image_format, planes)


def _copy_padded(plane: np.ndarray, target: np.ndarray) -> None:
    """Copy a plane into one that may be a row or a column larger, repeating its edge."""
    rows, columns = plane.shape
    target[:rows, :columns] = plane
    target[:rows, columns:] = plane[:, -1:]
    target[rows:] = target[rows - 1]


def _planes_of(picture: av.VideoFrame) -> list[np.ndarray]:
    dtype = np.uint8 if picture.format.components[0].bits <= 8 else np.uint16
    planes: Any = picture.planes
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in planes]


def _as_stored(image_format: ImageFormat, is_lossless: bool) -> ImageFormat:
    """A lossless movie keeps chroma for every pixel, and any other for every second in each direction."""
    shift = 0 if is_lossless else 1
    return image_format._replace(chroma_shift_x=shift, chroma_shift_y=shift)


def _resampled(chroma: np.ndarray, old: ImageFormat, new: ImageFormat) -> np.ndarray:
    """A chroma plane in another layout. Enlarging repeats values, so that shrinking undoes it exactly."""
    if old == new:
        return chroma
    full = cv2.resize(
        chroma, None, fx=1 << old.chroma_shift_x, fy=1 << old.chroma_shift_y, interpolation=cv2.INTER_NEAREST
    )
    rows, columns = new.plane_shapes[1]
    bottom = (rows << new.chroma_shift_y) - new.height
    right = (columns << new.chroma_shift_x) - new.width
    padded = cv2.copyMakeBorder(full[: new.height, : new.width], 0, bottom, 0, right, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, (columns, rows), interpolation=cv2.INTER_AREA)


def _scaled(plane: np.ndarray, gain: float, old_zero: float, new_zero: float, bits: int) -> np.ndarray:
    if gain == 1 and old_zero == new_zero:
        return plane
    return np.minimum(cv2.addWeighted(plane, gain, plane, 0, new_zero - gain * old_zero), 2**bits - 1)
