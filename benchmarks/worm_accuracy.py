"""Simulated worms, filmed and tracked, against their truth."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import Results

from rigtrack.offline.head_swing.analysis import analyse
from rigtrack.offline.head_swing.histograms import MEASURES
from rigtrack.offline.plate import worms_of_recording
from rigtrack.offline.worm_trial import WormTrial

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from worm_optics import Optics
from worms import Filmed, film, true_trial

FIRST_SEED = 100
POSTURE_WORMS = 6
SWING_WORMS = 40
"""One worm's peak is off by about a tenth by chance, so the mean of so many has a standard error of about 1.6%."""
SWING_S = 600
SWING_FPS = 3
TARGET_LENGTH_PX = 100
MAX_BIAS = 0.05
MAX_STANDARD_ERROR = MAX_BIAS / 2
LEAST_MEASURE = 0.04
"""A regular worm has no short segments, so a bias is taken as a share of at least this."""


def filmed(seconds: float, fps: int, length_px: int, seed: int, **model: float) -> Filmed:
    with tempfile.TemporaryDirectory() as folder:
        size = {"worm_length_px": length_px, "width": 8 * length_px, "height": 6 * length_px}
        return film(Path(folder), seconds, fps, model=model, seed=seed, **size)


def on_simulated_plate(length_px: int, irregularity: float, seed: int) -> tuple[WormTrial, WormTrial]:
    """A true and a tracked worm, from a recording of the product's simulator, with its eggs and old tracks."""
    one = filmed(SWING_S, SWING_FPS, length_px, seed, irregularity=irregularity)
    return one.true_trial(), max(worms_of_recording(one.recording), key=lambda trial: len(trial.time_s))


def through_other_optics(length_px: int, irregularity: float, seed: int) -> tuple[WormTrial, WormTrial]:
    """The same from a rendering with another taper, more blur and noise, and compression."""
    true, _ = true_trial(SWING_S, SWING_FPS, seed, irregularity=irregularity)
    lines_px = Optics().tracked(true.lines * length_px, SWING_FPS, seed)
    return true, WormTrial.of_points("tracked", true.time_s, lines_px, is_head_first=False)


RENDERINGS: dict[str, Callable[[int, float, int], tuple[WormTrial, WormTrial]]] = {
    "simulator": on_simulated_plate,
    "optics": through_other_optics,
}


def add_postures(results: Results) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + POSTURE_WORMS)
    for length_px, fps, seconds in ((30, 3, 600), (30, 30, 200), (100, 3, 600), (100, 30, 200), (300, 3, 300)):
        films = [filmed(seconds, fps, length_px, seed, forward_s=8, irregularity=0.4) for seed in seeds]
        _, right_px, wrong_px = np.hstack([one.errors_px() for one in films])
        head = np.mean(wrong_px < right_px)
        state = np.mean([one.share_in_wrong_state() for one in films])
        results.add(
            f"{length_px} px at {fps} Hz, {np.mean([one.states == 4 for one in films]):.0%} curled",
            f"{np.nanmedian(right_px):.2f} px off, head wrong in {head:.2%} (0.2%), state in {state:.2%} (2%)",
            head < 0.002 and state < 0.02,
        )


def add_head_swings(results: Results, rendering: str, length_px: int, irregularity: float, worms: int) -> None:
    """Each measure's true mean, and its bias with the standard error. The target is for the simulator at 100 px."""
    values = []
    for seed in range(FIRST_SEED, FIRST_SEED + worms):
        entries = [analyse(trial).entry for trial in RENDERINGS[rendering](length_px, irregularity, seed)]
        values.append([[entry[key] for key in MEASURES] for entry in entries])
    true, tracked = np.array(values, float).transpose(1, 0, 2)
    means = np.nanmean(true, axis=0)
    errors = (tracked - true) / np.maximum(means, LEAST_MEASURE)
    biases = np.nanmean(errors, axis=0)
    standard_errors = np.nanstd(errors, axis=0, ddof=1) / np.sqrt(worms)
    figures = ", ".join(
        f"{key} {mean:.3f} {bias:+.1%} ± {standard_error:.1%}"
        for key, mean, bias, standard_error in zip(MEASURES, means, biases, standard_errors, strict=True)
    )
    holds = None
    if rendering == "simulator" and length_px == TARGET_LENGTH_PX:
        figures += f" (within {MAX_BIAS:.0%}, ± {MAX_STANDARD_ERROR:.1%})"
        holds = bool(np.abs(biases).max() < MAX_BIAS and standard_errors.max() < MAX_STANDARD_ERROR)
    results.add(f"{rendering}, {length_px} px, irregularity {irregularity}", figures, holds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["postures", *RENDERINGS])
    parser.add_argument("--lengths-px", type=int, nargs="+", default=[TARGET_LENGTH_PX, 50, 40])
    parser.add_argument("--irregularities", type=float, nargs="+", default=[0.0, 0.3, 0.8])
    parser.add_argument("--worms", type=int, default=SWING_WORMS, help="for each row of head swings")
    options = parser.parse_args()
    results = Results()
    if options.only in (None, "postures"):
        add_postures(results)
    for rendering in RENDERINGS:
        if options.only in (None, rendering):
            for length_px in options.lengths_px:
                for irregularity in options.irregularities:
                    add_head_swings(results, rendering, length_px, irregularity, options.worms)
    results.exit()
