"""`rigtrack track` on many films: each becomes a recording in one folder, unless it has already."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from ..core.batch import Workers
from ..core.config import Rig
from ..core.errors import RigtrackError
from ..core.recording.manifest import MANIFEST, read_manifest
from ..core.recording.writer import check_unused
from .track_file import made_from, rig_for, track_file

_DRAFTS = ".tracking-"


class Order(NamedTuple):
    """How every film is to be tracked."""

    rig_file: Path | None
    fps: float | None
    overrides: dict[str, dict[str, Any]]

    def rig_for(self, film: Path) -> Rig:
        return rig_for(film, self.rig_file, self.fps, **self.overrides)


def track_many(films: Sequence[Path], order: Order, out: Path, workers: Workers) -> tuple[int, int]:
    """Returns how many were tracked, and how many had been. Those that fail are raised at the end."""
    if len(films) > 1 and (out / MANIFEST).exists():
        raise RigtrackError(f"{out} is a recording, and cannot hold others. Choose another --out.")
    folders = [out.absolute() / name for name in _names(films)] if len(films) > 1 else [out.absolute()]
    root, failed, jobs = folders[0].parent, {}, {}
    for film, folder in zip(films, folders, strict=True):
        try:
            if not _is_done(rig := order.rig_for(film), folder):
                jobs[film] = rig, folder
        except (RigtrackError, OSError) as error:
            failed[film] = RigtrackError.of(error) if isinstance(error, OSError) else error
    if len(failed) == len(films) and len(set(map(str, failed.values()))) == 1:
        raise failed[films[0]]
    root.mkdir(parents=True, exist_ok=True)
    reused = len(films) - len(failed) - len(jobs)
    try:
        with FileLock(root / ".tracking.lock", blocking=False):
            try:
                results = workers.run(_track, list(jobs.values()))
                failed |= {list(jobs)[index]: result for index, result in results if result}
            finally:
                for draft in root.glob(f"{_DRAFTS}*"):
                    shutil.rmtree(draft, ignore_errors=True)
    except Timeout:
        raise RigtrackError(
            f"Another rigtrack is tracking into {root}. Wait for it, or choose another --out."
        ) from None
    if failed:
        listed = "".join(f"\n  {film}: {error}" for film, error in failed.items())
        raise RigtrackError(
            f"{len(failed)} of {len(films)} films could not be tracked whole:{listed}\nThe others are in {root}."
        )
    return len(jobs), reused


def _names(films: Sequence[Path]) -> list[str]:
    """Films of the same name are told apart by their folders, and then by their suffixes."""
    paths = [film.resolve() for film in films]
    names = [path.name if path.is_dir() else path.stem for path in paths]
    for longer in (
        lambda path, name: f"{path.parent.name}-{name}",
        lambda path, name: name + path.suffix.replace(".", "-"),
    ):
        counts = Counter(map(str.lower, names))
        names = [
            longer(path, name) if counts[name.lower()] > 1 else name for path, name in zip(paths, names, strict=True)
        ]
    if twice := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise RigtrackError(f"Two films would both become {twice[0]}. Give each once, or rename one.")
    return names


def _is_done(rig: Rig, folder: Path) -> bool:
    source = made_from(rig)
    if not (folder / MANIFEST).exists():
        check_unused(folder)
        return False
    manifest = read_manifest(folder)
    if manifest.made_from != source or manifest.ending not in ("end_of_file", "error"):
        raise RigtrackError(
            f"{folder} is from another film or other settings, or is incomplete, and nothing is overwritten. Move it "
            "away, or choose another --out."
        )
    if manifest.error:
        raise RigtrackError(manifest.error)
    return True


def _track(job: tuple[Rig, Path]) -> None:
    """A recording gets its place only when it is whole, so a worker that dies leaves nothing in the way of the next."""
    rig, folder = job
    if _is_done(rig, folder):  # A cluster runs a job again if its worker died before it could say so.
        return
    draft = Path(tempfile.mkdtemp(prefix=_DRAFTS, dir=folder.parent)) / folder.name
    try:
        track_file(rig, draft)
    except RigtrackError as error:
        raise RigtrackError(str(error).replace(str(draft), str(folder))) from None
    finally:
        if (draft / MANIFEST).exists() and read_manifest(draft).ending in ("end_of_file", "error"):
            draft.rename(folder)
