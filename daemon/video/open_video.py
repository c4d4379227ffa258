"""Saving the video that was being written when a running recording's files were deleted."""

import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ...core.files import replacing
from ...core.video.index import MOVIE, PATCHES, VIDEO, index_of


class OpenVideo:
    """Keeps the newest files of video open for reading, since a deleted file lasts for as long as it is open.

    Older files are let go, so that deleting them does free the disk.
    """

    def __init__(self) -> None:
        self._files: dict[str, BinaryIO] = {}
        self._is_closed = False
        self._lock = threading.Lock()

    def hold_newest(self, folder: Path) -> None:
        """Call now and then, on a thread that may wait for the disk."""
        newest = [max((folder / VIDEO).glob(f"[0-9]*{suffix}"), default=None) for suffix in (MOVIE, PATCHES)]
        wanted = {path.name for video in newest if video for path in (video, index_of(video))}
        with self._lock:
            if self._is_closed:
                return
            for name in wanted - set(self._files):
                self._files[name] = (folder / VIDEO / name).open("rb")
            for name in set(self._files) - wanted:
                if (folder / VIDEO / name).exists():
                    self._files.pop(name).close()

    def restore_and_close(self, folder: Path) -> None:
        """Call when the encoder has closed the files. What can no longer be read, or finds no room, stays lost."""
        with self._lock:
            self._is_closed = True
            for name, file in self._files.items():
                path = folder / VIDEO / name
                with file, suppress(OSError):
                    if not path.exists():
                        path.parent.mkdir(exist_ok=True)
                        with replacing(path) as draft, draft.open("wb") as copy:
                            shutil.copyfileobj(file, copy)
