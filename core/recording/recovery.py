"""From a journal's streams to tables in which every frame is accounted for: tracked, skipped, dropped or lost.

A frame is lost if the rig tracked it, or may have, but its rows cannot be read. The streams are damaged apart, so the
positions of a frame whose row in `frames` is gone are still kept.
"""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..tracks import REASON_NAMES
from .columns import to_arrow
from .events import LoggedEvent
from .journal import SCHEMAS
from .manifest import COPY_MARKER, DAMAGED, STREAMS, Manifest
from .streams import Stream, read_stream

UNEVEN_END_S = 2.0
"""The streams are written one after another. A crash or a running rig leaves their ends no further apart than this."""
MAX_UNLISTED_FRAMES = 100_000_000
"""An event that claims more frames than this after the journal's last is taken to be damaged."""
MAX_NAMED_STRETCHES = 5
STILL_PLATE_PX = 0.5
"""A plate that has moved less than this, which is about the noise of a position, stood still."""


class Status(IntEnum):
    """In `frames.parquet` these are written by name, in lower case."""

    DROPPED = 0
    TRACKED = 1
    SKIPPED = 2
    LOST = 3


class Tables(NamedTuple):
    tracks: pa.Table
    frames: pa.Table
    rejected: pa.Table


def recover_tables(folder: Path, manifest: Manifest, events: list[LoggedEvent]) -> Tables:
    """Read the journal. The manifest gets the ending, the counts of frames, and what was lost."""
    streams = _read_streams(folder)
    tracks = streams["tracks"].table
    listed = _with_unlisted_frames(streams["frames"].table, tracks)
    end = next((event for event in events if event.kind == "end"), None)
    status = _status_of_frames(listed, streams["frames"], tracks, events)
    if end is None:
        is_growing = (folder / COPY_MARKER).exists()
        status = status[: _even_end(status, listed, streams["frames"].table, is_growing)]

    is_seen = (status == Status.TRACKED) | (status == Status.SKIPPED)
    frames = _row_for_every_frame(_rows_within(listed, is_seen), status)
    kept_tracks = _rows_within(tracks, is_seen)
    rejected = _rows_within(streams["rejected"].table, is_seen)

    manifest.ending = end.details["ending"] if end else "cut_off"
    manifest.error = end.details.get("error") if end else None
    manifest.frames_seen = int(np.count_nonzero(is_seen))
    manifest.frames_dropped = int(np.count_nonzero(status == Status.DROPPED))
    manifest.frames_skipped = int(np.count_nonzero(status == Status.SKIPPED))
    manifest.frames_lost = int(np.count_nonzero(status == Status.LOST))
    has_unread_bytes = any(stream.damage_after for stream in streams.values())
    manifest.is_journal_kept = has_unread_bytes or manifest.frames_lost > 0 or len(kept_tracks) < len(tracks)
    _note_losses(manifest, streams, status, frames, events)
    return Tables(kept_tracks, frames, _with_reason_names(rejected))


def _read_streams(folder: Path) -> dict[str, Stream]:
    """Their sizes are taken first, so that a running recording's streams are all read up to the same moment."""
    paths = {name: folder / STREAMS[name] for name in reversed(STREAMS)}
    sizes = {name: path.stat().st_size for name, path in paths.items() if path.exists()}
    if not sizes:
        raise FileNotFoundError("it has no journal")
    streams = {name: Stream(SCHEMAS[name].empty_table(), damage_after=[-1]) for name in STREAMS}
    return streams | {name: read_stream(paths[name], name, size) for name, size in sizes.items()}


