"""A recording as a camera: its own video or, if it was tracked from a file, that file."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.config import FileSettings
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo, Frame
from ..core.image import Image
from ..core.recording.manifest import MANIFEST, read_manifest
from ..core.recording.reader import Recording
from ..core.video.reader import StoredVideo

if TYPE_CHECKING:
    from .camera import FileSource


class RecordedFilm:
    """Frames have the recording's numbers and times. Those whose pixels were not kept count as dropped."""

    def __init__(self, settings: FileSettings, open_file: Callable[[FileSettings], "FileSource"]) -> None:
        recording = Recording.read(settings.path)
        manifest, frames = recording.manifest, recording.frames
        self._times_s = frames["time_s"].to_numpy()
        self._fps, self._video = settings.fps, StoredVideo(settings.path, manifest.camera.format)
        self._source: FileSource | None = None
        if self._video.is_empty:
            self._source = open_file(_source_of(recording))
            if (self._source.info.format[:2], self._source.info.features) != (
                manifest.camera.format[:2],
                manifest.camera.features or self._source.info.features,
            ):
                self._source.close()
                raise RigtrackError(
                    f"{self._source.info.name} is not the film that {settings.path} was made from. Put that one back."
                )
            shown = frames.select(["camera_frame", "frame"]).drop_null()
            self._numbers = dict(zip(*shown.to_pydict().values(), strict=True))
        self._kept = np.flatnonzero(frames["video"].to_numpy() != "none")
        self.expected_frames: int | None = len(frames)
        camera = manifest.camera
        info = CameraInfo(
            camera.name, self._source.info.format if self._source else camera.format, camera.fps, manifest.clock
        )
        self.info = replace(info, fps=self._fps, clock="fps") if self._fps else info

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        start = int(np.argmax(np.append(self._times_s >= start_s, True)))
        images = (
            ((self._numbers.get(frame.number, -1), frame.image) for frame in self._source.frames())
            if self._source
            else self._video.images(start)
        )
        for number, image in images:
            if start <= number < len(self._times_s) and np.isfinite(time_s := self._times_s[number]):
                yield Frame(number, number / self._fps if self._fps else float(time_s), time.perf_counter_ns(), image)

    def sample(self, count: int) -> list[Image]:
        if self._source:
            return self._source.sample(count)
        chosen = np.unique(self._kept[np.linspace(0, len(self._kept) - 1, count * bool(len(self._kept)), dtype=int)])
        found = (next(self._video.images(number), None) for number in chosen.tolist())
        return [pair[1].copy() for pair in found if pair]

    def close(self) -> None:
        if self._source:
            self._source.close()


def _source_of(recording: Recording) -> FileSettings:
    """The file where it was, or else beside the recording, as when both have been moved."""
    camera = recording.manifest.rig["camera"]
    if camera["kind"] != "file":
        raise RigtrackError(
            f"{recording.folder} holds no video. Use the rig's copy, or fetch the video with rigtrack collect --video."
        )
    path = Path(camera["path"])
    for place in (path, recording.folder.absolute().parent / path.name):
        if place.exists() and not ((place / MANIFEST).exists() and _is_no_older(place, recording)):
            return FileSettings(path=place, fps=camera["fps"])
    raise RigtrackError(
        f"{recording.folder} was made from {path}, which is gone. Put it there, or beside the recording."
    )


def _is_no_older(folder: Path, recording: Recording) -> bool:
    """Then it has only taken the name of the recording that was tracked again, and might lead back to this one."""
    return read_manifest(folder).started_utc >= recording.manifest.started_utc
