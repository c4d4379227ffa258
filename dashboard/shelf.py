"""The recordings in the dashboard's folder. Nothing outside it is read, even through a link."""

import hashlib
import io
import os
import re
import shutil
import threading
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..core.children import Child
from ..core.commands import SHARED_FILE
from ..core.errors import RigtrackError
from ..core.recording.edits import edited_manifest, read_edits
from ..core.recording.manifest import EDITS, MANIFEST, REPORT, RESULTS, read_manifest
from ..core.video.index import VIDEO

STUDIES, KEPT_STUDIES = ".studies", 5
_REPORTED = re.compile(r"report\.html|results\.json|figures/\w+\.svg|tables/\w+\.csv")


class Entry(NamedTuple):
    name: str
    """Its path within the folder."""
    started_utc: str
    rig: str
    animal: str
    duration_s: float | None
    share_tracked: float | None
    ending: str
    metadata: dict[str, Any]


class _Quality(msgspec.Struct):
    duration_s: float | None = None
    share_tracked: float | None = None


class _Results(msgspec.Struct):
    quality: _Quality = msgspec.field(default_factory=_Quality)


class Shelf:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._known: dict[tuple[str, tuple[int, ...]], Entry] = {}
        self._reporting = threading.Lock()

    def inside(self, name: str) -> Path:
        with suppress(OSError, ValueError):
            if (path := (self.root / name).resolve()).is_relative_to(self.root):
                return path
        raise RigtrackError("That is outside the recordings' folder.")

    def recording(self, name: str) -> Path:
        folder = self.inside(name)
        if any(path.is_symlink() for pattern in ("*", "*/*") for path in folder.glob(pattern)):
            raise RigtrackError("That recording holds a link, which might lead outside the folder. Copy the file in.")
        return folder

    def served(self, name: str) -> Path:
        """A file that a recording or a study is known to have."""
        path = self.inside(name)
        for folder in path.parents[:2]:
            is_ours = (folder / MANIFEST).exists() or folder.parent == self.root / STUDIES
            own = path.relative_to(folder).as_posix()
            if (
                is_ours
                and folder.is_relative_to(self.root)
                and path.is_file()
                and (_REPORTED.fullmatch(own) or SHARED_FILE.fullmatch(own))
            ):
                return path
        raise RigtrackError("There is no such file.")

    def entries(self) -> list[Entry]:
        """Of the folder and of those in it, such as a collector's for each rig; the newest first."""
        known = {}
        for folder in self._folders():
            with suppress(OSError, RigtrackError, KeyError, msgspec.DecodeError):
                key = folder.relative_to(self.root).as_posix(), versions_of(folder)
                known[key] = self._known.get(key) or _entry(key[0], folder)
        self._known = known
        return sorted(known.values(), key=lambda entry: entry.started_utc, reverse=True)

    def zipped(self, folder: Path) -> bytes:
        """A recording without its video, or a study."""
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for path in sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")]):
                with suppress(RigtrackError):
                    if path.parent.name != VIDEO:
                        archive.write(self.served(str(path)), path.relative_to(folder))
        return content.getvalue()

    def report_again(self, name: str) -> None:
        self._apart(_report, [self.recording(name)], self.recording(name), (), None)

    def compare(self, names: Sequence[str], by: Sequence[str], control: str | None) -> str:
        """Returns the name of the study's folder. The latest few are kept, with their results for each recording."""
        name = f"{STUDIES}/{hashlib.sha256(repr(sorted(names)).encode()).hexdigest()[:16]}"
        self._apart(_report, list(map(self.recording, names)), self.inside(name), tuple(by), control)
        for old in sorted(self.inside(STUDIES).iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_STUDIES]:
            shutil.rmtree(old, ignore_errors=True)
        return name

    def _apart(self, work: Callable[..., None], *arguments: Any) -> None:
        """One at a time, and at the lowest priority, since this may be the rig."""
        with self._reporting:
            child = Child("report", work, *arguments, niceness=19)
            try:
                error = child.pipe.recv()
            except EOFError:
                error = "The report's process died. Try rigtrack report on the command line."
            finally:
                child.end(5)
        if error:
            raise RigtrackError(error)

    def _folders(self) -> list[Path]:
        found, waiting = [], [(self.root, 0)]
        for folder, depth in waiting:
            with suppress(OSError), os.scandir(folder) as listing:
                for path in (Path(one) for one in listing if one.is_dir(follow_symlinks=False) and one.name[0] != "."):
                    if (path / MANIFEST).exists():
                        found.append(path)
                    elif depth < 2:
                        waiting.append((path, depth + 1))
        return found


def versions_of(folder: Path) -> tuple[int, ...]:
    """It changes when a recording is finished, edited or reported on."""
    paths = [folder / name for name in (MANIFEST, EDITS, RESULTS, REPORT)]
    if any(map(Path.is_symlink, paths)):
        raise RigtrackError("It holds a link.")
    return tuple(path.stat().st_mtime_ns if path.exists() else 0 for path in paths)


def _entry(name: str, folder: Path) -> Entry:
    manifest, results = edited_manifest(read_manifest(folder), read_edits(folder)), folder / RESULTS
    quality = (msgspec.json.decode(results.read_bytes(), type=_Results) if results.exists() else _Results()).quality
    facts = manifest.started_utc, manifest.rig["name"], manifest.rig["tracking"]["animal"]
    return Entry(
        name, *facts, quality.duration_s, quality.share_tracked, manifest.ending or "not finished", manifest.metadata
    )


def _report(pipe: Connection, folders: list[Path], out: Path, by: tuple[str, ...], control: str | None) -> None:
    from ..offline.reporting import ReportOptions, report_inputs

    try:
        report_inputs(folders, out, ReportOptions(by=by, control=control))
        pipe.send(None)
    except (RigtrackError, OSError) as error:
        pipe.send(str(RigtrackError.of(error) if isinstance(error, OSError) else error))
