"""Finding damage in recordings' tables and events. That takes reading them, so a thread does it behind the list."""

import os
import queue
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RigtrackError
from ...core.recording.checksums import TABLE_FILES, check_tables
from ...core.recording.events import read_events
from ...core.recording.manifest import EVENTS, MANIFEST, read_manifest
from .entries import Entry, FilesVersion, explain_damage
from .recordings_folder import RecordingsFolder

REST_PER_WORK = 4
"""The thread rests this many times as long as it reads, since a rig may be recording to the same disk."""


class _CheckKey(NamedTuple):
    """A recording in the state in which it was checked."""

    path: str
    damage: str | None
    files: FilesVersion


class _Findings(NamedTuple):
    damage: str | None = None
    losses: tuple[str, ...] = ()

    def added_to(self, entry: Entry) -> Entry:
        if entry.damage or not (self.damage or self.losses):
            return entry
        return replace(entry, damage=self.damage, missing=tuple(dict.fromkeys([*entry.missing, *self.losses])))


class FileChecks:
    """Each finished recording is checked once, and again whenever its files change."""

    def __init__(self, folder: RecordingsFolder) -> None:
        self._folder = folder
        self._found: dict[_CheckKey, _Findings] = {}
        self._asked: set[_CheckKey] = set()
        self._waiting = queue.SimpleQueue[Entry]()
        threading.Thread(target=self._check_waiting, name="file checks", daemon=True).start()

    def checked_so_far(self, entry: Entry) -> Entry:
        """The entry with what is known to be wrong with its files. If they have not been checked, they will be."""
        key = _key_of(entry)
        if key not in self._asked:
            self._asked.add(key)
            self._waiting.put(entry)
        return self._found.get(key, _Findings()).added_to(entry)

    def checked(self, entry: Entry) -> Entry:
        """The entry with what is wrong with its files, which are checked now if they have not been."""
        key = _key_of(entry)
        if key not in self._found and not entry.damage:
            self._found[key] = self._check(entry)
        return self._found.get(key, _Findings()).added_to(entry)

    def _check(self, entry: Entry) -> _Findings:
        try:
            folder = self._folder.recording(entry.folder)
            manifest = read_manifest(folder)
            if not manifest.ended_utc:
                return _Findings()
            check_tables(folder, manifest)
            for name in TABLE_FILES.values():
                if name not in manifest.checksums:
                    _read_through(folder / name)
            read_events(folder, manifest)
        except (RigtrackError, OSError) as error:
            return _Findings(damage=explain_damage(error, entry.folder))
        return _Findings(losses=tuple(manifest.losses))

    def _check_waiting(self) -> None:
        while True:
            entry = self._waiting.get()
            start_s = time.monotonic()
            self.checked(entry)
            time.sleep(REST_PER_WORK * (time.monotonic() - start_s))


def _key_of(entry: Entry) -> _CheckKey:
    return _CheckKey(entry.path, entry.damage, entry.version_of(MANIFEST, EVENTS, *TABLE_FILES.values()))


def _read_through(path: Path) -> None:
    """Decode a whole table, to find damage that would keep it from being opened. Formats 1 and 2 have no checksums."""
    import pyarrow as pa  # A dashboard that only watches rigs is spared its memory.
    import pyarrow.parquet as pq

    try:
        with pa.OSFile(os.fsencode(path)) as file:
            for _ in pq.ParquetFile(file).iter_batches(use_threads=False):
                pass
    except (OSError, ValueError, pa.ArrowException):
        raise RigtrackError(f"{path} is damaged. Restore it from a copy.") from None
