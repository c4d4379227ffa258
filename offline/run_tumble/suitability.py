"""Whether a trial can support the analysis, and what to change if not."""

from collections.abc import Iterator

import numpy as np

from ...core.config.run_tumble import RunTumbleSettings
from ..trial import Trial
from .runs import Runs

MIN_RATE_HZ = 9.0
MIN_FOLLOWED_S = 30.0
MOST_SPEEDS = 500_000
PAPER_RATIO = 5 / 16.3
"""The paper's speed threshold over its ants' speed; also its shortest run, a body length, in seconds of running."""


def typical_speed_mm_s(runs: Runs) -> float:
    """The speed below which half of the distance is covered. It needs no threshold, and rests hardly count."""
    speeds = runs.speed_mm_s[:: len(runs.speed_mm_s) // MOST_SPEEDS + 1]
    speeds = speeds[np.isfinite(speeds)]
    return float(np.quantile(speeds, 0.5, weights=speeds, method="inverted_cdf")) if speeds.any() else 0.0


def suggest_settings(trial: Trial, runs: Runs, settings: RunTumbleSettings) -> dict[str, float] | None:
    """The paper's lengths and speeds, scaled to an animal that is too slow or too small for the present ones."""
    speed_mm_s = typical_speed_mm_s(runs)
    length_mm = trial.body_length or PAPER_RATIO * speed_mm_s
    is_slow = speed_mm_s < 2 * settings.speed_threshold_mm_s
    if trial.unit != "mm" or not speed_mm_s or not (is_slow or length_mm < settings.min_run_mm / 2):
        return None
    if trial.stays_in_place:
        return None
    scaled = {"speed_threshold_mm_s": PAPER_RATIO * speed_mm_s, "min_run_mm": length_mm}
    if settings.wall_margin_mm:
        scaled["wall_margin_mm"] = 3 * length_mm
    return {key: float(f"{value:.2g}") for key, value in scaled.items()}


def troubles_with_path(trial: Trial, everything: Runs, whole: Runs, settings: RunTumbleSettings) -> Iterator[str]:
    """Each reason why no runs can be told from this path."""
    if trial.stays_in_place:
        yield "It stayed in one place, so it has no runs."
    elif trial.unit != "mm":
        yield "There is no calibration, and the thresholds are in millimetres. Give --mm-per-px."
    elif 0 < (speed_mm_s := typical_speed_mm_s(everything)) < 1.5 * settings.speed_threshold_mm_s:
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
    """Why the centre cannot be told from the walls, if so."""
    if trial.walls is None:
        return (
            "The arena is not known, so turns at the walls cannot be left out. Give --arena-mm, or arenas in the rig "
            "file, or --wall-margin-mm 0 if there were no walls."
        )
    leeway_mm = max(trial.body_length or 0, settings.min_run_mm, settings.wall_margin_mm / 3, 1e-6)
    if (outside := float(np.mean(trial.walls.clearance_mm(trial.xy) < -leeway_mm))) > 0.01:
        return f"The arena is wrong: {outside:.0%} of the positions lie outside it. Check its size and its origin."
    return None
