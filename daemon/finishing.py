"""From a recording's journal to its tables and its report. It needs only the folder, so it works after a crash."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from ..core.errors import RigtrackError
from ..core.recording.manifest import JOURNAL, LOCK, REPORT, read_manifest
from ..core.recording.stage import stage_of

if TYPE_CHECKING:
    from ..core.recording.reader import Recording

DAMAGED = "damaged"
MOST_UNREAD_S = 2.0
"""A crash leaves the journal's streams no further apart than this."""


def finish(folder: Path) -> Path:
    """Returns the report's path. The journal's folder goes last, so it shows that there is something left to do."""
    # Matplotlib takes half a second to load, which no first frame should wait for.
    from ..core.recording.reader import Recording
    from ..offline.recordings import settled
    from ..offline.reporting import report_again
    from .filling import filled

    with FileLock(folder / LOCK):
        for draft in folder.rglob(".*.part.*"):
            draft.unlink()
        if not read_manifest(folder).ended_utc:
            settled(filled(_with_damage_kept(Recording.read(folder)))).write_tables()
        for stream in (folder / JOURNAL).glob("*.arrows"):
            with suppress(OSError):  # Windows keeps a file that is being read.
                stream.unlink()
        report_again(folder)
    shutil.rmtree(folder / JOURNAL, ignore_errors=True)
    return folder / REPORT


def finish_left_over(folder: Path) -> Path:
    """Finish a recording that no program is working on, and return its report's path."""
    match stage_of(folder, read_manifest(folder)):
        case "running" | "finishing":
            raise RigtrackError(f"{folder} is still being written. Stop the recording, and wait for its report.")
        case "copying":
            raise RigtrackError(
                f"{folder} is a collector's copy, and the rest of it is on the rig. Run rigtrack collect again."
            )
    return finish(folder)


def _with_damage_kept(recording: "Recording") -> "Recording":
    if recording.unread_s > MOST_UNREAD_S:
        streams, kept = (recording.folder / name for name in (JOURNAL, DAMAGED))
        shutil.copytree(streams, kept, ignore=shutil.ignore_patterns(Path(LOCK).name), dirs_exist_ok=True)
        recording.manifest.ending = "error"
        recording.manifest.error = (
            f"The journal is damaged, and its last {recording.unread_s:.0f} s could not be read. It is kept in "
            f"{DAMAGED}/. Check the disk, and track the recording's video again."
        )
    return recording


def left_unfinished(root: Path, rig_name: str) -> list[Path]:
    """This rig's recordings in `root` that no program is writing or finishing."""
    found = []
    for journal in sorted(root.glob(f"[!.]*/{JOURNAL}")):
        with suppress(RigtrackError, OSError, Timeout):
            manifest = read_manifest(journal.parent)
            if manifest.rig.get("name") == rig_name and manifest.id:  # Format 1 has no id, and took no lock.
                with FileLock(journal.parent / LOCK, blocking=False):
                    found.append(journal.parent)
    return found
