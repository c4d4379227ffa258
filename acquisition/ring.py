"""Shared memory that carries pictures from the camera's process to the tracker's."""

from __future__ import annotations

import shutil
from contextlib import suppress
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import numpy as np

from ..core.errors import RigtrackError
from ..core.image import Image, ImageFormat

RING_S = 2.0
RING_BYTES = 400_000_000
MIN_SLOTS, MAX_SLOTS = 3, 256
_ALIGNMENT = 64


class FrameRing:
    """Slots for one writer and one reader.

    A slot is the reader's from `put` until `release`, so no picture changes while it is read, and the writer never
    waits: with no free slot it drops the frame. The writer tells the reader each slot's number by other means.
    """

    def __init__(self, image_format: ImageFormat, slots: int, name: str | None = None) -> None:
        """Make a ring or, given its `name`, open one."""
        plane_bytes = _plane_bytes(image_format)
        self._memory = SharedMemory(name, create=name is None, size=MAX_SLOTS + slots * sum(plane_bytes))
        self.name, self.slots = self._memory.name, slots
        self._busy = np.ndarray(slots, np.uint8, self._memory.buf)
        offsets = iter(np.cumsum([MAX_SLOTS, *plane_bytes * slots]).tolist())
        self._planes = [
            [
                np.ndarray(shape, image_format.dtype, self._memory.buf, next(offsets))
                for shape in image_format.plane_shapes
            ]
            for _ in range(slots)
        ]
        self._images = [Image.of_planes(image_format, planes) for planes in self._planes]

    @classmethod
    def sized_for(cls, image_format: ImageFormat, fps: float | None) -> FrameRing:
        room = RING_BYTES
        if Path("/dev/shm").is_dir():  # Linux grants more than it has, and kills the process that then uses it.
            room = min(room, shutil.disk_usage("/dev/shm").free // 2)
        slot_bytes = sum(_plane_bytes(image_format))
        if room < min(RING_BYTES, MIN_SLOTS * slot_bytes):
            raise RigtrackError("There is too little shared memory for the frames. Enlarge /dev/shm to 1 GB.")
        return cls(image_format, max(MIN_SLOTS, min(round(RING_S * (fps or 100)) + 8, room // slot_bytes, MAX_SLOTS)))

    def put(self, image: Image) -> int | None:
        """Copy a picture in and return its slot, or None if the ring is full."""
        slot = int(self._busy.argmin())  # The lowest free slot is the likeliest to be in the processor's cache.
        if self._busy[slot]:
            return None
        for target, plane in zip(self._planes[slot], image.planes, strict=True):
            np.copyto(target, plane)
        self._busy[slot] = 1
        return slot

    def get(self, slot: int) -> Image:
        return self._images[slot]

    @property
    def waiting(self) -> int:
        """The pictures that have been put in and not yet released."""
        return int(np.count_nonzero(self._busy))

    def release(self, slot: int) -> None:
        self._busy[slot] = 0

    def unlink(self) -> None:
        """Call once both sides have it open: the memory then goes with the processes, however they end."""
        with suppress(FileNotFoundError):
            self._memory.unlink()


def _plane_bytes(image_format: ImageFormat) -> list[int]:
    sizes = (rows * columns * image_format.dtype.itemsize for rows, columns in image_format.plane_shapes)
    return [-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes]