def _with_unlisted_frames(frames: pa.Table, tracks: pa.Table) -> pa.Table:
    """Add a row for each frame that only the tracks tell of, with what they tell: its number, time and animals."""
    numbers = tracks["frame"].to_numpy()
    first_rows = np.flatnonzero(np.diff(numbers, prepend=-1))
    is_unlisted = ~np.isin(numbers[first_rows], frames["frame"].to_numpy())
    if not is_unlisted.any():
        return frames
    count = int(np.count_nonzero(is_unlisted))
    known = {
        "frame": numbers[first_rows[is_unlisted]],
        "time_s": tracks["time_s"].to_numpy()[first_rows[is_unlisted]],
        "animals": np.diff(first_rows, append=len(numbers))[is_unlisted].astype(np.int32),
        "is_skipped": np.zeros(count, np.int8),
    }
    columns = [
        to_arrow(known[field.name]) if field.name in known else pa.nulls(count, field.type) for field in frames.schema
    ]
    joined = pa.concat_tables([frames, pa.Table.from_arrays(columns, schema=frames.schema)])
    return joined.take(to_arrow(np.argsort(joined["frame"].to_numpy())))


def _status_of_frames(listed: pa.Table, frames: Stream, tracks: pa.Table, events: list[LoggedEvent]) -> np.ndarray:
    numbers = listed["frame"].to_numpy()
    status = np.full(_count_frames(numbers, events), Status.DROPPED, np.int8)

    # A number that is left out between two sound rows was dropped. Where rows are missing, only an event can say so.
    read_numbers = np.concatenate([[-1], frames.table["frame"].to_numpy(), [len(status)]])
    for before in (*frames.damage_after, read_numbers[-2]):
        after = read_numbers[np.searchsorted(read_numbers, before, side="right")]
        status[before + 1 : after] = Status.LOST
    for event in events:
        if event.kind in ("frames_dropped", "frames_lost"):
            told = Status.DROPPED if event.kind == "frames_dropped" else Status.LOST
            status[event.frame : event.frame + event.details["count"]] = told

    placed = frames.table["frame"].to_numpy() if _follows_moving_plate(frames.table) else numbers
    status[placed] = Status.TRACKED
    if "is_skipped" in listed.column_names:  # Format 1 has none.
        status[numbers[listed["is_skipped"].to_numpy() > 0]] = Status.SKIPPED
    animals_read = np.bincount(tracks["frame"].to_numpy(), minlength=len(status))
    status[numbers[animals_read[numbers] != listed["animals"].to_numpy()]] = Status.LOST
    return status


def _follows_moving_plate(frames: pa.Table) -> bool:
    """A position then means nothing without its frame's row, which says where on the plate the picture lay."""
    origins_px = [frames[name].to_numpy() for name in frames.column_names if name.startswith("origin_")]
    return any(np.any(np.abs(along_axis) > STILL_PLATE_PX) for along_axis in origins_px)


def _count_frames(numbers: np.ndarray, events: list[LoggedEvent]) -> int:
    """Up to the last that has a row, with any that were dropped right after it, or to the end that was logged."""
    listed_count = int(numbers[-1]) + 1 if len(numbers) else 0
    counts = [listed_count]
    for event in events:
        if event.kind == "end" and event.frame > 0:
            counts.append(event.frame + 1)
        elif event.kind == "frames_dropped" and event.frame == listed_count:
            counts.append(event.frame + event.details["count"])
    return max(count for count in counts if count <= listed_count + MAX_UNLISTED_FRAMES)


def _even_end(status: np.ndarray, listed: pa.Table, frames: pa.Table, is_growing: bool) -> int:
    """Where an unfinished recording ends. Frames after the last that both streams have are unwritten, not lost."""
    numbers = frames["frame"].to_numpy()
    whole = numbers[status[numbers] != Status.LOST]
    last_whole = int(whole[-1]) if len(whole) else -1
    lost = np.flatnonzero(status[last_whole + 1 :] == Status.LOST)
    if not len(lost):
        return len(status)
    first_lost = last_whole + 1 + int(lost[0])
    later_s = listed["time_s"].to_numpy()[listed["frame"].to_numpy() >= first_lost]
    is_uneven_only = is_growing or not len(later_s) or later_s[-1] - later_s[0] <= UNEVEN_END_S
    return first_lost if is_uneven_only else len(status)


