"""Whether a daemon's rig file has the settings that are in use, whoever has changed either."""

import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...core.config.loading import load_rig
from ...core.config.rig import Rig
from ...core.config.rig_files import change_settings, path_on_wire, settings_by_name
from ...core.errors import RigtrackError
from ...core.wire import RigFileState
from ..tracking import Tracking, completed_by

POLL_S = 0.5
_NO_FILE = "This rig has no rig file to save to, since it was started for one recording only."
_GIVEN_AT_START = "recording.folder"
"""The command line may override it, so the file is only expected to keep the value that it had."""


class RigFileWatch:
    """Reads the file on a thread of its own, so that the live loop can tell its `state` without waiting for a disk."""

    def __init__(self, path: Path | None, tracking: Tracking) -> None:
        self.state = RigFileState(problem=_NO_FILE)
        self._path = path
        self._full_path = path_on_wire(path) if path else None
        self._camera = tracking.camera
        self._in_use = settings_by_name(tracking.rig)
        self._expected = dict(self._in_use)
        """What the file would say if nobody but the daemon had changed it."""
        self._in_file: dict[str, Any] = {}
        self._problem: str | None = None
        self._changed: dict[str, Any] = {}
        """What has been set over the wire since the last save."""
        self._comparing = threading.Lock()
        if path:
            self._read(path)
            if self._in_file:
                self._in_use[_GIVEN_AT_START] = self._in_file[_GIVEN_AT_START]
                self._expected[_GIVEN_AT_START] = self._in_file[_GIVEN_AT_START]
            self._compare()
            threading.Thread(target=self._watch, args=(path,), name="rig file", daemon=True).start()

    def note_change(self, rig: Rig, changes: dict[str, Any]) -> None:
        """Take note that `changes`, in the form of the wire, have made the settings those of `rig`."""
        self._in_use = settings_by_name(rig) | {_GIVEN_AT_START: self._in_use[_GIVEN_AT_START]}
        self._changed = self._changed | changes
        self._compare()

    def save(self) -> None:
        """Write the settings that were changed over the wire, and leave the rest of the file as it is."""
        if self._path is None:
            raise RigtrackError(_NO_FILE)
        changed = {name: value for name, value in self._changed.items() if self._in_use[name] != self._expected[name]}
        change_settings(self._path, changed)
        self._expected = self._expected | {name: self._in_use[name] for name in changed}
        self._changed = {}
        self._read(self._path)
        self._compare()

    def _watch(self, path: Path) -> None:
        """Read the file again whenever its time, size or identity changes."""
        known = None
        while True:
            time.sleep(POLL_S)
            try:
                stat = path.stat()
                stamp = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
            except OSError:
                stamp = ()
            if stamp != known:
                known = stamp
                self._read(path)
                self._compare()

    def _read(self, path: Path) -> None:
        try:
            self._in_file = settings_by_name(completed_by(self._camera, load_rig(path)))
            self._problem = None
        except RigtrackError as error:
            self._problem = str(error).encode(errors="backslashreplace").decode()

    def _compare(self) -> None:
        """Bring `state` up to date."""
        with self._comparing:
            unsaved = _differing(self._changed, self._in_use, self._expected)
            if self._path is None or self._problem:
                self.state = RigFileState(self._full_path, self._problem or _NO_FILE, unsaved)
                return
            not_in_file = _differing(self._in_use | self._in_file, self._in_use, self._in_file)
            self.state = RigFileState(
                path=self._full_path,
                unsaved=[name for name in unsaved if name in not_in_file],
                edited=_differing(not_in_file, self._in_file, self._expected),
            )


def _differing(names: Iterable[str], one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [name for name in names if one.get(name) != other.get(name)]
