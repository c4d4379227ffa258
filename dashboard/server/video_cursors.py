"""Reading a video at the places where its viewers are. Reading on from the last frame costs far less than seeking."""

import threading
from collections.abc import Iterator
from typing import Protocol

from ...core.image import Image

MOST_CURSORS = 4
"""For as many viewers of one recording. More can watch, but more slowly."""
CLOSE_EVERY_S = 10.0
"""Files are closed soon after use, since Windows lets nobody move a folder that has one open."""


class Video(Protocol):
    reach_frames: float
    """Up to this far ahead, reading on is quicker than seeking."""

    def images(self, start: int) -> Iterator[tuple[int, Image]]:
        """The frames from number `start` on that it has, each with a picture that is valid until the next."""
        ...


class _Cursor:
    def __init__(self, video: Video, start: int) -> None:
        self.number = start
        """Of the frame that was asked for last."""
        self.was_used = True
        self._images = video.images(start)
        self._next = next(self._images, None)

    def image(self, number: int) -> Image | None:
        self.number = number
        self.was_used = True
        while self._next is not None and self._next[0] < number:
            self._next = next(self._images, None)
        if self._next is None or self._next[0] != number:
            return None
        return self._next[1].copy()


class VideoCursors:
    """Any thread may ask it for any frame."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._lock = threading.Lock()
        self._free: list[_Cursor] = []
        self._closer: threading.Timer | None = None

    def image(self, number: int) -> Image | None:
        """None if the video lacks that frame."""
        cursor = self._take_nearest(number) or _Cursor(self._video, number)
        image = cursor.image(number)
        with self._lock:
            self._free = [*self._free, cursor][-MOST_CURSORS:]
            if self._closer is None:
                self._close_later()
        return image

    def _take_nearest(self, number: int) -> _Cursor | None:
        with self._lock:
            within_reach = [cursor for cursor in self._free if 0 <= number - cursor.number <= self._video.reach_frames]
            nearest = max(within_reach, key=lambda cursor: cursor.number, default=None)
            if nearest is not None:
                self._free.remove(nearest)
            return nearest

    def _close_later(self) -> None:
        self._closer = threading.Timer(CLOSE_EVERY_S, self._close_unused)
        self._closer.daemon = True
        self._closer.start()

    def _close_unused(self) -> None:
        """A cursor's files are closed when nothing refers to it any more."""
        with self._lock:
            self._free = [cursor for cursor in self._free if cursor.was_used]
            for cursor in self._free:
                cursor.was_used = False
            self._closer = None
            if self._free:
                self._close_later()
