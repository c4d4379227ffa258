"""What is given to a report: recordings, other tools' files, and folders of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted

from ..core.errors import RigtrackError
from ..core.recording.manifest import EDITS, EVENTS, JOURNAL, MANIFEST, RESULTS
from .formats.reading import SUFFIXES, is_wcon, parts_of
from .formats.wcon_files import chunks_of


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


def find_paths(given: Sequence[Path], ignored: Sequence[Path] = ()) -> list[Path]:
    """A folder that is no recording stands for the recordings and files of tracks anywhere in it."""
    skipped, paths = {path.resolve() for path in ignored}, []
    for path in given:
        found = list(_within(path, skipped)) if path.is_dir() and not is_recording(path) else [path]
        if not found:
            raise RigtrackError(f"{path} is no recording, and holds none and no file of tracks. Check its path.")
        paths += [one for one in found if one.resolve() not in skipped or one.is_dir()]
    if twice := [path for path, times in Counter(path.resolve() for path in paths).items() if times > 1]:
        raise RigtrackError(f"{twice[0]} is given twice, and would count as two animals. Give it once.")
    return paths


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


def _within(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    for path in natsorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.startswith((".", "~$")) or path.resolve() in skipped:  # Excel keeps a ~$ file beside an open one.
            continue
        if is_recording(path) or (path.is_file() and path.suffix.lower() in set(SUFFIXES) - {".json"}):
            yield path
        elif path.is_dir() and not path.is_symlink() and not (path / RESULTS).exists():
            yield from _within(path, skipped)
