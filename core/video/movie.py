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

from ..image import Image, ImageFormat
from .index import MOVIE, IndexWriter, segment_path
from .matroska import ClusterChecksums

QUANTISER = {8: 20, 10: 28}
"""By bit depth. It is constant because CRF would lower the quality as the frame rate rises."""
KEY_INTERVAL = 60
LONGEST_S = 600.0
THREADS = min(max((os.cpu_count() or 2) // 2, 1), 8)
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
        return cls(10, 2.0 ** min(10 - int(image.planes[0].max()).bit_length(), 0))


class MovieWriter:
    """H.264, whose lossless mode is twice as fast as FFV1. That is used only for lossless frames of over 8 bits."""

    def __init__(
        self, folder: Path, number: int, time_s: float, image: Image, fps: float | None, is_lossless: bool
    ) -> None:
        path, self._format = segment_path(folder, number, MOVIE), image.format
        self._levels, self._is_lossless, self._origin_s = Levels.for_image(image, is_lossless), is_lossless, time_s
        self._file = path.open("xb")  # FFmpeg does the writing, but would overwrite, and cannot sync.
        self._index = IndexWriter(path)
        options = {"cluster_size_limit": "0", "flush_packets": "1"}
        self._container = av.open(f"file:{path}", "w", "matroska", container_options=options)
        self._container.metadata["GAIN"] = repr(self._levels.gain)
        self._stream = stream = self._add_stream(fps)
        self._picture = av.VideoFrame(stream.width, stream.height, stream.pix_fmt)
        self._picture.time_base, self._planes = _MILLISECOND, _planes_of(self._picture)
        for plane in self._planes[1:]:
            plane[:] = 1 << (self._levels.bits - 1)
        self._held: tuple[int, float, int, bool] | None = None
        """The muxer writes a frame when it gets the next."""

    def takes(self, time_s: float, image: Image) -> bool:
        is_too_bright = Levels.for_image(image, self._is_lossless).gain < self._levels.gain
        return time_s - self._origin_s < LONGEST_S and not is_too_bright

    def add(self, number: int, time_s: float, image: Image) -> None:
        position = max(round(1000 * (time_s - self._origin_s)), self._held[2] + 1 if self._held else 0)
        for index, (plane, target) in enumerate(zip(image.planes, self._planes, strict=False)):
            if index:
                plane = _resampled(plane, image.format, _as_stored(image.format, self._is_lossless))
            zeros = (self._format.zero_levels[1], 1 << (self._levels.bits - 1)) if index else (0, 0)
            plane, (rows, columns) = _scaled(plane, self._levels.gain, *zeros, self._levels.bits), plane.shape
            target[:rows, :columns] = plane
            target[:rows, columns:] = plane[:, -1:]
            target[rows:] = target[rows - 1]
        self._picture.pts = position
        self._container.mux(self._stream.encode(self._picture))
        if self._held:
            self._index.add(*self._held)
        self._held = number, time_s, position, True

    def sync(self) -> None:
        os.fsync(self._file.fileno())
        self._index.sync()

    def close(self) -> None:
        try:
            self._container.mux(self._stream.encode(None))
            self._container.close()
            if self._held:
                self._index.add(*self._held)
            self.sync()
        finally:
            self._file.close()
            self._index.close()

    def _add_stream(self, fps: float | None) -> Any:
        size, bits = self._format, self._levels.bits
        rate = Fraction(min(max(fps or 30, 0.01), 1000)).limit_denominator(1001)
        stream: Any = self._container.add_stream("ffv1" if bits == 16 else "libx264", rate)
        # Grey H.264 is 4:2:0 too, since few players know any other.
        layout = "yuv444p" if size.colour and self._is_lossless else "gray" if bits == 16 else "yuv420p"
        stream.pix_fmt = layout + f"{bits}le" * (bits > 8)
        stream.width, stream.height = size.width + size.width % 2, size.height + size.height % 2
        stream.time_base = stream.codec_context.time_base = _MILLISECOND
        stream.codec_context.color_range = 1 if size.video_range else 2
        # Threads that share out whole frames would hold several back.
        stream.codec_context.thread_type, stream.codec_context.thread_count = "SLICE", THREADS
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
    planes, neutral = [], 1 << (picture.format.components[0].bits - 1)
    stored = _as_stored(image_format, "420" not in picture.format.name)
    for index, (plane, (rows, columns)) in enumerate(zip(_planes_of(picture), stored.plane_shapes, strict=False)):
        plane = _resampled(plane[:rows, :columns], stored, image_format) if index else plane[:rows, :columns]
        zeros = (neutral, image_format.zero_levels[1]) if index else (0, 0)
        planes.append(_scaled(plane, 1 / gain, *zeros, 16))
    return Image.of_planes(image_format, planes)


def _planes_of(picture: av.VideoFrame) -> list[np.ndarray]:
    dtype = np.uint8 if picture.format.components[0].bits <= 8 else np.uint16
    planes: Any = picture.planes
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in planes]


def _as_stored(image_format: ImageFormat, is_lossless: bool) -> ImageFormat:
    return image_format._replace(chroma_shift_x=int(not is_lossless), chroma_shift_y=int(not is_lossless))


def _resampled(chroma: np.ndarray, old: ImageFormat, new: ImageFormat) -> np.ndarray:
    """Enlarging repeats values, so that shrinking undoes it exactly."""
    if old == new:
        return chroma
    full = cv2.resize(chroma, None, None, 1 << old.chroma_shift_x, 1 << old.chroma_shift_y, cv2.INTER_NEAREST)
    rows, columns = new.plane_shapes[1]
    bottom, right = (rows << new.chroma_shift_y) - new.height, (columns << new.chroma_shift_x) - new.width
    padded = cv2.copyMakeBorder(full[: new.height, : new.width], 0, bottom, 0, right, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, (columns, rows), interpolation=cv2.INTER_AREA)


def _scaled(plane: np.ndarray, gain: float, old_zero: float, new_zero: float, bits: int) -> np.ndarray:
    if gain == 1 and old_zero == new_zero:
        return plane
    return np.minimum(cv2.addWeighted(plane, gain, plane, 0, new_zero - gain * old_zero), 2**bits - 1)
