"""A file that only grows, and outlasts a disk that is full for a while."""

import os
from pathlib import Path


class AppendFile:
    """Add bytes to `pending`. What `sync` cannot write stays there, so the file never has a hole or a repeat."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        self.pending = bytearray()

    @property
    def size(self) -> int:
        """In bytes, with those that are pending."""
        return self._file.tell() + len(self.pending)

    def sync(self) -> None:
        """Returns once all is on the disk."""
        if self.pending:
            while self.pending:
                written = self._file.write(self.pending)
                del self.pending[:written]
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
