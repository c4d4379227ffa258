"""When each sample was taken: by a file's own times, or by its frames and a rate.

A file's own times are always kept. Whenever the user's rate goes unused or stands in for something in the file, a note
says so.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import RigtrackError

SAME_RATE_SHARE = 1e-4
"""Rates that differ by less than this are one rate, rounded in two ways."""
RATE_SAMPLES = 100_000
GAP_INTERVALS = 1.5
"""A step in time of this many usual intervals or more has left a frame out."""
MAX_DRIFT_SHARE = 0.005
"""Frames are evenly timed if they stray from the clock by under this share of the duration, beyond its rounding."""


class Times(NamedTuple):
    time_s: np.ndarray
    notes: tuple[str, ...] = ()


def times_of_frames(path: Path, frames: np.ndarray, fps: float | None, stated_fps: float | None = None) -> Times:
    """The times of a file that only counts frames.

    `stated_fps` is a rate that the tracker copied from its video's header. The user's `fps` wins, because a header
    often has the rate of playback and not that of filming.
    """
    if not (stated_fps and 0 < stated_fps < math.inf):
        stated_fps = None
    rate = fps or stated_fps
    if not rate:
        raise RigtrackError(f"{path} counts frames, and has no times. Give the rate it was filmed at with --fps.")
    if stated_fps is None or math.isclose(rate, stated_fps, rel_tol=SAME_RATE_SHARE):
        return Times(frames / rate)
    note = f"It states a rate of {stated_fps:.5g} Hz. The given fps, {rate:g}, was used in its place."
    return Times(frames / rate, (note,))


def kept_times_notes(fps: float | None, own_fps: float | None) -> tuple[str, ...]:
    """What to tell the user of a file or a recording that has its own times; nothing if no rate was given."""
    if not fps:
        return ()
    own_rate = f", at {own_fps:.4g} Hz" if own_fps else ""
    return (f"It has its own times{own_rate}, and they were kept. The given fps, {fps:g}, was not used for them.",)


def usual_rate_hz(time_s: np.ndarray) -> float | None:
    """The number of samples a second, leaving out gaps."""
    steps_s = np.diff(np.unique(time_s[:RATE_SAMPLES]))
    steps_s = steps_s[np.isfinite(steps_s)]
    if not len(steps_s):
        return None
    return float(1 / steps_s[steps_s < GAP_INTERVALS * np.median(steps_s)].mean())


def is_coarse(clock: np.ndarray, frames: np.ndarray, rows_of_animals: Sequence[np.ndarray | slice]) -> bool:
    """Whether an animal's clock reads the same in different frames, as a clock in whole seconds does."""
    is_later = clock[1:] > clock[:-1]
    if np.all(is_later | (frames[1:] == frames[:-1])):  # Most tables are in order, and need no closer look.
        return False
    for rows in rows_of_animals:
        order = np.argsort(frames[rows], kind="stable")
        if np.any((np.diff(clock[rows][order]) == 0) & (np.diff(frames[rows][order]) > 0)):
            return True
    return False


def times_by_coarse_clock(path: Path, clock_s: np.ndarray, frames: np.ndarray, fps: float | None) -> Times:
    """The times of a table whose clock is too coarse to tell its frames apart.

    The frames are counted at the user's rate, unless the clock contradicts that and shows another.
    """
    is_known = np.isfinite(clock_s) & np.isfinite(frames)
    numbers, first_rows = np.unique(frames[is_known], return_index=True)
    readings_s = clock_s[is_known][first_rows]
    clock_fps = _rate_of_ticks(numbers, readings_s)
    preface = "Its clock reads the same in several frames, so the frames were counted at"
    if fps and _keeps_pace(numbers, readings_s, fps):
        return Times(frames / fps, (f"{preface} the given fps, {fps:g}.",))
    if clock_fps and _keeps_pace(numbers, readings_s, clock_fps):
        note = f"{preface} the {clock_fps:.5g} Hz that the clock shows in seconds."
        if fps:
            note += f" The given fps, {fps:g}, disagrees with it, and was not used."
        return Times(frames / clock_fps, (note,))
    if fps:
        return Times(frames / fps, (f"{preface} the given fps, {fps:g}. The clock does not keep pace with that.",))
    raise RigtrackError(
        f"The clock of {path} reads the same in several frames, and is too short or too uneven to show their rate. "
        "Give the rate it was filmed at with --fps."
    )


def _rate_of_ticks(frames: np.ndarray, clock_s: np.ndarray) -> float | None:
    """The slope of a line through the frames in which the clock has just moved on."""
    steps = np.diff(frames)
    # After a gap in the frames, it is not known in which of them the clock moved.
    ticks = 1 + np.flatnonzero((np.diff(clock_s) > 0) & (steps <= np.median(steps)))
    if len(np.unique(clock_s[ticks])) < 2:
        return None
    slope = np.polyfit(clock_s[ticks] - clock_s[0], frames[ticks], 1)[0]
    return round(float(slope), 6) if slope > 0 else None


def _keeps_pace(frames: np.ndarray, clock_s: np.ndarray, fps: float) -> bool:
    """Whether frames at this rate stay within one tick of the clock, give or take a frame and a little drift."""
    ticks_s = np.diff(np.unique(clock_s))
    if not len(ticks_s):
        return True
    allowed_s = ticks_s.min() + 1 / fps + MAX_DRIFT_SHARE * np.ptp(clock_s)
    return bool(np.ptp(clock_s - frames / fps) <= allowed_s)
