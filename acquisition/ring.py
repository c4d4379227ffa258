"""Shared memory that carries pictures from one process to another."""

from __future__ import annotations

import ctypes
import mmap
import os
import sys
import weakref
from contextlib import suppress
from multiprocessing.shared_memory import SharedMemory

import numpy as np

from ..core.image import Image, ImageFormat

MIN_SLOTS, MAX_SLOTS = 4, 256
_ALIGNMENT = 64


class _Memory:
    """On Linux it is anonymous, so that no crash at any moment can leave it behind, and it needs no room in /dev/shm.
    It is all claimed at once, so that a backlog finds it there."""

    def __init__(self, size: int, name: str | None) -> None:
        self.shared: SharedMemory | None = None
        if sys.platform != "linux":
            self.shared = SharedMemory(name, create=name is None, size=size)
            # Its own buffer is unmapped as soon as it is collected, whatever pictures are still in it.
            start = ctypes.addressof(ctypes.c_char.from_buffer(self.shared.buf or bytearray()))
            view = (ctypes.c_char * size).from_address(start)
            vars(view)["owner"] = self.shared
            self.name, self.buffer = self.shared.name, memoryview(view)
            return
        descriptor = os.open(name, os.O_RDWR) if name else os.memfd_create("rigtrack")
        weakref.finalize(self, os.close, descriptor)
        if not name:
            os.ftruncate(descriptor, size)
        self.name = f"/proc/{os.getpid()}/fd/{descriptor}"
        self.buffer = mmap.mmap(descriptor, size, mmap.MAP_SHARED | mmap.MAP_POPULATE)


class FrameRing:
    """Slots for one writer and one reader.

    A slot is the reader's from `put` until `release`, so no picture changes while it is read, and the writer never
    waits: with no free slot it drops the frame. The writer tells the reader each slot's number by other means.
    """

    def __init__(self, image_format: ImageFormat, slots: int, name: str | None = None) -> None:
        """Make a ring or, given its `name`, open one."""
        plane_bytes = _plane_bytes(image_format)
        self._memory = _Memory(MAX_SLOTS + slots * sum(plane_bytes), name)
        self.name, self.slots = self._memory.name, slots
        self._busy = np.ndarray(slots, np.uint8, self._memory.buffer)
        offsets = iter(np.cumsum([MAX_SLOTS, *plane_bytes * slots]).tolist())
        self._planes = [
            [
                np.ndarray(shape, image_format.dtype, self._memory.buffer, next(offsets))
                for shape in image_format.plane_shapes
            ]
            for _ in range(slots)
        ]
        self._images = [Image.of_planes(image_format, planes) for planes in self._planes]

    @classmethod
    def sized_for(cls, image_format: ImageFormat, fps: float | None, seconds: float, most_bytes: int) -> FrameRing:
        slots = min(round(seconds * (fps or 100)) + 8, most_bytes // sum(_plane_bytes(image_format)), MAX_SLOTS)
        return cls(image_format, max(MIN_SLOTS, slots))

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
        if self._memory.shared:
            with suppress(FileNotFoundError):
                self._memory.shared.unlink()


def _plane_bytes(image_format: ImageFormat) -> list[int]:
    sizes = (rows * columns * image_format.dtype.itemsize for rows, columns in image_format.plane_shapes)
    return [-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes]
