"""Converting a camera's frame of 2560×1600 px, beside a plain copy of it. Give formats' names to time only those.

The frames come in turn from as much memory as a driver's buffers take, so none is in the processor's cache. The copy is
of the frame as the camera sends it or, if that is smaller, of the picture that is made from it.
"""

import itertools
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from common import Results

from rigtrack.acquisition.cameras.genicam_camera import MOST_BUFFER_BYTES
from rigtrack.acquisition.cameras.pixel_formats import Converter, PixelFormat

WIDTH = 2560
HEIGHT = 1600
MOST_COPIES = 3
TRIAL_S = 0.2
FORMATS = (
    "Mono8", "Mono16", "Mono10p", "Mono12p", "Mono14p", "Mono10Packed", "Mono12Packed", "BayerRG8", "BayerGB8",
    "BayerRG12", "BayerRG10p", "BayerRG12p", "BayerRG12Packed", "RGB8", "BGRa8", "RGB12", "RGB12p", "YUV422_8",
)  # fmt: skip


def cpu_ms(work: Callable[[np.ndarray], object], memory: np.ndarray, frame_bytes: int) -> float:
    """The mean processor time of the work on a frame. Other programs disturb that less than the time that passes."""
    starts = itertools.cycle(range(0, len(memory) - frame_bytes, frame_bytes))
    frames = 0
    began_s = time.thread_time()
    while time.thread_time() - began_s < TRIAL_S:
        start = next(starts)
        work(memory[start : start + frame_bytes])
        frames += 1
    return 1000 * (time.thread_time() - began_s) / frames


def main() -> None:
    results = Results()
    memory = np.frombuffer(np.random.default_rng(0).bytes(MOST_BUFFER_BYTES), np.uint8)
    for name in sys.argv[1:] or FORMATS:
        began_s = time.process_time()
        converter = Converter(PixelFormat.named(name), WIDTH, HEIGHT)
        ready_s = time.process_time() - began_s
        picture_bytes = sum(plane.nbytes for plane in converter.convert(memory).planes)
        copy = np.ones(max(converter.frame_bytes, picture_bytes), np.uint8)
        convert_ms = cpu_ms(converter.convert, memory, converter.frame_bytes)
        copy_ms = cpu_ms(partial(np.copyto, copy), memory, len(copy))
        copies = convert_ms / copy_ms
        figure = f"{convert_ms:.2f} ms, or {copies:.1f} copies of {copy_ms:.2f} ms ({MOST_COPIES})"
        results.add(name, f"{figure}; ready in {ready_s:.2f} s", copies <= MOST_COPIES)
    results.exit()


if __name__ == "__main__":
    main()
