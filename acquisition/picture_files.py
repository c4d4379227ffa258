"""A TIFF stack, or a folder of pictures in natural order, as a camera."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from natsort import natsorted, ns

from ..core.config import FileSettings
from ..core.errors import RigtrackError
from ..core.frame import CameraInfo, Frame
from ..core.image import Image, ImageFormat

SUFFIXES = ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm"
_SECONDS = {"sec": 1, "s": 1, "ms": 1e-3, "msec": 1e-3, "min": 60}
_UNREADABLE = OSError, ValueError, IndexError, cv2.error


class PictureFiles:
    def __init__(self, settings: FileSettings) -> None:
        self._path, self._stack, self._files = settings.path, None, []
        self._contiguous: Any = None
        self.expected_frames: int | None = None
        try:
            interval_s = self._open_folder() if self._path.is_dir() else self._open_stack()
            if not (fps := settings.fps or (interval_s and 1 / interval_s)):
                raise RigtrackError(
                    f"{self._path} has no timestamps. Give the rate it was filmed at: --fps, or fps in the rig file."
                )
            if (first := self._image(0)) is None:
                raise RigtrackError(f"The first picture of {self._path} cannot be read. Remove it, or save it afresh.")
            first.format.check_size()
        except BaseException:
            self.close()
            raise
        self._fps = fps
        self.info = CameraInfo(self._path.name, first.format, fps, "fps" if settings.fps else "file")

    def frames(self) -> Iterator[Frame]:
        """A picture that cannot be read counts as dropped."""
        for number in range(self._count):
            if (image := self._image(number)) is None:
                continue
            if image.format != self.info.format:
                name = self._files[number] if self._files else f"Picture {number} of {self._path}"
                raise RigtrackError(
                    f"{name} differs from the first in size or format. Move it out, or cut the film there."
                )
            yield Frame(number, number / self._fps, time.perf_counter_ns(), image)

    def sample(self, count: int) -> list[Image]:
        images = map(self._image, np.unique(np.linspace(0, self._count - 1, count).astype(int)).tolist())
        return [image for image in images if image is not None and image.format == self.info.format]

    def close(self) -> None:
        if self._stack is not None:
            self._stack.close()

    def _open_folder(self) -> None:
        # Names that start with a dot include the companions that macOS writes beside each file.
        files = (path for path in self._path.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != ".")
        self._files: list[Path] = natsorted(files, key=lambda path: path.stem, alg=ns.IGNORECASE)
        if len(suffixes := sorted({path.suffix.lower() for path in self._files})) != 1:
            cause = f"pictures of several kinds ({', '.join(suffixes)})" if suffixes else "no pictures"
            raise RigtrackError(f"{self._path} holds {cause}. Give a folder with one film's frames and no others.")
        self.expected_frames = self._count = len(self._files)

    def _open_stack(self) -> float | None:
        """Returns the time between frames, if ImageJ has noted it."""
        try:
            self._stack = tifffile.TiffFile(self._path)
            series, notes = self._stack.series[0], self._stack.imagej_metadata or {}
        except _UNREADABLE as error:
            raise RigtrackError(f"Cannot open {self._path} as a TIFF: {error}. Check its path.") from None
        lengths = [length for axis, length in zip(series.axes, series.shape, strict=True) if axis not in "YXS"]
        if len(lengths) > 1:
            raise RigtrackError(f"{self._path} has the axes {series.axes}. Save one channel and plane of it over time.")
        ImageFormat(series.keyframe.imagewidth, series.keyframe.imagelength).check_size()
        if series.is_truncated:  # Over 4 GB, ImageJ lists only the first page.
            self._contiguous = tifffile.memmap(self._path, mode="r")
        self.expected_frames = self._count = math.prod(lengths) if series.is_truncated else len(self._stack.pages)
        interval = notes.get("finterval")
        return (
            interval * _SECONDS.get(notes.get("tunit", "sec"), 0)
            if isinstance(interval, int | float) and interval > 0
            else None
        )

    def _image(self, number: int) -> Image | None:
        try:
            if self._stack is not None:
                pixels = self._stack.pages[number].asarray() if self._contiguous is None else self._contiguous[number]
            else:
                flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
                pixels = cv2.imdecode(np.fromfile(self._files[number], np.uint8), flags)
                pixels = pixels[..., ::-1] if pixels is not None and pixels.ndim == 3 else pixels
        except _UNREADABLE:
            return None
        if pixels is None:
            return None
        if pixels.dtype.kind != "u" or pixels.itemsize > 2 or (pixels.ndim == 3 and pixels.shape[2] not in (3, 4)):
            raise RigtrackError(
                f"{self._path} has pixels of type {pixels.dtype} {pixels.shape}. Save it as 8 or 16 bits, grey or RGB."
            )
        pixels = np.asarray(pixels, pixels.dtype.newbyteorder("="))
        return Image.of_grey(pixels) if pixels.ndim == 2 else Image.of_rgb(np.ascontiguousarray(pixels[..., :3]))
