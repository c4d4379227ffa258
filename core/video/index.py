"""The table beside each file of video, which says what frames it holds. A frame is listed once it is on the disk."""

import io
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..appending import AppendFile

VIDEO = "video"
MOVIE = ".mkv"
PATCHES = ".patches"
ENTRY = np.dtype([("frame", "i8"), ("time_s", "f8"), ("position", "i8"), ("is_whole", "i1")])
"""The position is a timestamp in milliseconds in a movie, and an offset in bytes in a file of patches."""
_LINE = re.compile(rb"(\d{1,18},\d+(?:\.\d+)?(?:e-\d+)?,\d{1,18},[01]\r?\n)|[^\n]*\n")
"""Matches any line, and captures it if it is an entry."""
_PLACEHOLDER = b"-1,0,0,0\n"

OnDamage = Callable[[Path], None] | None
"""Is told of each index that could not be read whole."""


class IndexWriter:
    def __init__(self, video: Path) -> None:
        self._file = AppendFile(index_of(video))
        self._file.pending += f"{','.join(ENTRY.names or ())}\n".encode()

    def add(self, number: int, time_s: float, position: int, is_whole: bool) -> None:
        self._file.pending += f"{number},{float(time_s)!r},{position},{is_whole:d}\n".encode()

    def sync(self) -> None:
        self._file.sync()

    def close(self) -> None:
        self._file.close()


def segment_path(folder: Path, first_frame: int, suffix: str) -> Path:
    (folder / VIDEO).mkdir(exist_ok=True)
    return folder / VIDEO / f"{first_frame:09d}{suffix}"


def read_indexes(folder: Path, suffix: str, on_damage: OnDamage = None) -> dict[Path, np.ndarray]:
    """The recording's files of one kind in order, each with those of its entries that can be read."""
    found = {}
    for path in sorted((folder / VIDEO).glob(f"[0-9]*{suffix}")):
        entries, is_whole = _read(index_of(path), are_layered=suffix == PATCHES)
        if on_damage and not is_whole:
            on_damage(index_of(path))
        if len(entries):
            found[path] = entries
    return found


def stored_kinds(folder: Path, frames: int, on_damage: OnDamage = None) -> np.ndarray:
    """For each frame, 0 if none of its pixels were kept, 1 for patches and 2 for all of them."""
    kinds = np.zeros(frames, np.int8)
    for suffix in (PATCHES, MOVIE):
        for entries in read_indexes(folder, suffix, on_damage).values():
            entries = entries[entries["frame"] < frames]
            kinds[entries["frame"]] = np.where(entries["is_whole"] > 0, 2, 1)
    return kinds


def _read(path: Path, are_layered: bool) -> tuple[np.ndarray, bool]:
    """The sound entries, and whether that is all. After a damaged line, patches count from the next whole frame."""
    content = path.read_bytes().partition(b"\n")[2] if path.exists() else b""
    content = content[: content.rfind(b"\n") + 1]  # A crash can leave half a line.
    lines = _LINE.findall(content)
    if not lines:
        return np.empty(0, ENTRY), not content.strip()
    entries = np.loadtxt(io.BytesIO(b"".join(line or _PLACEHOLDER for line in lines)), ENTRY, delimiter=",", ndmin=1)
    is_sound = entries["frame"] >= 0
    for column in ("frame", "time_s", "position"):
        is_sound[is_sound] = _is_in_order(entries[column][is_sound])
    if are_layered:
        places = np.arange(len(entries))
        last_damage = np.maximum.accumulate(np.where(is_sound, -1, places))
        last_whole = np.maximum.accumulate(np.where(is_sound & (entries["is_whole"] > 0), places, -1))
        is_sound &= last_whole > last_damage
    return entries[is_sound], bool(is_sound.all())


def _is_in_order(values: np.ndarray) -> np.ndarray:
    """Both of two neighbours that do not rise are doubted, and so is whatever is still out of order without them."""
    is_rising = np.ones(len(values) + 1, bool)
    is_rising[1:-1] = np.diff(values) > 0
    is_sound = is_rising[:-1] & is_rising[1:]
    kept = values[is_sound].astype(float)
    is_sound[is_sound] = np.diff(np.maximum.accumulate(kept), prepend=-np.inf) > 0
    return is_sound


def index_of(video: Path) -> Path:
    return video.with_name(f"{video.name}.csv")
