"""`rigtrack collect`: copies of a rig's recordings elsewhere. It asks for what it lacks, so it can miss nothing."""

import hashlib
import logging
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.commands import Listed, Recordings, is_plain_name
from ..core.controller import Controller, NoAnswerError
from ..core.errors import RigtrackError
from ..core.recording.manifest import (
    JOURNAL,
    MANIFEST,
    parse_manifest,
    read_manifest,
)
from ..core.recording.remote import RemoteRecording, put_changed

POLL_S = 0.5

log = logging.getLogger("rigtrack")


def collect(rig: Controller, out: Path, with_video: bool, is_once: bool) -> None:
    """It may be interrupted at any moment. With `is_once` it brings what there is now, and raises what goes wrong."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / f".collect-{_digest(rig.address)}.lock", blocking=False):
            collector, told = _Collector(rig, out, with_video), []
            while not is_once:
                if (problems := collector.catch_up()) != told:
                    log.warning("%s", " ".join([*problems, "Trying again."]) if problems else "Collecting again.")
                told = problems
                time.sleep(POLL_S)
            if problems := collector.catch_up():
                raise RigtrackError("\n".join(problems))
    except Timeout:
        raise RigtrackError(f"Another collector is bringing this rig's recordings to {out}. Use that one.") from None


class _Collector:
    def __init__(self, rig: Controller, out: Path, with_video: bool) -> None:
        self._rig, self._out, self._with_video = rig, out, with_video
        self._done: set[str] = set()
        self._copies: dict[str, Path] = {}
        """By the recordings' ids, so that a copy may be renamed."""

    def catch_up(self) -> list[str]:
        """Returns what went wrong. One bad recording holds up no other."""
        problems = []
        try:
            for listed in self._rig.ask(Recordings(), list[Listed]):
                try:
                    if listed.id not in self._done:
                        self._bring(listed)
                except NoAnswerError:
                    raise
                except (RigtrackError, OSError) as error:
                    problems.append(f"{listed.name!r}: {error}")
        except RigtrackError as error:
            problems.append(str(error))
        return problems

    def _bring(self, listed: Listed) -> None:
        original, folder = RemoteRecording(self._rig, listed.name), self._folder_for(listed)
        has_manifest = (folder / MANIFEST).exists()
        if not (has_manifest and read_manifest(folder).ended_utc):
            manifest = original.whole(MANIFEST)
            if bool(parse_manifest(manifest, Path(listed.name)).ended_utc) != listed.is_finished:
                return  # It has been finished since it was listed.
            (folder / JOURNAL).mkdir(parents=True, exist_ok=True)  # It stays until the report is made.
            original.bring_tables(folder) if listed.is_finished else original.bring_journal(folder)
            put_changed(folder / MANIFEST, manifest)
            if not has_manifest:
                folder = self._copies[listed.id] = folder.rename(self._free_name(listed))
                log.info("Receiving %s", folder)
        if not listed.is_finished:
            return
        if self._with_video:
            original.bring_video(folder)
        self._done.add(listed.id)
        if (folder / JOURNAL).exists():
            from ..offline.recordings import open_recording
            from ..offline.reporting import report_recording

            log.info("Report: %s", report_recording(open_recording(folder), folder))
            shutil.rmtree(folder / JOURNAL)

    def _folder_for(self, listed: Listed) -> Path:
        """Its copy or, until that has a manifest, a hidden folder."""
        if not (listed.id in self._copies and self._copies[listed.id].exists()):
            self._copies = {identity: folder for identity, folder in self._copies.items() if folder.exists()}
            for folder in set(self._out.glob("[!.]*")) - set(self._copies.values()):
                with suppress(RigtrackError, OSError):
                    self._copies[read_manifest(folder).identity] = folder
        if listed.id in self._copies:
            return self._copies[listed.id]
        (hidden := self._out / f".{_digest(listed.id)}.fetching").mkdir(exist_ok=True)
        (hidden / MANIFEST).unlink(missing_ok=True)
        return hidden

    def _free_name(self, listed: Listed) -> Path:
        name = listed.name if is_plain_name(listed.name) else "recording"
        return self._out / (f"{name}-{_digest(listed.id)}" if (self._out / name).exists() else name)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
