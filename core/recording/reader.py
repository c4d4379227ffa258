"""Reading a recording, from its Parquet files if it was finished and from its journal if not."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import RigtrackError
from ..tracks import REASON_NAMES
from .columns import completed, to_arrow
from .edits import Edit
from .journal import SCHEMAS, read_journal
from .manifest import EVENTS, JOURNAL, MANIFEST, PICTURE, Ending, Manifest, now_utc, read_manifest, replacing

TABLES = "tracks", "frames", "rejected"


class LoggedEvent(msgspec.Struct):
    frame: int
    time_s: float
    kind: str
    details: dict[str, Any]


Settle = Callable[[pa.Table, list[LoggedEvent]], pa.Table]
"""Applies hindsight to the tracks as they were streamed."""


@dataclass(frozen=True)
class Recording:
    """Open one with `rigtrack.offline.recordings.open_recording`. See docs/recordings.md for the tables' columns."""

    folder: Path
    manifest: Manifest
    tracks: pa.Table
    frames: pa.Table
    rejected: pa.Table
    events: list[LoggedEvent]
    edits: list[Edit] = field(default_factory=list)
    """Those that have been applied to it."""
    excluded: dict[int, str] = field(default_factory=dict)
    """The tracks that the edits leave out of analyses, with the reason for each."""

    @classmethod
    def read(cls, folder: Path, settle: Settle) -> Recording:
        """Changes nothing on the disk, so it is safe on a recording that is still running."""
        manifest, events = read_manifest(folder), _read_events(folder)
        try:
            if manifest.ending is not None:
                tables = {name: _read_parquet(folder / f"{name}.parquet") for name in TABLES}
                tables["tracks"] = completed(tables["tracks"], SCHEMAS["tracks"])
                return cls(folder, manifest, events=events, **tables)
            # Frames are read first, since a running recording lists them only after their tracks.
            frames, tracks, rejected = (read_journal(folder, name) for name in ("frames", "tracks", "rejected"))
            whole = np.searchsorted(np.cumsum(frames["animals"].to_numpy()), len(tracks), "right")
            frames = _with_dropped(frames.slice(0, int(whole)), events)
            tracks, rejected = _before(tracks, len(frames)), _before(rejected, len(frames))
        except (OSError, pa.ArrowException) as error:
            raise RigtrackError(
                f"A file of {folder} is missing or damaged: {error}. Copy the whole folder afresh."
            ) from None
        manifest.ending = "cut_off"
        manifest.frames_dropped = frames["time_s"].null_count
        manifest.frames_skipped = int(np.count_nonzero(frames["status"].to_numpy() == "skipped"))
        manifest.frames_seen = len(frames) - manifest.frames_dropped
        reasons = pa.array([REASON_NAMES.get(code, "") for code in range(max(REASON_NAMES) + 1)]).take(
            rejected["reason"]
        )
        rejected = rejected.drop_columns("reason").append_column("reason", reasons)
        tracks = settle(completed(tracks, SCHEMAS["tracks"]), events)
        return cls(
            folder,
            manifest,
            tracks.append_column("state", pa.nulls(len(tracks), pa.string())),
            frames,
            rejected,
            events,
        )

    def finish(self, ending: Ending, error: str | None) -> None:
        """Replace the journal by Parquet files. Until the manifest says how it ended, the journal is the record."""
        for name in TABLES:
            with replacing(self.folder / f"{name}.parquet") as draft, draft.open("wb") as file:
                pq.write_table(getattr(self, name), file, compression="zstd")
        self.manifest.ending, self.manifest.error, self.manifest.ended_utc = ending, error, now_utc()
        with replacing(self.folder / MANIFEST) as draft:
            draft.write_bytes(self.manifest.to_json())
        shutil.rmtree(self.folder / JOURNAL, ignore_errors=True)

    def track_name(self, track: int) -> str:
        return f"{self.manifest.name}, track {track}"

    def class_name(self, track: int) -> str | None:
        """What a multi-class model takes the track for."""
        classes = self.manifest.skeleton.classes if self.manifest.skeleton else []
        return classes[track % len(classes)] if classes else None

    @property
    def picture(self) -> bytes:
        """The arena as a JPEG; empty if the recording was cut off before that was saved."""
        path = self.folder / PICTURE
        return path.read_bytes() if path.is_file() else b""


def _read_parquet(path: Path) -> pa.Table:
    # Arrow's threads may let go of a Python file's bytes after the read, which aborts a program that is exiting.
    with pa.OSFile(os.fsencode(path)) as file:
        return pq.ParquetFile(file).read()


def _read_events(folder: Path) -> list[LoggedEvent]:
    events, decoder = [], msgspec.json.Decoder(LoggedEvent)
    with suppress(FileNotFoundError):
        for line in (folder / EVENTS).read_bytes().splitlines():
            with suppress(msgspec.DecodeError):  # A crash can leave half a line.
                events.append(decoder.decode(line))
    return events


def _before(table: pa.Table, frame: int) -> pa.Table:
    return table.slice(0, int(np.searchsorted(table["frame"].to_numpy(), frame)))


def _with_dropped(tracked: pa.Table, events: list[LoggedEvent]) -> pa.Table:
    """A row for every frame. Those that were dropped have nothing but their number."""
    numbers = tracked["frame"].to_numpy()
    total = int(numbers[-1]) + 1 if len(numbers) else 0
    total += sum(event.details["count"] for event in events if event.kind == "frames_dropped" and event.frame == total)
    source = np.full(total, -1)
    source[numbers] = np.arange(len(numbers))
    is_tracked = pa.py_buffer(np.packbits(source >= 0, bitorder="little"))
    frames = tracked.take(pa.Array.from_buffers(pa.int64(), total, [is_tracked, pa.py_buffer(source)]))
    codes = (source >= 0).astype(np.int8)
    if "is_skipped" in tracked.column_names:  # Format 1 has none.
        codes[numbers] += tracked["is_skipped"].to_numpy()
        frames = frames.drop_columns("is_skipped")
    status = pa.array(["dropped", "tracked", "skipped"]).take(to_arrow(codes))
    return frames.set_column(0, "frame", to_arrow(np.arange(total))).add_column(2, "status", status)
