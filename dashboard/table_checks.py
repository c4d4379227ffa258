"""Finding damage in recordings' tables. That takes reading them, so a thread does it behind the list."""

import os
import queue
import threading
import time
from pathlib import Path

from ..core.errors import RigtrackError
from ..core.recording.manifest import MANIFEST, read_manifest
from .entries import TABLE_FILES, Entry, explain_damage
from .recordings_folder import RecordingsFolder

REST_PER_WORK = 4
"""The thread rests this many times as long as it reads, since a rig may be recording to the same disk."""


class TableChecks:
    """Each recording is checked once, and again whenever its files change."""

    def __init__(self, folder: RecordingsFolder) -> None:
        self._folder = folder
        self._found: dict[tuple, str | None] = {}
        self._asked: set[tuple] = set()
        self._waiting = queue.SimpleQueue[Entry]()
        threading.Thread(target=self._check_waiting, name="table checks", daemon=True).start()

    def damage_so_far(self, entry: Entry) -> str | None:
        """What is known to be wrong with the recording's tables. If they have not been checked, they will be."""
        key = _key_of(entry)
        if key not in self._asked:
            self._asked.add(key)
            self._waiting.put(entry)
        return self._found.get(key)

    def damage(self, entry: Entry) -> str | None:
        """What is wrong with the recording's tables, which are checked now if they have not been."""
        key = _key_of(entry)
        if key not in self._found:
            self._found[key] = None if entry.damage else self._check(entry)
        return self._found[key]

    def _check(self, entry: Entry) -> str | None:
        try:
            folder = self._folder.recording(entry.folder)
            manifest = read_manifest(folder)
            if manifest.ended_utc:
                for name in TABLE_FILES:
                    _read_through(folder / name)
        except (RigtrackError, OSError) as error:
            return explain_damage(error, entry.folder)
        return None

    def _check_waiting(self) -> None:
        while True:
            entry = self._waiting.get()
            start_s = time.monotonic()
            self.damage(entry)
            time.sleep(REST_PER_WORK * (time.monotonic() - start_s))


def _key_of(entry: Entry) -> tuple:
    return entry.path, entry.damage, entry.version_of(MANIFEST, *TABLE_FILES)


def _read_through(path: Path) -> None:
    """Decode a table a batch at a time, which finds the damage that would keep it from being opened."""
    import pyarrow as pa  # A dashboard that only watches rigs is spared its memory.
    import pyarrow.parquet as pq

    try:
        with pa.OSFile(os.fsencode(path)) as file:
            for _ in pq.ParquetFile(file).iter_batches(use_threads=False):
                pass
    except (OSError, pa.ArrowException):
        raise RigtrackError(f"Its {path.name} is missing or damaged. Copy the whole folder afresh.") from None
