"""Any frame of a recording, with its overlay."""

from contextlib import suppress
from pathlib import Path

import av
import cv2
import numpy as np
from av.error import FFmpegError

from ..core.errors import RigtrackError
from ..core.frame import Frame
from ..core.image import Image, decode_jpeg
from ..core.recording.reader import Recording
from ..core.video.reader import StoredVideo
from ..offline.overlay_video import Painter
from .shelf import Shelf

_FILMS = "matroska,mov,avi"
"""A playlist among the formats could name any file."""


class Scrubber:
    def __init__(self, recording: Recording, shelf: Shelf) -> None:
        self.recording, self._painter = recording, Painter(recording)
        self._video = StoredVideo(recording.folder, recording.manifest.camera.format)
        seen = recording.frames.select(["frame", "time_s", "camera_time_s"]).drop_null()
        self.numbers, self.times_s, self._film_times_s = (column.to_numpy() for column in seen.columns)
        camera, self._film = recording.manifest.rig["camera"], None
        if camera["kind"] == "file" and recording.manifest.clock == "file":
            for place in (Path(camera["path"]), recording.folder.parent / Path(camera["path"]).name):
                with suppress(RigtrackError):
                    path = shelf.inside(str(place))
                    if path.is_file() and path.stat().st_size == recording.manifest.camera.features.get("bytes"):
                        self._film = path

    def paint(self, index: int) -> tuple[np.ndarray, bool]:
        """The frame at that place in `numbers`, and whether it has its own pixels and not just the arena's picture."""
        number, camera = int(self.numbers[index]), self.recording.manifest.camera
        found, image = next(self._video.images(number), (None, None))
        image = image if found == number else self._from_film(float(self._film_times_s[index]))
        is_own = image is not None
        if image is None:
            still = decode_jpeg(self.recording.picture)
            still = np.zeros((16, 16, 3), np.uint8) if still is None else still
            image = Image.of_rgb(cv2.resize(still // 2 + 64, (camera.width, camera.height)))
        return self._painter.paint(Frame(number, float(self.times_s[index]), 0, image)), is_own

    def _from_film(self, time_s: float) -> Image | None:
        if self._film is None:
            return None
        with (
            suppress(FFmpegError, OSError, LookupError, StopIteration),
            av.open(f"file:{self._film}", options={"format_whitelist": _FILMS}) as film,
        ):
            wanted_s = next(film.decode(video=0)).time + time_s
            film.seek(round(wanted_s * av.time_base))
            picture = next(one for one in film.decode(video=0) if one.time > wanted_s - 1e-5)
            return Image.of_rgb(picture.to_ndarray(format="rgb24")) if picture.time < wanted_s + 1e-5 else None
        return None
