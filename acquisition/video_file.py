"""A video file as a camera."""

import heapq
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.error import FFmpegError, InvalidDataError
from av.format import Flags

from ..core.config import FileSettings
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo, Frame
from ..core.image import Image, ImageFormat
from .cine import read_cine

MAX_B_FRAMES = 16
MAX_FRAMES_DECODED_TO_SAMPLE = 1500


class VideoFile:
    """Any video that PyAV opens, read as fast as it decodes."""

    def __init__(self, settings: FileSettings) -> None:
        self._path, self._fps = settings.path, settings.fps
        with self._open() as container:
            stream = container.streams.video[0]
            first = next((picture for picture in _decode(container) if picture is not None), None)
            if first is None:
                raise RigtrackError(f"{self._path} holds no frame that can be decoded. Check that it plays.")
            if self._fps is None and (first.pts is None or _has_invented_times(container)):
                raise RigtrackError(
                    f"{self._path} has no timestamps. Give the rate it was filmed at: --fps, or fps in the rig file."
                )
            rate = float(stream.average_rate or stream.guessed_rate or 0) or None
            self._cine = read_cine(self._path) if container.format.name == "cine" else None
            rate = self._cine.fps if self._cine else rate
            self._duration_s = (container.duration or 0) / av.time_base
            self.expected_frames = (
                stream.frames
                or (self._cine and len(self._cine.times_s))
                or round(self._duration_s * (rate or 0))
                or None
            )
            """As the file's header has it; for progress bars."""
        image_format = self._to_image(first).format
        image_format.check_size()
        clock, facts = "fps" if self._fps else "file", {"bytes": self._path.stat().st_size}
        self.info = CameraInfo(self._path.name, image_format, self._fps or rate, clock, features=facts)
        self._container: InputContainer | None = None

    def frames(self) -> Iterator[Frame]:
        self._container = self._open()
        origin_s, previous_s = None, -math.inf
        for number, (picture, stamp_s) in enumerate(_with_times(self._container)):
            if picture is None:
                continue
            stamp_s = self._cine.times_s[min(number, len(self._cine.times_s) - 1)] if self._cine else stamp_s
            time_s = number / self._fps if self._fps else stamp_s
            if time_s < previous_s - 1:
                raise RigtrackError(
                    f"The timestamps of {self._path} go back at frame {number}, as when films are joined. "
                    "Track the parts one by one, or give --fps."
                )
            if not time_s > previous_s:
                continue  # A frame with no time of its own counts as dropped.
            origin_s, previous_s = time_s if origin_s is None else origin_s, time_s
            grabbed_ns = time.perf_counter_ns()
            image = self._to_image(picture)
            if image.format != self.info.format:
                raise RigtrackError(
                    f"{self._path} changes its picture size or format at frame {number}. Cut it there, "
                    "and track the parts one by one."
                )
            yield Frame(number, time_s - origin_s, grabbed_ns, image)

    def sample(self, count: int) -> list[Image]:
        """Up to `count` pictures spread over the file: its key frames if it has enough, since those cost little."""
        images = self._key_frames(count)
        if len(images) < 0.6 * count:
            span = min(self.expected_frames or math.inf, MAX_FRAMES_DECODED_TO_SAMPLE)
            kept, stride = [], max(1, int(span) // count) if self.expected_frames else 1
            with self._open() as container:
                for number, picture in enumerate(islice(_decode(container), MAX_FRAMES_DECODED_TO_SAMPLE)):
                    if picture is not None and number % stride == 0:
                        kept.append(self._to_image(picture))
                    if len(kept) >= 2 * count:
                        kept, stride = kept[::2], 2 * stride
            kept += images[1:] if span == MAX_FRAMES_DECODED_TO_SAMPLE else []
            images = [kept[index] for index in np.linspace(0, len(kept) - 1, min(count, len(kept)), dtype=int)]
        return [image for image in images if image.format == self.info.format]

    def close(self) -> None:
        if self._container is not None:
            self._container.close()

    def _to_image(self, picture: av.VideoFrame) -> Image:
        image = to_image(picture)
        if self._cine and self._cine.bits < image.format.bits:  # FFmpeg scales every depth up to 16 bits.
            planes = [plane >> (image.format.bits - self._cine.bits) for plane in image.planes]
            return Image.of_planes(image.format._replace(bits=self._cine.bits), planes)
        return image

    def _key_frames(self, count: int) -> list[Image]:
        found: dict[int | None, Image] = {}
        with self._open() as container:
            container.streams.video[0].thread_type = "SLICE"
            for share in np.linspace(0, 0.995, count if self._duration_s else 0):
                try:
                    container.seek((container.start_time or 0) + int(share * self._duration_s * av.time_base))
                except FFmpegError:
                    break
                if (picture := next(_decode(container), None)) is not None and picture.key_frame:
                    found[picture.pts] = self._to_image(picture).copy()
        return list(found.values())

    def _open(self) -> InputContainer:
        try:
            # The protocol is named and the others barred, so that neither a name nor a playlist reaches the network.
            container = av.open(f"file:{self._path}", options={"protocol_whitelist": "file"}, metadata_errors="ignore")
        except (FFmpegError, OSError) as error:
            raise RigtrackError(
                f"Cannot open {self._path} as a video: {error.strerror}. Check its path, and that it plays."
            ) from None
        if not container.streams.video or container.streams.video[0].codec_context is None:
            container.close()
            raise RigtrackError(f"{self._path} has no video that FFmpeg can decode. Convert it to H.264 or FFV1.")
        container.streams.video[0].thread_type = "AUTO"
        return container


def _has_invented_times(container: InputContainer) -> bool:
    """FFmpeg stamps bare streams and still pictures at 25 Hz, whatever their true rate."""
    name = container.format.name
    return bool(container.format.flags & Flags.no_timestamps.value) or name.endswith(("image2", "_pipe"))


def _decode(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """Pictures in the order shown, with None for each that is damaged."""
    stream = container.streams.video[0]
    try:
        for packet in container.demux(stream):
            try:
                yield from stream.decode(packet)
            except InvalidDataError:
                yield None
    except FFmpegError as error:
        raise RigtrackError(f"The video cannot be read to its end: {error.strerror}. Copy it afresh.") from None


def _with_times(container: InputContainer) -> Iterator[tuple[av.VideoFrame | None, float]]:
    """Each picture with its timestamp. AVI stamps B-frames in the order stored, so there the stamps are sorted."""
    stream = container.streams.video[0]
    lookahead = MAX_B_FRAMES if container.format.name == "avi" and stream.codec_context.has_b_frames else 0
    tick_s = float(stream.time_base or 0)
    pictures: deque[av.VideoFrame] = deque()
    stamps: list[int] = []
    for picture in _decode(container):
        if picture is None or picture.pts is None:
            yield picture, math.nan
            continue
        pictures.append(picture)
        heapq.heappush(stamps, picture.pts)
        if len(pictures) > lookahead:
            yield pictures.popleft(), heapq.heappop(stamps) * tick_s
    for picture in pictures:
        yield picture, heapq.heappop(stamps) * tick_s


@cache
def _layout(name: str, width: int, height: int, full_range: bool) -> tuple[str, ImageFormat]:
    """The pixel format to read such pictures in, which is their own if it is planar, and its layout."""
    pixels = av.VideoFormat(name, 64, 64)
    bits = max(component.bits for component in pixels.components)
    if name.startswith("yuv") and pixels.is_planar and not pixels.is_big_endian:
        shifts = (int(math.log2(64 // side)) for side in (pixels.chroma_width(), pixels.chroma_height()))
        return name, ImageFormat(width, height, bits, True, *shifts, video_range=not full_range)
    if name.startswith(("gray", "ya", "mono")):
        if name.startswith("gray") and not pixels.is_big_endian and bits <= 16:
            return name, ImageFormat(width, height, bits)
        return ("gray16le", ImageFormat(width, height, 16)) if bits > 8 else ("gray", ImageFormat(width, height))
    deep = bits > 8 or "16" in name.partition("bayer")[2]
    return "yuv444p16le" if deep else "yuv444p", ImageFormat(width, height, 16 if deep else 8, True)


def to_image(picture: av.VideoFrame) -> Image:
    own, full_range = picture.format.name, picture.color_range == 2
    name, image_format = _layout(own, picture.width, picture.height, full_range)
    if name != own:
        picture = picture.reformat(format=name, dst_color_range="JPEG")
    planes: Sequence[Any] = picture.planes[: 3 if image_format.colour else 1]
    return Image.of_planes(image_format, [_rows(plane).view(image_format.dtype) for plane in planes])


def _rows(plane: Any) -> np.ndarray:
    """A plane's bytes. One that is stored bottom-up has a negative line size."""
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:: 1 if plane.line_size > 0 else -1]
