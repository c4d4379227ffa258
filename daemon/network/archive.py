"""A rig's recordings, as a collector sees them."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ...core.errors import RigtrackError
from ...core.net.commands import CHUNK_BYTES, SHARED_FILE, Listed
from ...core.recording.manifest import COPY_MARKER, MANIFEST, read_manifest


class Archive:
    """Those of `folders` that this rig recorded, since several rigs with their own keys may share a disk."""

    def __init__(self, rig_name: str, folders: Callable[[], Iterable[Path]]) -> None:
        self.listed_s = self.read_s = float("-inf")
        """When a collector last did each, by the monotonic clock."""
        self._rig_name, self._folders = rig_name, folders
        self._known: dict[tuple[Path, int, int], Listed | None] = {}
        self._by_name: dict[str, Path] = {}

    def recordings(self) -> list[Listed]:
        self.listed_s, known = time.monotonic(), {}
        for folder in sorted(self._folders()):
            with suppress(OSError, RigtrackError):
                stat = (folder / MANIFEST).stat()
                key = folder, stat.st_ino, stat.st_mtime_ns
                known[key] = self._known[key] if key in self._known else self._describe(folder)
        self._known, self._by_name = known, {one.name: key[0] for key, one in known.items() if one}
        return list(filter(None, known.values()))

    def files(self, name: str) -> dict[str, int]:
        """Each with its size in bytes."""
        folder, sizes = self._folder(name), {}
        for path in [*folder.glob("*"), *folder.glob("*/*")]:
            if SHARED_FILE.fullmatch(file := path.relative_to(folder).as_posix()):
                with suppress(FileNotFoundError):
                    sizes[file] = path.stat().st_size
        return sizes

    def read(self, name: str, file: str, offset: int) -> bytes:
        if not SHARED_FILE.fullmatch(file):
            raise RigtrackError("That is none of a recording's files. Ask for their list.")
        self.read_s = time.monotonic()
        with (self._folder(name) / file).open("rb") as opened:
            opened.seek(offset)
            return opened.read(CHUNK_BYTES)

    def _folder(self, name: str) -> Path:
        if name not in self._by_name:
            self.recordings()
        if name not in self._by_name:
            raise RigtrackError("The rig has no such recording. Ask for their list.")
        return self._by_name[name]

    def _describe(self, folder: Path) -> Listed | None:
        manifest, name = read_manifest(folder), folder.name.encode(errors="replace").decode()
        is_own = manifest.rig.get("name") == self._rig_name and not (folder / COPY_MARKER).exists()
        return Listed(name, manifest.identity, bool(manifest.ended_utc)) if is_own else None
