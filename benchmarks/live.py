"""`rigtrack record` as a subscriber sees it: the time to the first frame, latency, and drops."""

import json
import tempfile
from pathlib import Path

import numpy as np
from common import RIGTRACK, Results, listen_to_recording, timed

if __name__ == "__main__":
    results = Results()
    help_s = np.median([timed(RIGTRACK, "--help") for _ in range(5)])
    results.add("--help", f"{help_s:.2f} s (0.5)", help_s <= 0.5)
    with tempfile.TemporaryDirectory() as folder:
        listen_to_recording(Path(folder), 640, 480, 30, 1, 0.1)  # Fills Numba's cache.
    for width, height, fps, count, seconds in (
        (1280, 720, 60, 1, 10),
        (2560, 1600, 300, 1, 30),
        (2560, 1600, 300, 100, 10),
    ):
        with tempfile.TemporaryDirectory() as folder:
            started_ns, heard = listen_to_recording(Path(folder), width, height, fps, count, seconds)
            dropped = json.loads((Path(folder) / "recording" / "recording.json").read_text())["frames_dropped"]
        name = f"{width}×{height} at {fps} Hz, {count} ants"
        recorded = [(at_ns, message) for at_ns, message in heard if message.recording]
        first_s = (next(at_ns for at_ns, message in heard if message.track) - started_ns) / 1e9
        zero_s = (recorded[0][0] - started_ns) / 1e9
        results.add(
            f"{name}, start", f"first tracks after {first_s:.2f} s, frame 0 after {zero_s:.2f} s (3)", zero_s <= 3
        )
        median, p99 = np.percentile([(at_ns - message.grabbed_ns) / 1e6 for at_ns, message in recorded], (50, 99))
        holds = median <= 1 and not dropped if count == 1 else None
        results.add(
            f"{name}, frame to subscriber", f"median {median:.2f} ms (1), p99 {p99:.2f} ms, {dropped} dropped", holds
        )
    results.exit()
