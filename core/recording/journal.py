"""The append-only Arrow streams that hold a recording's tables while it runs: their columns, and their bytes."""

import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..tracks import ANIMAL, BODY_COLUMNS, LIST_COLUMNS, REJECTED, Observation, join_records
from .columns import LIST, to_arrow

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


CHECK = pa.field("check", pa.uint64())
"""The last column of each stream. It ends each batch with a CRC-32 of the bytes before, since a power cut can leave
zeros that look like rows. Format 1 has none."""


def stream_header(name: str) -> bytes:
    return SCHEMAS[name].append(CHECK).serialize().to_pybytes()


def sealed(rows: pa.RecordBatch) -> bytes:
    """The rows as they stand in their stream, with their checksum; nothing if there are none."""
    if not len(rows):
        return b""
    message = rows.append_column(CHECK, to_arrow(np.zeros(len(rows), np.uint64))).serialize()
    return message[: -CHECK.type.byte_width].to_pybytes() + checksum_of(pa.ipc.read_message(message))


def checksum_of(message: pa.ipc.Message) -> bytes:
    """What the last bytes of a batch must be."""
    width = CHECK.type.byte_width
    return zlib.crc32(message.body[:-width], zlib.crc32(message.metadata)).to_bytes(width, "little")


def batch_of(name: str, records: np.ndarray, **more: np.ndarray) -> pa.RecordBatch:
    """Rows of the table `name` from records and further columns. A column that is not given is null."""
    given = {field: records[field] for field in records.dtype.names or ()} | more
    columns = [
        to_arrow(given[field.name]) if field.name in given else pa.nulls(len(records), field.type)
        for field in SCHEMAS[name]
    ]
    return pa.RecordBatch.from_arrays(columns, schema=SCHEMAS[name])


def tracks_batch(numbers: np.ndarray, times_s: np.ndarray, observations: Sequence[Observation]) -> pa.RecordBatch:
    """The tracks' rows for the frames with these numbers and times."""
    seen = [one for one in observations if len(one.animals)]
    body_columns = seen[0].body if seen else ()
    body = {name: np.concatenate([one.body[name] for one in seen]) for name in body_columns}
    owner = np.repeat(np.arange(len(numbers)), [len(one.animals) for one in observations])
    animals = join_records([one.animals for one in seen], ANIMAL)
    return batch_of("tracks", animals, frame=numbers[owner], time_s=times_s[owner], **body)
