"""How far a recording's folder has come: running, cut off, being copied, or finished."""

from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from .manifest import COPY_MARKER, JOURNAL, LOCK, Manifest

Stage = Literal["running", "finishing", "copying", "cut_off", "unreported", "finished"]
"""`unreported` has its tables, but the program that was to make its report has gone. `copying` is a collector's copy
that is not complete yet, and only a collector can complete it."""


def stage_of(folder: Path, manifest: Manifest) -> Stage:
    """The manifest is the one on the disk. `rigtrack finish` completes one that is `cut_off` or `unreported`."""
    has_tables = manifest.ended_utc is not None
    if not (folder / JOURNAL).is_dir():
        return "finished" if has_tables else "cut_off"
    if (folder / COPY_MARKER).exists():
        return "copying"
    if _is_locked(folder):
        return "finishing" if has_tables else "running"
    return "unreported" if has_tables else "cut_off"


def _is_locked(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with FileLock(folder / LOCK, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # On a disk that cannot be written to, the lock cannot be tried.
        return False