def _rows_within(table: pa.Table, is_chosen_frame: np.ndarray) -> pa.Table:
    """The rows of the chosen frames. An undamaged table is only cut short, which copies nothing."""
    numbers = table["frame"].to_numpy()
    count = int(np.searchsorted(numbers, len(is_chosen_frame)))
    is_kept = is_chosen_frame[numbers[:count]]
    table = table.slice(0, count)
    return table if is_kept.all() else table.take(to_arrow(np.flatnonzero(is_kept)))


def _row_for_every_frame(seen: pa.Table, status: np.ndarray) -> pa.Table:
    """A frame that was dropped or lost has nothing but its number and its status."""
    frames = seen.select([name for name in seen.column_names if name != "is_skipped"])
    if len(seen) < len(status):
        source = np.full(len(status), -1)
        source[seen["frame"].to_numpy()] = np.arange(len(seen))
        has_row = pa.py_buffer(np.packbits(source >= 0, bitorder="little"))
        frames = frames.take(pa.Array.from_buffers(pa.int64(), len(status), [has_row, pa.py_buffer(source)]))
    names = pa.array([member.name.lower() for member in Status]).take(to_arrow(status))
    return frames.set_column(0, "frame", to_arrow(np.arange(len(status)))).add_column(2, "status", names)


def _with_reason_names(rejected: pa.Table) -> pa.Table:
    names = pa.array([REASON_NAMES.get(code, "") for code in range(max(REASON_NAMES) + 1)])
    return rejected.drop_columns("reason").append_column("reason", names.take(rejected["reason"]))


def _note_losses(
    manifest: Manifest, streams: dict[str, Stream], status: np.ndarray, frames: pa.Table, events: list[LoggedEvent]
) -> None:
    faults = [event.details["error"] for event in events if event.kind == "frames_lost"]
    if faults:
        manifest.note_loss(f"A fault kept frames from being written: {faults[0]}.")
    effects = []
    if manifest.frames_lost > len(faults):
        effects.append(f"there are no positions {_lost_stretches(status, frames)}")
    if manifest.ending == "cut_off" and _has_unread_end(streams, frames):
        effects.append("its end could not be read")
    if effects or any(map(_has_inner_damage, streams.values())):
        manifest.note_loss(
            f"Its journal is damaged: {', and '.join(effects) or 'every position could be read all the same'}. "
            f"Finishing the recording keeps the journal in {DAMAGED}/. Check the disk."
        )


def _has_inner_damage(stream: Stream) -> bool:
    if not (stream.damage_after and len(stream.table)):
        return False
    return stream.damage_after[0] < stream.table["frame"][-1].as_py()


def _has_unread_end(streams: dict[str, Stream], frames: pa.Table) -> bool:
    """Whether more is unreadable at the journal's end than the half-written batch that any crash can leave."""
    listed = streams["frames"]
    if not len(listed.table):
        return bool(listed.damage_after)
    expected_end_s = listed.table["time_s"][-1].as_py() * (1 + listed.unread_end_ratio)
    return expected_end_s - np.nanmax(frames["time_s"].to_numpy(), initial=0.0) > UNEVEN_END_S


def _lost_stretches(status: np.ndarray, frames: pa.Table) -> str:
    """Each by the times of the nearest frames that are known."""
    time_s = frames["time_s"].to_numpy()
    known = np.flatnonzero(np.isfinite(time_s))
    places = np.unique(np.searchsorted(known, np.flatnonzero(status == Status.LOST)))
    stretches = []
    for place in places[:MAX_NAMED_STRETCHES]:
        start = f"{time_s[known[place - 1]]:.2f} s" if place else "the start"
        end = f"{time_s[known[place]]:.2f} s" if place < len(known) else "the end"
        stretches.append(f"between {start} and {end}")
    if len(places) > MAX_NAMED_STRETCHES:
        stretches.append(f"in {len(places) - MAX_NAMED_STRETCHES:,} more stretches")
    return ", or ".join(stretches)
