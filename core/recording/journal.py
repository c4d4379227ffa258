"""The append-only Arrow streams that hold a recording's tables while it runs."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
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
_SINCE_FORMAT_2 = {*BODY_COLUMNS, "origin_x_px", "origin_y_px", "is_skipped"}
_WHEN = [("frame", pa.int64()), ("time_s", pa.float64())]


def _fields(dtype: np.dtype) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.from_numpy_dtype(dtype[name])) for name in dtype.names or ()]


SCHEMAS = {
    "tracks": pa.schema(_WHEN + _fields(ANIMAL) + _BODY),
    "rejected": pa.schema(_WHEN + _fields(REJECTED)),
    "frames": pa.schema(_fields(FRAME)),
}
"""In the order written: a frame is listed only after everything that was found in it."""


CHECK = pa.field("check", pa.uint64())
"""The last column of each stream. It ends each batch with a CRC-32 of the bytes before, since a power cut can leave
zeros that look like rows. Format 1 has none."""


class Journal:
    def __init__(self, folder: Path) -> None:
        self.files = {name: AppendFile(_path(folder, name)) for name in SCHEMAS}
        for name, schema in SCHEMAS.items():
            self.files[name].pending += schema.append(CHECK).serialize().to_pybytes()

    def append(self, name: str, rows: pa.RecordBatch) -> None:
        """They are written when their file is synced."""
        if len(rows):
            self.files[name].pending += sealed(rows)


def sealed(rows: pa.RecordBatch) -> bytes:
    """As it is in its stream."""
    message = rows.append_column(CHECK, to_arrow(np.zeros(len(rows), np.uint64))).serialize()
    return message[:-8].to_pybytes() + _check_of(pa.ipc.read_message(message))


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
    """A table, up to its first batch that is not whole."""
    batches: list[pa.RecordBatch] = []
    chunks: dict[str, list[pa.Array]] = defaultdict(list)

    def join() -> None:
        joined = pa.concat_batches(batches)
        for column in (one for one in joined.column_names if one != CHECK.name):
            chunks[column].append(joined[column])
        batches.clear()

    with (
        pa.OSFile(os.fsencode(_path(folder, name))) as file,
        suppress(pa.ArrowException, OSError, ValueError, EOFError),
    ):
        for batch in _sound_batches(pa.BufferedInputStream(file, 1 << 20), SCHEMAS[name]):
            if len(batches) == JOINED_BATCHES:  # A small batch takes many times the memory of its rows.
                join()
            batches.append(batch)
    if not batches:
        return SCHEMAS[name].empty_table()
    join()
    return gathered((column, pa.chunked_array(chunks.pop(column))) for column in list(chunks))


def _sound_batches(file: pa.NativeFile, known: pa.Schema) -> Iterator[pa.RecordBatch]:
    schema = pa.ipc.read_schema(pa.ipc.read_message(file))
    is_checked = schema == known.append(CHECK)
    if is_checked or schema == pa.schema(field for field in known if field.name not in _SINCE_FORMAT_2):
        for message in pa.ipc.MessageReader.open_stream(file):
            if is_checked and not (message.body and message.body[-8:].to_pybytes() == _check_of(message)):
                return
            (batch := pa.ipc.read_record_batch(message, schema)).validate()
            yield batch


def _check_of(message: pa.ipc.Message) -> bytes:
    return zlib.crc32(message.body[:-8], zlib.crc32(message.metadata)).to_bytes(8, "little")


def _path(folder: Path, name: str) -> Path:
    return folder / JOURNAL / f"{name}.arrows"
