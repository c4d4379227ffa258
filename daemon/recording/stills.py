"""Taking a recording's stills, and keeping a bounded number of them that is spread evenly over its time."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.image import Image, chroma_extent
from ...core.recording.stills import Still, still_path

PLANNED_STILLS = 48
"""A fault that lasts a twentieth of the recording then shows in two or three."""
MOST_STILLS = 64
"""When there are more, every second one is deleted, and they are taken half as often."""
BAND_PIXELS = 350_000
"""Live, one frame gives at most this much of a still. Copying that takes some tens of microseconds."""


class BandedCopy:
    """A copy of the scene that takes one band of rows from each frame, so that no frame waits for a whole copy."""

    def __init__(self, image: Image) -> None:
        self._format = image.format
        self._planes = [np.empty(shape, image.format.dtype) for shape in image.format.plane_shapes]
        self._band_rows = 2 * max(BAND_PIXELS // image.format.width // 2, 1)  # Two rows may share their chroma.
        self.frames: list[int] = []
        self.size_px = image.format.width, image.format.height

    @property
    def is_complete(self) -> bool:
        return len(self.frames) * self._band_rows >= self._format.height

    def add(self, number: int, image: Image) -> None:
        top = len(self.frames) * self._band_rows
        shifts = 0, self._format.chroma_shift_y, self._format.chroma_shift_y
        for copy, plane, shift in zip(self._planes, image.planes, shifts, strict=False):
            rows = slice(top >> shift, chroma_extent(top + self._band_rows, shift))
            copy[rows] = plane[rows]
        self.frames.append(number)

    def to_still(self) -> Still:
        """This takes milliseconds, so it is not for the live loop's thread."""
        return Still.of(Image.of_planes(self._format, self._planes), self.frames, self._band_rows)


class StillKeeper:
    """`add` every tracked frame, and then `close` it. A still that the disk does not take is left out."""

    def __init__(self, folder: Callable[[], Path], expected_frames: int | None, is_live: bool) -> None:
        """`folder` says where the recording is now. It may have any number of frames besides those expected."""
        self._folder = folder
        self._interval = math.ceil((expected_frames or 1) / PLANNED_STILLS)
        self._due = self._interval // 2  # A first frame is often bad.
        self._kept: list[int] = []
        self._copy: BandedCopy | None = None
        self._thread = ThreadPoolExecutor(1, "stills") if is_live else None
        self._saving: Future[None] | None = None

    def add(self, number: int, image: Image) -> None:
        if self._copy is None and (number < self._due or self._is_saving()):
            return
        if self._thread is None:
            self._save(Still.of(image, [number], image.format.height), self._plan_after(number))
            return
        copy = self._copy or BandedCopy(image)
        copy.add(number, image)
        self._copy = copy
        if copy.is_complete:
            self._copy = None
            surplus = self._plan_after(copy.frames[0])
            self._saving = self._thread.submit(lambda: self._save(copy.to_still(), surplus))

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()

    def _is_saving(self) -> bool:
        return self._saving is not None and not self._saving.done()

    def _plan_after(self, number: int) -> list[int]:
        """Note a still that began at this frame, and return those that are no longer wanted."""
        self._kept.append(number)
        surplus = []
        if len(self._kept) > MOST_STILLS:
            surplus = self._kept[1::2]
            self._kept = self._kept[::2]
            self._interval *= 2
        self._due = number + self._interval
        return surplus

    def _save(self, still: Still, surplus: list[int]) -> None:
        folder = self._folder()
        for frame in surplus:
            with suppress(OSError):
                still_path(folder, frame).unlink()
        path = still_path(folder, still.frames[0])
        with suppress(OSError):  # The journal is on the same disk, and its writer tells of the failure.
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(still.to_bytes())
