"""`rigtrack collect`: copies of a rig's recordings elsewhere. It asks for what it lacks, so it can miss nothing."""

import hashlib
import logging
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...core.controller import Controller, NoAnswerError
from ...core.errors import RigtrackError
from ...core.net.commands import Listed, Recordings, is_plain_name
from ...core.recording.checksums import has_sound_tables
from ...core.recording.clearing import clear_streams, remove_journal_folder
from ...core.recording.manifest import COPY_MARKER, JOURNAL, MANIFEST, Manifest, parse_manifest, read_manifest
from ...core.recording.missing import missing_from
from ...core.recording.remote import DamagedOnRigError, RemoteRecording, put_changed
from ...core.recording.stage import stage_of

POLL_S = 0.5

log = logging.getLogger("rigtrack")


def collect(rig: Controller, out: Path, with_video: bool, is_once: bool) -> None:
    """Keep copies of a rig's recordings in `out`, until interrupted, which may be at any moment.

    With `is_once` it brings what there is now, and raises what goes wrong.
    """
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / f".collect-{_digest(rig.address)}.lock", blocking=False):
            collector = _Collector(rig, out, with_video)
            if is_once:
                _collect_once(collector)
            else:
                _collect_for_ever(collector)
    except Timeout:
        raise RigtrackError(f"Another collector is bringing this rig's recordings to {out}. Use that one.") from None


def _collect_once(collector: "_Collector") -> None:
    problems = collector.catch_up()
    for folder in collector.unfinished:
        log.warning("Incomplete: %s: The rig has not finished it. Collect again when it has.", folder)
    if problems:
        raise RigtrackError("\n".join(problems))


def _collect_for_ever(collector: "_Collector") -> None:
    """Problems are logged only when they change."""
    logged: list[str] = []
    while True:
        problems = collector.catch_up()
        if problems and problems != logged:
            log.warning("%s Trying again.", " ".join(problems))
        elif logged and not problems:
            log.warning("Collecting again.")
        logged = problems
        time.sleep(POLL_S)


class _Collector:
    def __init__(self, rig: Controller, out: Path, with_video: bool) -> None:
        self._rig = rig
        self._out = out
        self._with_video = with_video
        self.unfinished: list[Path] = []
        """The copies of what the rig had not finished at the last look."""
        self._done: set[str] = set()
        self._damaged: dict[str, str] = {}
        """What is wrong with those that are damaged on the rig. They are not fetched again by this collector."""
        self._copies: dict[str, Path] = {}
        """By the recordings' ids, so that a copy may be renamed."""

    def catch_up(self) -> list[str]:
        """Bring whatever the copies lack, and return what went wrong. One bad recording holds up no other."""
        problems = []
        self.unfinished = []
        try:
            for listed in self._rig.ask(Recordings(), list[Listed]):
                try:
                    if listed.id not in self._done and listed.id not in self._damaged:
                        self._bring(listed)
                except NoAnswerError:
                    raise
                except DamagedOnRigError as error:
                    self._damaged[listed.id] = f"{listed.name!r}: {error}"
                except (RigtrackError, OSError) as error:
                    problems.append(f"{listed.name!r}: {error}")
        except RigtrackError as error:
            problems.append(str(error))
        return [*self._damaged.values(), *problems]

    def _bring(self, listed: Listed) -> None:
        """Bring one copy up to date, and report on it if the rig has finished the recording."""
        original = RemoteRecording(self._rig, listed.name)
        content = original.whole(MANIFEST)
        manifest = parse_manifest(content, Path(listed.name))
        if manifest.ended_utc and not listed.is_finished:  # Its files have changed since they were listed.
            original = RemoteRecording(self._rig, listed.name)
        folder = self._folder_for(listed)
        is_new = not (folder / MANIFEST).exists()
        if is_new or not _is_up_to_date(folder, manifest):
            (folder / JOURNAL).mkdir(parents=True, exist_ok=True)  # It stays until the report is made.
            (folder / COPY_MARKER).touch()
            if manifest.ended_utc:
                original.bring_tables(folder, manifest)
            else:
                original.bring_journal(folder)
            put_changed(folder / MANIFEST, content)
        if is_new:
            folder = folder.rename(self._free_name(listed))
            self._copies[listed.id] = folder
            log.info("Receiving %s", folder)
        if not manifest.ended_utc:
            self.unfinished.append(folder)
            return
        if self._with_video:
            original.bring_video(folder)
        if (folder / JOURNAL).exists():
            _report_on(folder, manifest)
        self._done.add(listed.id)

    def _folder_for(self, listed: Listed) -> Path:
        """The folder of a recording's copy or, until that has a manifest, a hidden folder."""
        if not (listed.id in self._copies and self._copies[listed.id].exists()):
            self._copies = {identity: folder for identity, folder in self._copies.items() if folder.exists()}
            for folder in set(self._out.glob("[!.]*")) - set(self._copies.values()):
                with suppress(RigtrackError, OSError):
                    self._copies[read_manifest(folder).identity] = folder
        if listed.id in self._copies:
            return self._copies[listed.id]
        hidden = self._out / f".{_digest(listed.id)}.fetching"
        hidden.mkdir(exist_ok=True)
        (hidden / MANIFEST).unlink(missing_ok=True)
        return hidden

    def _free_name(self, listed: Listed) -> Path:
        name = listed.name if is_plain_name(listed.name) else "recording"
        if (self._out / name).exists():
            name = f"{name}-{_digest(listed.id)}"
        return self._out / name


def _is_up_to_date(folder: Path, original: Manifest) -> bool:
    """Whether the copy has the rig's own tables, undamaged. Tables made from a part of the journal do not count."""
    copy = read_manifest(folder)
    if stage_of(folder, copy) in ("running", "finishing"):
        raise RigtrackError(f"Another program is writing {folder}. If that is the rig itself, choose another --out.")
    if not (copy.ended_utc and has_sound_tables(folder, copy)):
        return False
    # The rig's journal may have been damaged after it was copied.
    has_more = original.ended_utc is not None and copy.frames_seen > original.frames_seen
    return copy.ended_utc == original.ended_utc or has_more


def _report_on(folder: Path, manifest: Manifest) -> None:
    """Make a copy's report, and clear its journal.

    Where the rig could not read all of its journal, the copy of that may be the only whole one, and is kept.
    """
    from ...offline.pipeline.reporting import report_again

    clear_streams(folder, should_keep=manifest.is_journal_kept)
    log.info("Report: %s", report_again(folder))
    for sentence in missing_from(manifest):
        log.warning("Incomplete: %s: %s", folder, sentence)
    remove_journal_folder(folder)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
