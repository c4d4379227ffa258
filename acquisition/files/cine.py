"""What FFmpeg leaves out of a Phantom .cine: the sensor's bit depth, and when each frame was taken.

The rate in the header is the camera's. A file that was saved with every n-th frame still has it.
"""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import RigtrackError

_HEADER = struct.Struct("<20xI4xII")
"""The number of frames, and where the setup and the table of frames begin."""
_SETUP = struct.Struct("<142xH624xI124xI")
"""Its own length, the rate, and the bit depth."""
_BLOCK = struct.Struct("<IH2x")
_TIMES = 1002


class Cine(NamedTuple):
    times_s: list[float]
    """From the first frame."""
    fps: float
    bits: int


def read_cine(path: Path) -> Cine:
    try:
        with path.open("rb") as file:
            frames, setup_at, table_at = _HEADER.unpack(file.read(_HEADER.size))
            if not setup_at < table_at <= path.stat().st_size - 8 * frames:
                raise ValueError("its header does not fit it")
            file.seek(setup_at)
            described = file.read(table_at - setup_at)
        at, rate, bits = _SETUP.unpack_from(described)
        times_s = np.arange(frames) / max(rate, 1)
        while at + _BLOCK.size <= len(described):
            size, kind = _BLOCK.unpack_from(described, at)
            if kind == _TIMES:  # In seconds, with 32 binary places.
                stamps = np.frombuffer(described, "<u8", frames, at + _BLOCK.size)
                times_s = (stamps - stamps[0]) / 2**32 if np.all(stamps[1:] > stamps[:-1]) else times_s
            at += max(size, _BLOCK.size)
    except (struct.error, ValueError, IndexError) as error:
        raise RigtrackError(f"{path} is a damaged cine: {error}. Save it afresh from the camera's program.") from None
    return Cine(
        times_s.tolist(),
        (frames - 1) / float(times_s[-1]) if frames > 1 else float(rate),
        bits if 8 < bits <= 16 else 16,
    )
