"""Reading a recording's video, whichever way each frame was kept."""

import heapq
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..image import Image, ImageFormat
from .index import MOVIE, PATCHES, read_indexes
from .movie import read_movie
from .patches import read_patches


class StoredVideo:
    def __init__(self, folder: Path, image_format: ImageFormat) -> None:
        self._format = image_format
        self._movies, self._patches = read_indexes(folder, MOVIE), read_indexes(folder, PATCHES)

    @property
    def is_empty(self) -> bool:
        return not (self._movies or self._patches)

    def images(self, start: int = 0) -> Iterator[tuple[int, Image]]:
        """The frames from number `start` on that were kept, each with a picture that is valid until the next."""
        previous = -1
        for number, image in heapq.merge(self._whole(start), self._patched(start), key=lambda pair: pair[0]):
            if number > previous:  # A frame may be there both ways, and then the whole one comes first.
                yield (previous := number), image

    def _whole(self, start: int) -> Iterator[tuple[int, Image]]:
        for path, entries in self._movies.items():
            if entries["frame"][-1] >= start:
                yield from read_movie(path, entries[entries["frame"] >= start], self._format)

    def _patched(self, start: int) -> Iterator[tuple[int, Image]]:
        for path, entries in self._patches.items():
            if entries["frame"][-1] >= start:
                first = np.flatnonzero((entries["is_whole"] > 0) & (entries["frame"] <= start)).max(initial=0)
                yield from (pair for pair in read_patches(path, entries[first:], self._format) if pair[0] >= start)
