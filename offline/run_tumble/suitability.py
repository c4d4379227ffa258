"""Whether a trial can support the analysis, and what to change if not."""

from collections.abc import Iterator

import numpy as np

from ...core.config.run_tumble import RunTumbleSettings
from ..trial import Trial
from .runs import Runs

MIN_RATE_HZ = 9.0
"""The method needs 10 positions a second. A camera that is set to 10 may give a little less."""
MIN_FOLLOWED_S = 30.0
"""A trial needs this much time in long segments, or half of its duration if that is less."""
MOST_SPEEDS = 500_000
"""The typical speed is taken from no more steps than this, evenly spread."""
PAPER_RATIO = 5 / 16.3
"""The paper's speed threshold over its ants' speed; also its shortest run, a body length, in seconds of running."""
WALL_MARGIN_LENGTHS = 3
"""The paper's wall margin, in body lengths."""

_SLOW_FACTOR = 2
_TOO_SLOW_FACTOR = 1.5
"""Other settings are suggested for an animal whose speed is under the first of these times the threshold. Under the
second, its runs cannot be told from its waits."""
_SMALL_FACTOR = 0.5
"""Other settings are also suggested for an animal whose length is under this share of the shortest run."""
_MOST_SHARE_OUTSIDE = 0.01
"""If a greater share of the positions lies well outside the walls, the arena is wrong."""
_LEAST_LEEWAY_MM = 1e-6


def typical_speed_mm_s(runs: Runs) -> float:
    """The speed below which half of the distance is covered. It needs no threshold, and rests hardly count."""
    stride = len(runs.speed_mm_s) // MOST_SPEEDS + 1
    speeds = runs.speed_mm_s[::stride]
    speeds = speeds[np.isfinite(speeds)]
    if not speeds.any():
        return 0.0
    return float(np.quantile(speeds, 0.5, weights=speeds, method="inverted_cdf"))


def suggest_settings(trial: Trial, runs: Runs, settings: RunTumbleSettings) -> dict[str, float] | None:
    """Scale the paper's settings to an animal that is too slow or small for the present ones. Otherwise None."""
    speed_mm_s = typical_speed_mm_s(runs)
    if trial.unit != "mm" or not speed_mm_s:
        return None
    length_mm = trial.body_length or PAPER_RATIO * speed_mm_s
    is_slow = speed_mm_s < _SLOW_FACTOR * settings.speed_threshold_mm_s
    is_small = length_mm < _SMALL_FACTOR * settings.min_run_mm
    if not (is_slow or is_small) or trial.stays_in_place:
        return None
    scaled = {"speed_threshold_mm_s": PAPER_RATIO * speed_mm_s, "min_run_mm": length_mm}
    if settings.wall_margin_mm:
        scaled["wall_margin_mm"] = WALL_MARGIN_LENGTHS * length_mm
    return {name: float(f"{value:.2g}") for name, value in scaled.items()}


def troubles_with_path(trial: Trial, everything: Runs, whole: Runs, settings: RunTumbleSettings) -> Iterator[str]:
    """Yield each reason why no runs can be told from a trial's path.

    `everything` has the runs of all its segments, and `whole` those of the segments that are long enough.
    """
    if trial.stays_in_place:
        yield "It stayed in one place, so it has no runs."
    elif trial.unit != "mm":
        yield "There is no calibration, and the thresholds are in millimetres. Give --mm-per-px."
    else:
        speed_mm_s = typical_speed_mm_s(everything)
        if 0 < speed_mm_s < _TOO_SLOW_FACTOR * settings.speed_threshold_mm_s:
            yield (
                f"It moves at about {speed_mm_s:.2g} mm/s, too slowly for a threshold of "
                f"{settings.speed_threshold_mm_s:g} mm/s to tell runs from waits."
            )
    if trial.interval_s > 1 / MIN_RATE_HZ:
        yield "It has fewer than 10 positions a second, which is too few to resolve turns and waits."
    span_s = float(np.ptp(trial.time_s))
    if whole.segments.duration_s < min(MIN_FOLLOWED_S, span_s / 2) or not len(whole.segments.xy):
        yield (
            f"Only {whole.segments.duration_s:.0f} s of its {span_s:.0f} s are in stretches of "
            f"{settings.min_segment_s:g} s without a gap."
        )


def trouble_with_arena(trial: Trial, settings: RunTumbleSettings) -> str | None:
    """Why the centre of a trial's arena cannot be told from its walls, or None if it can."""
    if trial.walls is None:
        return (
            "The arena is not known, so turns at the walls cannot be left out. Give --arena-mm, or arenas in the rig "
            "file, or --wall-margin-mm 0 if there were no walls."
        )
    # An animal on the wall may lean out by its length, of which the settings give two more measures.
    lengths_mm = trial.body_length or 0, settings.min_run_mm, settings.wall_margin_mm / WALL_MARGIN_LENGTHS
    leeway_mm = max(*lengths_mm, _LEAST_LEEWAY_MM)
    share_outside = float(np.mean(trial.walls.clearance_mm(trial.xy) < -leeway_mm))
    if share_outside > _MOST_SHARE_OUTSIDE:
        return (
            f"The arena is wrong: {share_outside:.0%} of the positions lie outside it. Check its size and its origin."
        )
    return None
