"""The whole tracking step, linking included, beside the plain OpenCV pipeline on the same noisy frames."""

import time
from collections.abc import Callable
from itertools import islice

import cv2
import numpy as np
from common import Results

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.core.config.cameras import SimulatedSettings
from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.image import Image
from rigtrack.online.threshold.tracker import ThresholdTracker

SETTLE_S, BLOCKS, BLOCK_FRAMES = 5, 8, 150
CASES = [  # Width, height, rate, ants, whether the tracker is told their number, and the speed-up to reach.
    (1280, 720, 60, 1, True, 2),
    (1280, 720, 60, 1, False, 2),
    (2560, 1600, 300, 1, True, 4),
    (2560, 1600, 300, 1, False, 4),
    (1280, 720, 60, 100, True, 1),
    (1280, 720, 60, 100, False, 1),
    (2560, 1600, 300, 100, True, 1),
    (2560, 1600, 300, 100, False, 1),
    (1280, 720, 60, 300, True, None),
]


def plain_opencv(frame: np.ndarray, background: np.ndarray) -> list[tuple[float, float]]:
    mask = cv2.threshold(cv2.absdiff(frame, background), 40, 255, cv2.THRESH_BINARY)[1]
    moments = map(cv2.moments, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return [(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments if m["m00"]]


def compare(width: int, height: int, fps: int, ants: int, is_counted: bool) -> tuple[float, float, float, float]:
    """Median microseconds for the tracker and for OpenCV, the median error in pixels, and the share found."""
    settings = SimulatedSettings(width=width, height=height, fps=fps, seed=7)
    ours, theirs = (SimulatedCamera(settings, count=ants, paced=False) for _ in range(2))
    empty = SimulatedCamera(settings.model_copy(update={"ants": 0, "noise": 0}), paced=False)
    background = next(empty.frames()).image.planes[0]
    tracking = TrackingSettings(animal="ant", count=ants if is_counted else None)
    tracker, slot = ThresholdTracker(ours.info.format, tracking, ours.info.arenas), np.empty_like(background)
    image, our_frames, their_frames = Image.of_grey(slot), ours.frames(), theirs.frames()
    errors = []

    def run(frames: object, count: int, work: Callable[[float], object]) -> list[float]:
        times_us = []
        for frame in islice(frames, count):
            np.copyto(slot, frame.image.planes[0])  # As the ring delivers it.
            start = time.perf_counter_ns()
            work(frame.time_s)
            times_us.append((time.perf_counter_ns() - start) / 1e3)
        return times_us

    run(our_frames, SETTLE_S * fps, lambda time_s: tracker.step(image, time_s))
    run(their_frames, SETTLE_S * fps, lambda _: None)
    our_us, their_us, threads = [], {}, cv2.getNumThreads()
    for block in range(BLOCKS):  # Taking turns, so that both meet the same moods of the machine.
        our_us += run(our_frames, BLOCK_FRAMES - 1, lambda time_s: tracker.step(image, time_s))
        frame = next(our_frames)
        found = tracker.step(frame.image, frame.time_s).animals
        errors += np.hypot(ours.truth_px[:, :1] - found["x_px"], ours.truth_px[:, 1:2] - found["y_px"]).min(1).tolist()
        cv2.setNumThreads(threads if block % 2 else 1)
        their_us.setdefault(block % 2, []).extend(
            run(their_frames, BLOCK_FRAMES, lambda _: plain_opencv(slot, background))
        )
    cv2.setNumThreads(threads)
    near_px = 1 / ours.info.mm_per_px
    return (
        np.median(our_us),
        min(map(np.median, their_us.values())),
        np.median(errors),
        np.mean(np.less(errors, near_px)),
    )


if __name__ == "__main__":
    results = Results()
    for *case, target in CASES:
        ours_us, theirs_us, error_px, share = compare(*case)
        results.add(
            "{}×{} at {} Hz, {} ants, {}".format(*case[:4], "counted" if case[4] else "no count"),
            f"{ours_us:.0f} µs, OpenCV {theirs_us:.0f} µs, {theirs_us / ours_us:.2f}× ({target or 'no target'}); "
            f"{error_px:.2f} px off, {share:.1%} within 1 mm",
            target and theirs_us / ours_us >= target,
        )
    results.exit()
