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
    """One open reader of a video, which can only go forwards."""

    def __init__(self, video: Video, start: int) -> None:
        self.number = start
        """The number of the frame that was asked for last."""
        self.was_used = True
        self._images = video.images(start)
        self._current = next(self._images, None)

    def image(self, number: int) -> Image | None:
        self.number = number
        self.was_used = True
        while self._current is not None:
            current_number, image = self._current
            if current_number >= number:
                return image.copy() if current_number == number else None
            self._current = next(self._images, None)
        return None


class VideoCursors:
    """A video's frames in any order, for any thread. It keeps a few readers open, each where it was last used."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._lock = threading.Lock()
        self._free: list[_Cursor] = []
        self._closer: threading.Timer | None = None

    def image(self, number: int) -> Image | None:
        """The frame of that number, or None if the video lacks it."""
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
        """Drop the cursors that have not been used since the last call, which closes their files."""
        with self._lock:
            self._free = [cursor for cursor in self._free if cursor.was_used]
            for cursor in self._free:
                cursor.was_used = False
            self._closer = None
            if self._free:
                self._close_later()
