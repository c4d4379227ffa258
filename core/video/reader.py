"""Reading a recording's video, whichever way each frame was kept."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import RigtrackError
from ..image import Image, ImageFormat
from .index import ENTRY, MOVIE, PATCHES, read_indexes
from .movie import read_movie
from .patches import read_patches


class StoredVideo:
    def __init__(self, folder: Path, image_format: ImageFormat) -> None:
        self._folder = folder
        self._format = image_format
        self._movies = read_indexes(folder, MOVIE)
        self._patches = read_indexes(folder, PATCHES)
        self.damaged_frames: list[int] = []
        """The listed frames that the latest reading has passed without getting their true pixels."""

    @property
    def is_empty(self) -> bool:
        return not (self._movies or self._patches)

    @cached_property
    def entries(self) -> np.ndarray:
        """An entry of the indexes for each frame that they list, in order."""
        entries = np.concatenate([np.empty(0, ENTRY), *self._movies.values(), *self._patches.values()])
        return entries[np.unique(entries["frame"], return_index=True)[1]]

    def images(self, start: int = 0) -> Iterator[tuple[int, Image]]:
        """As `readable_images`, but it raises after the last one if any frame was damaged."""
        yield from self.readable_images(start)
        if self.damaged_frames:
            raise RigtrackError(
                f"The video of {self._folder} is damaged: {len(self.damaged_frames):,} of its frames cannot be read, "
                f"from frame {self.damaged_frames[0]} on. Restore it from a copy."
            )

    def readable_images(self, start: int = 0) -> Iterator[tuple[int, Image]]:
        """The numbers and pictures of the frames from `start` on. Each picture is valid until the next.

        Frames that are damaged, or that build on a damaged one, are left out and noted in `damaged_frames`.
        """
        damaged: list[int] = []
        self.damaged_frames = damaged
        listed = self.entries["frame"]
        place = int(np.searchsorted(listed, start))
        for number, image in heapq.merge(self._whole(start), self._patched(start), key=lambda pair: pair[0]):
            while place < len(listed) and listed[place] < number:
                damaged.append(int(listed[place]))
                place += 1
            # A frame may be there both ways, and then the whole one comes first.
            if place < len(listed) and listed[place] == number:
                place += 1
                yield number, image
        damaged += listed[place:].tolist()

    def _whole(self, start: int) -> Iterator[tuple[int, Image]]:
        for path, entries in self._movies.items():
            if entries["frame"][-1] >= start:
                yield from read_movie(path, entries, start, self._format)

    def _patched(self, start: int) -> Iterator[tuple[int, Image]]:
        for path, entries in self._patches.items():
            if entries["frame"][-1] >= start:
                first = np.flatnonzero((entries["is_whole"] > 0) & (entries["frame"] <= start)).max(initial=0)
                yield from (pair for pair in read_patches(path, entries[first:], self._format) if pair[0] >= start)
