"""From a recording's journal to its tables and its report. It needs only the folder, so it works after a crash."""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import RigtrackError
from ..core.recording.manifest import JOURNAL, LOCK, REPORT, read_manifest


def finish(folder: Path) -> Path:
    """Returns the report's path. The journal's folder goes last, so it shows that there is something left to do."""
    # Matplotlib takes half a second to load, which no first frame should wait for.
    from ..core.recording.reader import Recording
    from ..offline.recordings import open_for_report, settled
    from ..offline.reporting import report_recording
    from .filling import filled

    with FileLock(folder / LOCK):
        for draft in folder.rglob(".*.part.*"):
            draft.unlink()
        if not read_manifest(folder).ended_utc:
            settled(filled(Recording.read(folder))).write_tables()
        for stream in (folder / JOURNAL).glob("*.arrows"):
            with suppress(OSError):  # Windows keeps a file that is being read.
                stream.unlink()
        report_recording(open_for_report(folder), folder)
    shutil.rmtree(folder / JOURNAL, ignore_errors=True)
    return folder / REPORT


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
