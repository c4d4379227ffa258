"""`rigtrack collect`: copies of a rig's recordings elsewhere. It asks for what it lacks, so it can miss nothing."""

import hashlib
import logging
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.commands import CHUNK_BYTES, Files, Listed, Read, Recordings, is_plain_name
from ..core.controller import Controller, NoAnswerError
from ..core.errors import RigtrackError
from ..core.recording.manifest import (
    EDITS,
    EVENTS,
    JOURNAL,
    MANIFEST,
    PICTURE,
    parse_manifest,
    read_manifest,
    replacing,
)
from ..core.video.index import VIDEO
from .archive import SHARED_FILE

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
        sizes = self._rig.ask(Files(listed.name), dict[str, int])
        sizes = {file: size for file, size in sorted(sizes.items()) if SHARED_FILE.fullmatch(file)}
        folder = self._folder_for(listed)
        has_manifest = (folder / MANIFEST).exists()
        if not (has_manifest and read_manifest(folder).ended_utc):
            manifest = self._whole(listed, MANIFEST)
            if bool(parse_manifest(manifest, Path(listed.name)).ended_utc) != listed.is_finished:
                return  # It has been finished since it was listed.
            (folder / JOURNAL).mkdir(parents=True, exist_ok=True)  # It stays until the report is made.
            (self._bring_tables if listed.is_finished else self._bring_journal)(listed, folder, sizes)
            _put(folder / MANIFEST, manifest)
            if not has_manifest:
                folder = self._copies[listed.id] = folder.rename(self._free_name(listed))
                log.info("Receiving %s", folder)
        if not listed.is_finished:
            return
        for file in sizes:
            if self._with_video and file.startswith(VIDEO) and not (folder / file).exists():
                self._replace(listed, folder, file, sizes[file])
        self._done.add(listed.id)
        if (folder / JOURNAL).exists():
            from ..offline.recordings import open_recording
            from ..offline.reporting import report_recording

            log.info("Report: %s", report_recording(open_recording(folder), folder))
            shutil.rmtree(folder / JOURNAL)

    def _bring_journal(self, listed: Listed, folder: Path, sizes: dict[str, int]) -> None:
        for file, size in sizes.items():
            if file == EVENTS or file.startswith(JOURNAL):
                self._extend(listed, file, folder / file, size)
        if PICTURE in sizes and not (folder / PICTURE).exists():
            _put(folder / PICTURE, self._whole(listed, PICTURE))

    def _bring_tables(self, listed: Listed, folder: Path, sizes: dict[str, int]) -> None:
        for file, size in sizes.items():
            if "/" not in file and file != MANIFEST and not (file == EDITS and (folder / EDITS).exists()):
                self._replace(listed, folder, file, size)

    def _replace(self, listed: Listed, folder: Path, file: str, size: int) -> None:
        """A finished recording's files never change, so one that came in part is taken up where it stopped."""
        path = folder / file
        path.parent.mkdir(exist_ok=True)
        self._extend(listed, file, draft := path.with_name(f".{path.name}.fetching"), size)
        draft.replace(path)

    def _extend(self, listed: Listed, file: str, path: Path, size: int) -> None:
        with path.open("ab") as copy:
            while (offset := copy.tell()) < size:
                if not copy.write(self._rig.ask(Read(listed.name, file, offset), bytes)):
                    raise RigtrackError(f"{file} has shrunk on the rig. Check the recording there.")
            copy.flush()
            os.fsync(copy.fileno())

    def _whole(self, listed: Listed, file: str) -> bytes:
        content = self._rig.ask(Read(listed.name, file), bytes)
        while chunk := len(content) % CHUNK_BYTES == 0 and self._rig.ask(Read(listed.name, file, len(content)), bytes):
            content += chunk
        return content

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


def _put(path: Path, content: bytes) -> None:
    if not (path.exists() and path.read_bytes() == content):
        with replacing(path) as draft:
            draft.write_bytes(content)
