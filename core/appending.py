"""A file that only grows, and outlasts a disk that fails for a while."""

import os
from contextlib import suppress
from pathlib import Path

COPY_BLOCK_BYTES = 1 << 20


class AppendFile:
    """Add bytes to `pending`. They stay there until they are on the disk, so the file never has a hole or a repeat."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb+", buffering=0)
        self.pending = bytearray()
        self._synced_bytes = 0
        self._written_bytes = 0
        """How many of the pending bytes the system has taken, without having promised to keep them."""

    @property
    def size(self) -> int:
        """In bytes, with those that are pending."""
        return self._synced_bytes + len(self.pending)

    def sync(self) -> None:
        """Returns once all is on the disk."""
        if not self.pending:
            return
        self._file.seek(self._synced_bytes + self._written_bytes)
        while self._written_bytes < len(self.pending):
            end = self._written_bytes + COPY_BLOCK_BYTES
            self._written_bytes += self._file.write(self.pending[self._written_bytes : end])
        # A failed fsync may forget the bytes and let the next one succeed, so they must then be written again.
        self._written_bytes = 0
        os.fsync(self._file.fileno())
        self._synced_bytes += len(self.pending)
        self.pending.clear()

    def is_at(self, path: Path) -> bool:
        """Whether that path leads to this very file."""
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), path.stat())
        except OSError:
            return False

    def continue_at(self, path: Path) -> None:
        """Copy the file to a new one, and go on there. An open file can be read even after it has been deleted.

        What can no longer be read is left as zeros, which a reader takes for damage.
        """
        copy = path.open("xb+")
        try:
            for offset in range(0, self._synced_bytes, COPY_BLOCK_BYTES):
                copy.write(self._read_block(offset))
            copy.flush()
            os.fsync(copy.fileno())
        except OSError:
            with suppress(OSError):
                copy.close()
            path.unlink(missing_ok=True)
            raise
        with suppress(OSError):
            self._file.close()
        self._file = copy.detach()
        self._written_bytes = 0

    def close(self) -> None:
        self._file.close()

    def _read_block(self, offset: int) -> bytes:
        length = min(COPY_BLOCK_BYTES, self._synced_bytes - offset)
        try:
            self._file.seek(offset)
            return self._file.read(length).ljust(length, b"\0")
        except OSError:
            return bytes(length)
