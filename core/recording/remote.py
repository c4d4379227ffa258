"""Copying a recording from a rig, by asking for the bytes that the copy lacks."""

import os
from pathlib import Path

from ..commands import CHUNK_BYTES, SHARED_FILE, Files, Read
from ..controller import Controller
from ..errors import RigtrackError
from ..files import replacing
from ..video.index import VIDEO
from .manifest import EDITS, EVENTS, JOURNAL, MANIFEST, PICTURE


class RemoteRecording:
    """With its files as they were when this was made. The manifest is left to the caller, to be put last."""

    def __init__(self, rig: Controller, name: str) -> None:
        self._rig, self._name = rig, name
        sizes = rig.ask(Files(name), dict[str, int])
        self._sizes = {file: size for file, size in sorted(sizes.items()) if SHARED_FILE.fullmatch(file)}

    def bring_journal(self, folder: Path) -> None:
        for file in self._sizes:
            if file == EVENTS or file.startswith(JOURNAL):
                self._extend(file, folder / file)
        if PICTURE in self._sizes and not (
            (folder / PICTURE).exists() and (folder / PICTURE).stat().st_size == self._sizes[PICTURE]
        ):
            put_changed(folder / PICTURE, self.whole(PICTURE))

    def bring_tables(self, folder: Path) -> None:
        for file in self._sizes:
            if "/" not in file and file != MANIFEST and not (file == EDITS and (folder / EDITS).exists()):
                self._replace(folder, file)

    def bring_video(self, folder: Path) -> None:
        for file in self._sizes:
            if file.startswith(VIDEO) and not (folder / file).exists():
                self._replace(folder, file)

    def whole(self, file: str) -> bytes:
        content = chunk = self._read(file, 0)
        while len(chunk) == CHUNK_BYTES:
            content += (chunk := self._read(file, len(content)))
        return content

    def _replace(self, folder: Path, file: str) -> None:
        """A finished recording's files never change, so one that came in part is taken up where it stopped."""
        path = folder / file
        self._extend(file, draft := path.with_name(f".{path.name}.fetching"))
        draft.replace(path)

    def _extend(self, file: str, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as copy:
            while (offset := copy.tell()) < self._sizes[file]:
                if not copy.write(self._read(file, offset)):
                    raise RigtrackError(f"{file} has shrunk on the rig. Check the recording there.")
            copy.flush()
            os.fsync(copy.fileno())

    def _read(self, file: str, offset: int) -> bytes:
        return self._rig.ask(Read(self._name, file, offset), bytes)


def put_changed(path: Path, content: bytes) -> None:
    if not (path.exists() and path.read_bytes() == content):
        with replacing(path) as draft:
            draft.write_bytes(content)
