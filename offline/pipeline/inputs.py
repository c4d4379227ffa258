"""One input of a report: a recording, another tool's file, or one trial of such a file."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RigtrackError
from ...core.recording.manifest import EDITS, EVENTS, JOURNAL, MANIFEST
from ...core.recording.stills import STILLS
from ..formats.reading import is_wcon, parts_of
from ..formats.wcon_files import chunks_of


class Input(NamedTuple):
    path: Path
    part: str | None
    """One trial of a file that holds a whole study."""
    files: tuple[Path, ...]
    """All that reading it depends on."""

    def __str__(self) -> str:
        return f"{self.path}, {self.part}" if self.part else str(self.path)


def is_recording(path: Path) -> bool:
    return (path / MANIFEST).exists()


def inputs_of(paths: Sequence[Path]) -> list[Input]:
    """The inputs at these paths. The chunks of one WCON experiment are one, and a file of a whole study is many.

    What cannot be read is left for its job to explain.
    """
    inputs: list[Input] = []
    chunks_taken: set[Path] = set()
    for path in paths:
        if path.resolve() in chunks_taken:
            continue
        files = [path]
        parts = []
        with suppress(RigtrackError, OSError):
            if path.is_dir():
                files = _files_of_recording(path)
            elif is_wcon(path):
                files = chunks_of(path)
                chunks = {file.resolve() for file in files}
                if shared := chunks_taken & chunks:  # A later chunk has named an earlier one.
                    inputs = [one for one in inputs if one.path.resolve() not in shared]
                chunks_taken |= chunks
            else:
                parts = parts_of(path)
        inputs += [Input(path, part, tuple(files)) for part in parts or [None]]
    return inputs


def _files_of_recording(folder: Path) -> list[Path]:
    """Those of a recording's files that an analysis or its verdict reads."""
    named = [folder / name for name in (MANIFEST, EVENTS, EDITS) if (folder / name).exists()]
    return [*named, *folder.glob("*.parquet"), *folder.glob(f"{JOURNAL}/*.arrows"), *folder.glob(f"{STILLS}/*")]
