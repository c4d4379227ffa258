"""The videos that a SLEAP export of a recording points to.

SLEAP names a picture by its number in a video, and its readers find that either by counting pictures or by the time
at the video's nominal rate. The two agree only in a video that has every frame at an even rate. Where a recording has
no such video, one is written beside the export.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.error import FFmpegError

from ...core.image import Image, ImageFormat
from ...core.own_files import replacing_own
from ...core.recording.reader import Recording
from ...core.video.index import MOVIE, read_indexes
from ...core.video.presentation import AS_STORED, Presentation
from ...core.video.reader import StoredVideo
from .writers import MAX_OFFSET_FRAMES, Film

DEFAULT_RATE_HZ = 30
MAX_RATE_HZ = 1000
"""A recording's movies are timed in milliseconds."""
BLANK_LEVEL = 128
_ENCODING = {"preset": "superfast", "crf": "18", "bf": "0", "g": "30"}
"""Frequent key frames and no B-frames make seeking quick and exact."""

Pictures = Callable[[int], Iterator[tuple[int, Image]]]
"""Gives the pictures that there are from a frame of the recording on, each with its frame's number."""


class Films(NamedTuple):
    films: list[Film]
    notes: list[str]


def films_of(recording: Recording, export: Path, source_pictures: Pictures | None, may_write: bool) -> Films:
    """Videos that between them have a picture for each frame with a track.

    `source_pictures` reads the file that the recording was tracked from, if it was.
    """
    stored = StoredVideo(recording.folder, recording.manifest.camera.format)
    if not stored.is_empty:
        parts = _parts_of_own_video(recording)
        pictures = stored.readable_images
    else:
        source = _source_of(recording)
        if source is None:
            return _without_video(export, "It has no video here")
        parts = [_Part(range(_frame_count(recording)), source if _fits_source(recording, source) else None)]
        pictures = source_pictures if source.exists() else None
    found = Films([], [])
    tracked_frames = np.unique(recording.tracks["frame"].to_numpy())
    for frames, video in parts:
        if video:
            found.films.append(Film(video.absolute(), frames.start))
            continue
        if pictures is None or not may_write:
            return _without_video(export, "It has no video with every frame at an even rate")
        path = export.absolute().with_name(f"{export.stem}.from-frame-{frames.start}.mp4")
        blank_frames = _write_film(path, recording, frames, pictures(frames.start))
        found.films.append(Film(path, frames.start))
        found.notes.append(f"SLEAP needs a video with every frame at an even rate, so it was given {path.name}.")
        if blank_count := len(np.intersect1d(blank_frames, tracked_frames)):
            found.notes.append(f"{blank_count:,} tracked frames are plain grey in {path.name}, with no picture.")
    if len(found.films) > 1:
        found.notes.append(f"Its video is in {len(found.films)} parts, and SLEAP numbers the frames of each from 0.")
    return found


class _Part(NamedTuple):
    frames: range
    video: Path | None
    """A video that has exactly these frames, if there is one."""


def _without_video(export: Path, cause: str) -> Films:
    name = f"{export.stem}.no-video.mp4"
    note = f"{cause}, so the points are numbered by the recording's frames, on a video that does not exist: {name}."
    return Films([Film(Path(name), 0)], [note])


def _frame_count(recording: Recording) -> int:
    """The number of frames up to the last that was seen."""
    return int(np.flatnonzero(np.isfinite(recording.frames["time_s"].to_numpy()))[-1]) + 1


def _parts_of_own_video(recording: Recording) -> list[_Part]:
    """The recording's frames, divided where each of its movies but the first begins."""
    count = _frame_count(recording)
    movies = [movie for movie in read_indexes(recording.folder, MOVIE).items() if movie[1]["frame"][0] < count]
    if not movies:
        return [_Part(range(count), None)]
    starts = [0, *(int(entries["frame"][0]) for _, entries in movies[1:])]
    parts = []
    for (path, entries), start, stop in zip(movies, starts, [*starts[1:], count], strict=True):
        has_all = np.array_equal(entries["frame"][: stop - start], np.arange(start, stop))
        is_usable = has_all and _is_even(entries["position"][: stop - start] / 1000, _rate_hz(recording))
        parts.append(_Part(range(start, stop), path if is_usable else None))
    return parts


def _source_of(recording: Recording) -> Path | None:
    """What the recording was tracked from: where that was, or else beside the recording."""
    path = recording.manifest.recorded_rig.camera.file
    if path is None:
        return None
    return next(filter(Path.exists, (path, recording.folder.absolute().parent / path.name)), path)


def _fits_source(recording: Recording, source: Path) -> bool:
    """Whether the source is a video whose pictures, as they are stored, are the recording's frames one for one."""
    manifest = recording.manifest
    if source.is_dir() or not np.array_equal(recording.frames["camera_frame"], recording.frames["frame"]):
        return False
    if manifest.clock != "fps" and not _is_even(recording.frames["time_s"].to_numpy(), manifest.camera.fps or 0):
        return False
    if Presentation.of_features(manifest.camera.features) != AS_STORED:
        return False
    if source.suffix.lower() in ("", ".tif", ".tiff"):
        return False
    if not source.exists():  # SLEAP asks where it has gone.
        return True
    try:
        with av.open(f"file:{source}", options={"protocol_whitelist": "file"}, metadata_errors="ignore") as container:
            picture = next(container.decode(video=0))
    except (FFmpegError, LookupError, StopIteration):
        return False
    return not picture.rotation and (picture.width, picture.height) == (manifest.camera.width, manifest.camera.height)


def _is_even(time_s: np.ndarray, rate_hz: float) -> bool:
    return bool(np.all(np.abs(time_s * rate_hz - np.arange(len(time_s))) < MAX_OFFSET_FRAMES))


def _rate_hz(recording: Recording) -> float:
    return min(recording.manifest.camera.fps or DEFAULT_RATE_HZ, MAX_RATE_HZ)


def _write_film(path: Path, recording: Recording, frames: range, pictures: Iterator[tuple[int, Image]]) -> list[int]:
    """Write one picture for each of the frames, and return the frames for which that had to be a blank one."""
    size = recording.manifest.camera.format
    blank = np.full((size.height, size.width, 3), BLANK_LEVEL, np.uint8)
    blank_frames = []
    with replacing_own(path) as draft, av.open(f"file:{draft}", "w", "mp4") as container:
        stream = _add_stream(container, size, _rate_hz(recording))
        upcoming = None
        for number in frames:
            # No picture is asked for before it is needed, since a video that is cut short fails after its last.
            if upcoming is None or upcoming[0] < number:
                upcoming = next(pictures, None)
            if upcoming and upcoming[0] == number:
                rgb = upcoming[1].to_rgb()
            else:
                rgb = blank
                blank_frames.append(number)
            padded = cv2.copyMakeBorder(rgb, 0, size.height % 2, 0, size.width % 2, cv2.BORDER_REPLICATE)
            planes: Any = cv2.cvtColor(padded, cv2.COLOR_RGB2YUV_I420)
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            picture.pts = number - frames.start
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return blank_frames


def _add_stream(container: Any, size: ImageFormat, rate_hz: float) -> Any:
    stream = container.add_stream("libx264", Fraction(rate_hz).limit_denominator(1001), options=_ENCODING)
    stream.width = size.width + size.width % 2
    stream.height = size.height + size.height % 2
    stream.pix_fmt = "yuv420p"
    stream.codec_context.thread_type = "AUTO"
    return stream
