"""Smoothing a walk and cutting it into runs and waits, one sample at a time.

The same kernels serve a whole trajectory (`smooth`, `cut`) and a live one (`follow`), so the two cannot disagree.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.config.run_tumble import RunTumbleSettings
from ..core.jit import Record, Records, kernel, lean_kernel, long_kernel

MIN_LIVE_EVENTS = 5
"""A running estimate is NaN until it rests on this many runs, turns or waits."""
MAX_KAPPA = 1000.0


class Rules(NamedTuple):
    """The settings as kernels take them."""

    step_s: float
    smoothing_steps: int
    speed_steps: int
    speed_mm_s: float
    cos_turn: float
    min_run_steps: int
    min_run_mm: float
    run_fit_min_s: float
    wait_fit_min_s: float
    wait_fit_max_s: float

    @classmethod
    def of(cls, settings: RunTumbleSettings) -> "Rules":
        s = settings
        counts = s.steps(s.smoothing_s), s.steps(s.speed_window_s) | 1
        limits = s.speed_threshold_mm_s, math.cos(math.radians(s.turn_threshold_deg)), s.steps(s.min_run_s)
        return cls(s.step_s, *counts, *limits, s.min_run_mm, s.run_fit_min_s, s.wait_fit_min_s, s.wait_fit_max_s)


WALKER = np.dtype(
    # The smoother: how far it has got along the path, and the sums over the current step and over the window.
    [(name, "f8") for name in ("origin_s", "at_s", "at_x", "at_y", "part_x", "part_y", "window_x", "window_y")]
    # The newest smoothed point, and the point and speed at the step being judged, which is half a window behind.
    + [(name, "f8") for name in ("new_x", "new_y", "x", "y", "speed")]
    # The open run's start, the last run's end, and the last vertex and chord.
    + [(name, "f8") for name in ("run_x", "run_y", "end_x", "end_y", "vertex_x", "vertex_y", "chord_x", "chord_y")]
    + [(name, "i8") for name in ("cells", "points", "judged", "run_steps", "runs_in_segment", "first", "last")]
    # Of the run that ended last: the wait before it, and the turn before the run before it.
    + [("wait_s", "f8"), ("turn_rad", "f8")]
)
TALLY = np.dtype(
    [(name, "f8") for name in ("runs", "fitted_runs", "run_sum", "turns", "cos_sum", "waits", "log_wait_sum")]
    + [(name, "f8") for name in ("run_time_s", "turn_kappa", "wait_exponent")]
)


def new_memory(walkers: int, rules: Rules) -> np.ndarray:
    """For each walker the positions in its smoothing window, and then the steps in its speed window."""
    return np.zeros((walkers, rules.smoothing_steps + rules.speed_steps, 3))


@long_kernel
def smooth(
    time_s: np.ndarray, xy: np.ndarray, bounds: np.ndarray, memory: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Moving averages, at even steps, of the straight lines through each segment's samples.

    Segment `i` is rows `bounds[i]` to `bounds[i + 1]`, in the arguments and in the times, points and bounds returned.
    """
    most = int(np.sum(time_s[bounds[1:] - 1] - time_s[bounds[:-1]]) / rules.step_s) + len(bounds)
    times, points, ends, count = np.empty(most), np.empty((most, 2)), np.zeros(len(bounds), np.int64), 0
    walker = np.zeros(1, WALKER)[0]
    for segment in range(len(bounds) - 1):
        _begin(walker, float(time_s[bounds[segment]]), xy[bounds[segment], 0], xy[bounds[segment], 1])
        for row in range(bounds[segment] + 1, bounds[segment + 1]):
            while _next_point(walker, memory, time_s[row], xy[row, 0], xy[row, 1], rules):
                times[count] = walker["origin_s"] + (walker["cells"] - rules.smoothing_steps / 2) * rules.step_s
                points[count, 0], points[count, 1] = walker["new_x"], walker["new_y"]
                count += 1
        ends[segment + 1] = count
    return times[:count], points[:count], ends


