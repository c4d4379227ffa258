"""The append-only Arrow streams that hold a recording's tables while it runs."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..tracks import ANIMAL, BODY_COLUMNS, LIST_COLUMNS, REJECTED, Observation, join_records
from .appending import AppendFile
from .columns import LIST, gathered, to_arrow
from .manifest import JOURNAL

JOINED_BATCHES = 2000

FRAME = np.dtype(
    [
        ("frame", "i8"),
        ("time_s", "f8"),
        ("camera_frame", "i8"),
        ("camera_time_s", "f8"),
        ("grabbed_ns", "i8"),
        ("latency_ms", "f4"),
        ("animals", "i4"),
        ("origin_x_px", "f8"),
        ("origin_y_px", "f8"),
        ("is_skipped", "i1"),
    ]
)
_BODY = [(name, LIST if name in LIST_COLUMNS else pa.float32()) for name in BODY_COLUMNS]
_WHEN = [("frame", pa.int64()), ("time_s", pa.float64())]


def _fields(dtype: np.dtype) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.from_numpy_dtype(dtype[name])) for name in dtype.names or ()]


SCHEMAS = {
    "tracks": pa.schema(_WHEN + _fields(ANIMAL) + _BODY),
    "rejected": pa.schema(_WHEN + _fields(REJECTED)),
    "frames": pa.schema(_fields(FRAME)),
}
"""In the order written: a frame is listed only after everything that was found in it."""


class Journal:
    def __init__(self, folder: Path) -> None:
        self.files = {name: AppendFile(_path(folder, name)) for name in SCHEMAS}
        for name, schema in SCHEMAS.items():
            self.files[name].pending += schema.serialize().to_pybytes()

    def append(self, name: str, rows: pa.RecordBatch) -> None:
        """They are written when their file is synced."""
        if len(rows):
            self.files[name].pending += rows.serialize().to_pybytes()


def batch_of(name: str, records: np.ndarray, **more: np.ndarray) -> pa.RecordBatch:
    given = {field: records[field] for field in records.dtype.names or ()} | more
    columns = [
        to_arrow(given[field.name]) if field.name in given else pa.nulls(len(records), field.type)
        for field in SCHEMAS[name]
    ]
    return pa.RecordBatch.from_arrays(columns, schema=SCHEMAS[name])


def tracks_batch(numbers: np.ndarray, times_s: np.ndarray, observations: Sequence[Observation]) -> pa.RecordBatch:
    """The rows of the frames with these numbers and times."""
    seen = [one for one in observations if len(one.animals)]
    body = {name: np.concatenate([one.body[name] for one in seen]) for name in (seen[0].body if seen else ())}
    owner = np.repeat(np.arange(len(numbers)), [len(one.animals) for one in observations])
    animals = join_records([one.animals for one in seen], ANIMAL)
    return batch_of("tracks", animals, frame=numbers[owner], time_s=times_s[owner], **body)


def read_journal(folder: Path, name: str) -> pa.Table:
    """Every whole batch of a table. A crash can leave part of one at the end."""
    batches: list[pa.RecordBatch] = []
    chunks: dict[str, list[pa.Array]] = defaultdict(list)

    def join() -> None:
        joined = pa.concat_batches(batches)
        for column in joined.column_names:
            chunks[column].append(joined[column])
        batches.clear()

    with pa.OSFile(os.fsencode(_path(folder, name))) as file, suppress(pa.ArrowException, OSError):
        for batch in pa.ipc.open_stream(pa.BufferedInputStream(file, 1 << 20)):
            batch.validate()
            if len(batches) == JOINED_BATCHES:  # A small batch takes many times the memory of its rows.
                join()
            batches.append(batch)
    if not batches:
        return SCHEMAS[name].empty_table()
    join()
    return gathered((column, pa.chunked_array(chunks.pop(column))) for column in list(chunks))


def _path(folder: Path, name: str) -> Path:
    return folder / JOURNAL / f"{name}.arrows"
