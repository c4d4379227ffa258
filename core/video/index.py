"""The table beside each file of video, which says what frames it holds. A frame is listed once it is on the disk."""

import io
from pathlib import Path

import numpy as np

from ..errors import RigtrackError
from ..recording.appending import AppendFile

VIDEO = "video"
MOVIE, PATCHES = ".mkv", ".patches"
ENTRY = np.dtype([("frame", "i8"), ("time_s", "f8"), ("position", "i8"), ("is_whole", "i1")])
"""The position is a timestamp in milliseconds in a movie, and an offset in bytes in a file of patches."""


class IndexWriter:
    def __init__(self, video: Path) -> None:
        self._file = AppendFile(_index_of(video))
        self._file.pending += f"{','.join(ENTRY.names or ())}\n".encode()
        self.sync, self.close = self._file.sync, self._file.close

    def add(self, number: int, time_s: float, position: int, is_whole: bool) -> None:
        self._file.pending += f"{number},{float(time_s)!r},{position},{is_whole:d}\n".encode()


def segment_path(folder: Path, first_frame: int, suffix: str) -> Path:
    (folder / VIDEO).mkdir(exist_ok=True)
    return folder / VIDEO / f"{first_frame:09d}{suffix}"


def read_indexes(folder: Path, suffix: str) -> dict[Path, np.ndarray]:
    """The recording's files of one kind in order, each with its entries."""
    found = {path: _read(_index_of(path)) for path in sorted((folder / VIDEO).glob(f"[0-9]*{suffix}"))}
    return {path: entries for path, entries in found.items() if len(entries)}


def stored_kinds(folder: Path, frames: int) -> np.ndarray:
    """For each frame, 0 if none of its pixels were kept, 1 for patches and 2 for all of them."""
    kinds = np.zeros(frames, np.int8)
    for suffix in (PATCHES, MOVIE):
        for entries in read_indexes(folder, suffix).values():
            entries = entries[entries["frame"] < frames]
            kinds[entries["frame"]] = 1 + (entries["is_whole"] > 0)
    return kinds


def _read(path: Path) -> np.ndarray:
    lines = path.read_bytes().partition(b"\n")[2] if path.exists() else b""
    lines = lines[: lines.rfind(b"\n") + 1]  # A crash can leave half a line.
    try:
        entries = np.loadtxt(io.BytesIO(lines), ENTRY, delimiter=",", ndmin=1) if lines.strip() else np.empty(0, ENTRY)
        if np.any(np.diff(entries["frame"], prepend=-1) <= 0) or np.any(entries["position"] < 0):
            raise ValueError("its frames are out of order")
    except ValueError as error:
        raise RigtrackError(f"{path} is damaged: {error}. Restore it from a copy, or move it away.") from None
    return entries


def _index_of(video: Path) -> Path:
    return video.with_name(f"{video.name}.csv")
