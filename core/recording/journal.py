"""The append-only Arrow streams that hold a recording's tables while it runs."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..tracks import ANIMAL, BODY_COLUMNS, LIST_COLUMNS, REJECTED
from .columns import LIST, to_arrow
from .manifest import JOURNAL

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
        (folder / JOURNAL).mkdir()
        self._files = {name: _path(folder, name).open("xb") for name in SCHEMAS}
        self._streams = {name: pa.ipc.new_stream(self._files[name], schema) for name, schema in SCHEMAS.items()}

    def append(self, name: str, records: np.ndarray, **more: np.ndarray) -> None:
        """Add rows, and return once they are on the disk."""
        if len(records):
            given = {field: records[field] for field in records.dtype.names or ()} | more
            columns = [
                to_arrow(given[field.name]) if field.name in given else pa.nulls(len(records), field.type)
                for field in SCHEMAS[name]
            ]
            self._streams[name].write_batch(pa.RecordBatch.from_arrays(columns, schema=SCHEMAS[name]))
            self._files[name].flush()
            os.fsync(self._files[name].fileno())

    def close(self) -> None:
        for name in SCHEMAS:
            for part in (self._streams[name], self._files[name]):
                with suppress(OSError):  # Every row was flushed as it came, or its failure already raised.
                    part.close()


def read_journal(folder: Path, name: str) -> pa.Table:
    """Every whole batch of a table. A crash can leave part of one at the end."""
    batches = []
    content = pa.py_buffer(_path(folder, name).read_bytes())
    with suppress(pa.ArrowException, OSError):
        for batch in pa.ipc.open_stream(content):
            batch.validate()
            batches.append(batch)
    return pa.Table.from_batches(batches, None if batches else SCHEMAS[name]).combine_chunks()


def _path(folder: Path, name: str) -> Path:
    return folder / JOURNAL / f"{name}.arrows"