@long_kernel
def cut(
    xy: np.ndarray, bounds: np.ndarray, memory: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The averaged speed of the step from each smoothed point, each run's first and last point, and the turn and the
    wait that follow each run. Where a segment ends instead, these are NaN."""
    speed, runs, count = np.full(len(xy), np.nan), np.empty((len(xy) // rules.min_run_steps + 1, 2), np.int64), 0
    turns, waits, walker = np.full(len(runs), np.nan), np.full(len(runs), np.nan), np.zeros(1, WALKER)[0]
    lag = rules.speed_steps // 2
    for segment in range(len(bounds) - 1):
        first, last = bounds[segment], bounds[segment + 1] - 1
        _begin(walker, 0.0, 0.0, 0.0)
        for row in range(first, last + lag + 2 if last > first else first):
            if row <= last + lag:  # The last step is repeated to fill the speed window.
                beyond, near = max(row - last, 0), min(row, last)
                x = xy[near, 0] + beyond * (xy[last, 0] - xy[last - 1, 0])
                y = xy[near, 1] + beyond * (xy[last, 1] - xy[last - 1, 1])
                has_ended = _take_point(walker, memory, x, y, rules)
                if walker["judged"]:
                    speed[first + walker["judged"] - 1] = walker["speed"]
            else:
                has_ended = _end_run(walker, rules)
            if has_ended:
                runs[count, 0], runs[count, 1] = first + walker["first"], first + walker["last"]
                if walker["runs_in_segment"] > 1:
                    waits[count - 1] = walker["wait_s"]
                if walker["runs_in_segment"] > 2:
                    turns[count - 2] = walker["turn_rad"]
                count += 1
        if walker["runs_in_segment"] > 1:
            turns[count - 2] = _turn_at(walker, walker["end_x"], walker["end_y"])
    return speed, runs[:count], turns[:count], waits[:count]


@kernel
def follow(
    walkers: Records,
    tallies: Records,
    memory: np.ndarray,
    animals: Records,
    time_s: float,
    mm_per_px: float,
    longest_interval_s: float,
    breaking_flags: int,
    rules: Rules,
) -> np.ndarray:
    """Take one frame's animals, whose tracks index the first three arguments.

    Returns rows of the speed, the number of runs, the run time, the turn concentration and the wait exponent.
    """
    rows = np.empty((5, len(animals)))
    for index in range(len(animals)):
        track, x, y = animals[index]["track"], animals[index]["x_px"] * mm_per_px, animals[index]["y_px"] * mm_per_px
        walker, tally = walkers[track], tallies[track]
        if not time_s - walker["at_s"] <= longest_interval_s or animals[index]["flags"] & breaking_flags:
            _begin(walker, time_s, x, y)
        while _next_point(walker, memory[track], time_s, x, y, rules):
            if _take_point(walker, memory[track], walker["new_x"], walker["new_y"], rules):
                _count_run(tally, walker, rules)
        rows[0, index], rows[1, index] = walker["speed"] if walker["judged"] else np.nan, tally["runs"]
        rows[2, index] = tally["run_time_s"] if tally["fitted_runs"] >= MIN_LIVE_EVENTS else np.nan
        rows[3, index] = tally["turn_kappa"] if tally["turns"] >= MIN_LIVE_EVENTS else np.nan
        rows[4, index] = tally["wait_exponent"] if tally["waits"] >= MIN_LIVE_EVENTS else np.nan
    return rows


@lean_kernel
def kappa_of(mean_cos: float) -> float:
    """The maximum-likelihood concentration of a von Mises distribution about 0, from the mean cosine."""
    low, high = 0.0, MAX_KAPPA
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if mean_cos_of(middle) < mean_cos else (low, middle)
    return low


@lean_kernel
def mean_cos_of(kappa: float) -> float:
    """I₁(κ) / I₀(κ), by its continued fraction."""
    ratio = 0.0
    for order in range(12 + int(6 * math.sqrt(kappa)), 0, -1):
        ratio = kappa / (2 * order + kappa * ratio)
    return ratio


@lean_kernel
def exponent_of(mean_log: float, log_range: float) -> float:
    """The maximum-likelihood exponent of a bounded power law, from the mean log of a value over the lower bound."""
    low, high = -5.1, 20.0
    for _ in range(36):
        slope = (low + high) / 2
        low, high = (slope, high) if 1 / slope - log_range / math.expm1(slope * log_range) > mean_log else (low, slope)
    return 1 + low


@lean_kernel
def _count_run(tally: Record, walker: Record, rules: Rules) -> None:
    run_s, wait_s, slack_s = (walker["last"] - walker["first"]) * rules.step_s, walker["wait_s"], 1e-9
    tally["runs"] += 1
    if run_s >= rules.run_fit_min_s - slack_s:
        tally["fitted_runs"], tally["run_sum"] = tally["fitted_runs"] + 1, tally["run_sum"] + run_s
        tally["run_time_s"] = tally["run_sum"] / tally["fitted_runs"] - rules.run_fit_min_s
    if walker["runs_in_segment"] > 2:
        tally["turns"], tally["cos_sum"] = tally["turns"] + 1, tally["cos_sum"] + math.cos(walker["turn_rad"])
        tally["turn_kappa"] = kappa_of(tally["cos_sum"] / tally["turns"])
    if walker["runs_in_segment"] > 1 and rules.wait_fit_min_s - slack_s <= wait_s <= rules.wait_fit_max_s:
        tally["waits"] += 1
        tally["log_wait_sum"] += math.log(wait_s / rules.wait_fit_min_s)
        log_range = math.log(rules.wait_fit_max_s / rules.wait_fit_min_s)
        tally["wait_exponent"] = exponent_of(tally["log_wait_sum"] / tally["waits"], log_range)


@lean_kernel
def _begin(walker: Record, time_s: float, x: float, y: float) -> None:
    walker["origin_s"], walker["at_s"], walker["at_x"], walker["at_y"] = time_s, time_s, x, y
    walker["part_x"] = walker["part_y"] = walker["window_x"] = walker["window_y"] = 0.0
    walker["cells"] = walker["points"] = walker["judged"] = walker["run_steps"] = walker["runs_in_segment"] = 0


@lean_kernel
def _next_point(walker: Record, memory: np.ndarray, time_s: float, x: float, y: float, rules: Rules) -> bool:
    """Go on along the straight line to a sample. True at each smoothed point on the way, and False once there."""
    while True:
        end_s = walker["origin_s"] + (walker["cells"] + 1) * rules.step_s
        span_s = min(end_s, time_s) - walker["at_s"]
        if span_s > 0:
            share = span_s / (time_s - walker["at_s"])
            dx, dy = share * (x - walker["at_x"]), share * (y - walker["at_y"])
            walker["part_x"] += (walker["at_x"] + dx / 2) * span_s
            walker["part_y"] += (walker["at_y"] + dy / 2) * span_s
            walker["at_s"], walker["at_x"], walker["at_y"] = (
                min(end_s, time_s),
                walker["at_x"] + dx,
                walker["at_y"] + dy,
            )
        if time_s < end_s:
            return False
        slot, is_full = walker["cells"] % rules.smoothing_steps, walker["cells"] >= rules.smoothing_steps
        walker["window_x"] += walker["part_x"] - (memory[slot, 0] if is_full else 0.0)
        walker["window_y"] += walker["part_y"] - (memory[slot, 1] if is_full else 0.0)
        memory[slot, 0], memory[slot, 1], walker["part_x"], walker["part_y"] = (
            walker["part_x"],
            walker["part_y"],
            0.0,
            0.0,
        )
        walker["cells"] += 1
        if walker["cells"] >= rules.smoothing_steps:
            scale = 1 / (rules.smoothing_steps * rules.step_s)
            walker["new_x"], walker["new_y"] = walker["window_x"] * scale, walker["window_y"] * scale
            return True


@lean_kernel
def _take_point(walker: Record, memory: np.ndarray, x: float, y: float, rules: Rules) -> bool:
    """Judge the step in the middle of the speed window that ends at this smoothed point. True if a run ended."""
    base, size, steps = rules.smoothing_steps, rules.speed_steps, walker["points"]
    walker["points"] += 1
    if steps == 0:
        walker["x"], walker["y"], memory[base, 0], memory[base, 1] = x, y, x, y
        return False
    before = base + (steps - 1) % size
    length = math.sqrt((x - memory[before, 0]) ** 2 + (y - memory[before, 1]) ** 2)
    slot, total = base + steps % size, 0.0
    memory[slot, 0], memory[slot, 1] = x, y
    for row in range(base, base + size):
        if row == slot or steps == 1:  # The first step also stands for those before it.
            memory[row, 2] = length
        total += memory[row, 2]
    if steps <= size // 2:
        return False
    middle = slot - size // 2 + size * (slot - size // 2 < base)
    walker["speed"] = total / (size * rules.step_s)
    return _judge(walker, memory[middle, 0], memory[middle, 1], rules)


@lean_kernel
def _judge(walker: Record, x: float, y: float, rules: Rules) -> bool:
    """A moving step joins the open run if it is near the run's mean direction, and otherwise starts one."""
    dx, dy, run_dx, run_dy = (
        x - walker["x"],
        y - walker["y"],
        walker["x"] - walker["run_x"],
        walker["y"] - walker["run_y"],
    )
    is_moving, has_ended = walker["speed"] >= rules.speed_mm_s, False
    if walker["run_steps"]:
        lengths = math.sqrt((dx * dx + dy * dy) * (run_dx * run_dx + run_dy * run_dy))
        if not is_moving or dx * run_dx + dy * run_dy < rules.cos_turn * lengths:
            has_ended = _end_run(walker, rules)
    if is_moving:
        if not walker["run_steps"]:
            walker["run_x"], walker["run_y"] = walker["x"], walker["y"]
        walker["run_steps"] += 1
    walker["x"], walker["y"], walker["judged"] = x, y, walker["judged"] + 1
    return has_ended


@lean_kernel
def _end_run(walker: Record, rules: Rules) -> bool:
    """Close the open run. False if it was too short, and so counts as waiting."""
    steps, walker["run_steps"] = walker["run_steps"], 0
    if (
        steps < rules.min_run_steps
        or math.hypot(walker["x"] - walker["run_x"], walker["y"] - walker["run_y"]) < rules.min_run_mm
    ):
        return False
    walker["wait_s"] = (walker["judged"] - steps - walker["last"]) * rules.step_s
    if walker["runs_in_segment"]:
        walker["turn_rad"] = _turn_at(
            walker, (walker["end_x"] + walker["run_x"]) / 2, (walker["end_y"] + walker["run_y"]) / 2
        )
    else:
        walker["vertex_x"], walker["vertex_y"] = walker["run_x"], walker["run_y"]
    walker["first"], walker["last"] = walker["judged"] - steps, walker["judged"]
    walker["end_x"], walker["end_y"], walker["runs_in_segment"] = (
        walker["x"],
        walker["y"],
        walker["runs_in_segment"] + 1,
    )
    return True


@lean_kernel
def _turn_at(walker: Record, x: float, y: float) -> float:
    """Add a vertex, and return the angle from the last chord to the one that it ends."""
    dx, dy, old_dx, old_dy = x - walker["vertex_x"], y - walker["vertex_y"], walker["chord_x"], walker["chord_y"]
    walker["vertex_x"], walker["vertex_y"], walker["chord_x"], walker["chord_y"] = x, y, dx, dy
    return math.atan2(old_dx * dy - old_dy * dx, old_dx * dx + old_dy * dy)
