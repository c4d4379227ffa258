"""One input of a report: a recording, another tool's file, or one trial of such a file."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RigtrackError
from ...core.recording.manifest import EDITS, EVENTS, JOURNAL, MANIFEST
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
    """The chunks of one WCON experiment are one input. What cannot be read is left for its job to explain."""
    inputs, taken = [], set[Path]()
    for path in paths:
        if path.resolve() in taken:
            continue
        files, parts = [path], []
        with suppress(RigtrackError, OSError):
            if path.is_dir():
                own = (path / name for name in (MANIFEST, EVENTS, EDITS))
                files = [*filter(Path.exists, own), *path.glob("*.parquet"), *path.glob(f"{JOURNAL}/*.arrows")]
            elif is_wcon(path):
                files = chunks_of(path)
                if shared := taken & {file.resolve() for file in files}:  # A later chunk has named an earlier one.
                    inputs = [one for one in inputs if one.path.resolve() not in shared]
                taken |= {file.resolve() for file in files}
            else:
                parts = parts_of(path)
        inputs += [Input(path, part, tuple(files)) for part in parts or [None]]
    return inputs
