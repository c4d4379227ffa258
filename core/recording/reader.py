"""Reading a recording, from its Parquet files if it was finished and from its journal if not."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import RigtrackError
from ..files import replacing
from ..tracks import REASON_NAMES
from ..video.index import stored_kinds
from .columns import completed, gathered, rows_with, to_arrow
from .edits import Edit
from .journal import SCHEMAS, read_journal
from .manifest import EVENTS, MANIFEST, PICTURE, Ending, Manifest, now_utc, read_manifest

TABLES = "tracks", "frames", "rejected"


_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_DETAILS = {
    "frames_dropped": msgspec.defstruct("Dropped", [("count", _Count)]),
    "track_withdrawn": msgspec.defstruct("Withdrawn", [("track", _Count)]),
    "end": msgspec.defstruct("End", [("ending", Ending)]),
}
"""What opening a recording relies on."""


class LoggedEvent(msgspec.Struct):
    frame: Annotated[int, msgspec.Meta(ge=0, lt=2**40)]
    time_s: float
    kind: str
    details: dict[str, Any]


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
    unread_s: float = 0.0
    """How far one stream of its journal goes on beyond the last whole frame."""

    @classmethod
    def read(cls, folder: Path) -> Recording:
        """As it is stored, and so as it was streamed if it is not finished. It is safe while the recording runs."""
        manifest = read_manifest(folder)
        try:
            if manifest.ended_utc:
                return cls._from_tables(folder, manifest)
            try:
                return cls._from_journal(folder, manifest)
            except FileNotFoundError:  # It may have been finished just now.
                return cls._from_tables(folder, read_manifest(folder))
        except (OSError, pa.ArrowException) as error:
            raise RigtrackError(
                f"A file of {folder} is missing or damaged: {error}. Copy the whole folder afresh."
            ) from None

    @classmethod
    def _from_tables(cls, folder: Path, manifest: Manifest) -> Recording:
        tracks, frames, rejected = (_read_parquet(folder / f"{name}.parquet") for name in TABLES)
        frames = frames if "video" in frames.column_names else _with_video(frames, folder)
        return cls(folder, manifest, completed(tracks, SCHEMAS["tracks"]), frames, rejected, _read_events(folder))

    @classmethod
    def _from_journal(cls, folder: Path, manifest: Manifest) -> Recording:
        # A running recording writes these in the opposite order.
        events = _read_events(folder)
        frames, tracks, rejected = (read_journal(folder, name) for name in ("frames", "tracks", "rejected"))
        streamed_s = _last_time_s(frames, tracks)
        whole = np.searchsorted(np.cumsum(frames["animals"].to_numpy()), len(tracks), "right")
        frames = _with_video(_with_dropped(frames.slice(0, int(whole)), events), folder)
        tracks, rejected = _before(tracks, len(frames)), _before(rejected, len(frames))
        end = next((event.details for event in events if event.kind == "end"), {})
        manifest.ending, manifest.error = end.get("ending", "cut_off"), end.get("error")
        manifest.frames_dropped = frames["time_s"].null_count
        manifest.frames_skipped = int(np.count_nonzero(rows_with(frames["status"], "skipped")))
        manifest.frames_seen = len(frames) - manifest.frames_dropped
        reasons = pa.array([REASON_NAMES.get(code, "") for code in range(max(REASON_NAMES) + 1)]).take(
            rejected["reason"]
        )
        rejected = rejected.drop_columns("reason").append_column("reason", reasons)
        unread_s = streamed_s - _last_time_s(frames)
        return cls(folder, manifest, completed(tracks, SCHEMAS["tracks"]), frames, rejected, events, unread_s=unread_s)

    def write_tables(self) -> None:
        """Once the manifest says that they are there, the Parquet files are the record and the journal may go."""
        for name in TABLES:
            with replacing(self.folder / f"{name}.parquet") as draft, draft.open("wb") as file:
                pq.write_table(getattr(self, name), file, compression="zstd")
        self.manifest.ended_utc = now_utc()
        with replacing(self.folder / MANIFEST) as draft:
            draft.write_bytes(self.manifest.to_json())

    def last_details(self, *kinds: str) -> dict[str, Any]:
        """Of the latest event of these kinds; empty if there is none."""
        return next((event.details for event in reversed(self.events) if event.kind in kinds), {})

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
        table = pq.ParquetFile(file)
        return gathered((name, table.read([name])[name]) for name in table.schema_arrow.names)


def _read_events(folder: Path) -> list[LoggedEvent]:
    events, decoder = [], msgspec.json.Decoder(LoggedEvent)
    with suppress(FileNotFoundError):
        for line in (folder / EVENTS).read_bytes().splitlines():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # A crash can leave half a line.
                event = decoder.decode(line)
                msgspec.convert(event.details, _DETAILS.get(event.kind, Any))
                events.append(event)
    return events


def _last_time_s(*tables: pa.Table) -> float:
    return max(pc.max(table["time_s"]).as_py() or 0.0 for table in tables)  # pyright: ignore[reportAttributeAccessIssue]


def _before(table: pa.Table, frame: int) -> pa.Table:
    return table.slice(0, int(np.searchsorted(table["frame"].to_numpy(), frame)))


def _with_video(frames: pa.Table, folder: Path) -> pa.Table:
    kinds = pa.array(["none", "patches", "whole"]).take(to_arrow(stored_kinds(folder, len(frames))))
    return frames.append_column("video", kinds)


def _with_dropped(tracked: pa.Table, events: list[LoggedEvent]) -> pa.Table:
    """A row for every frame. Those that were dropped have nothing but their number."""
    numbers = tracked["frame"].to_numpy()
    total = int(numbers[-1]) + 1 if len(numbers) else 0
    total += sum(event.details["count"] for event in events if event.kind == "frames_dropped" and event.frame == total)
    source = np.full(total, -1)
    source[numbers] = np.arange(len(numbers))
    is_tracked = pa.py_buffer(np.packbits(source >= 0, bitorder="little"))
    rows = pa.Array.from_buffers(pa.int64(), total, [is_tracked, pa.py_buffer(source)])
    frames = tracked if total == len(numbers) else tracked.take(rows)
    codes = (source >= 0).astype(np.int8)
    if "is_skipped" in tracked.column_names:  # Format 1 has none.
        codes[numbers] += tracked["is_skipped"].to_numpy()
        frames = frames.drop_columns("is_skipped")
    status = pa.array(["dropped", "tracked", "skipped"]).take(to_arrow(codes))
    return frames.set_column(0, "frame", to_arrow(np.arange(total))).add_column(2, "status", status)
