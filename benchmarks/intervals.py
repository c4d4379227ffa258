"""How often the bias correction's 95% intervals hold the truth, and how far off its estimates are, by simulation."""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import Results

from rigtrack.behaviour.walk import WalkModel, Walls
from rigtrack.offline.run_tumble.correction import CORRECTED, correct
from rigtrack.offline.run_tumble.simulation import simulate

BOX = Walls((np.array([(0, 0), (210, 0), (210, 150), (0, 150)], float),))
DISH = Walls(circle_mm=(90, 90, 90))
CASES = {  # The model, the walls, the rate, the minutes and the noise in mm.
    "the paper's ants and arena": (WalkModel(), BOX, 60, 20, 0.05),
    "short runs and small turns, no walls": (WalkModel(16.3, 0.8, 2.0, 0.05, 1.9, 0.04), Walls(), 60, 20, 0.05),
    "long runs and long waits, a dish, 30 Hz, noisy": (WalkModel(20, 2.0, 0.4, 0.2, 1.5, 0.1), DISH, 30, 20, 0.15),
    "the paper's at 10 Hz": (WalkModel(), BOX, 10, 20, 0.05),
    "the paper's for 5 minutes": (WalkModel(), BOX, 60, 5, 0.05),
}


def one_trial(case: str, seed: int) -> list[float] | None:
    """Each estimate over its true value, whether each interval holds it, and whether the model was rejected."""
    model, walls, fps, minutes, noise_mm = CASES[case]
    fit = correct(simulate(model, np.arange(60 * minutes * fps) / fps, walls, noise_mm, seed))
    if fit is None or fit.doubt:
        return None
    ratios = [getattr(fit.model, key) / getattr(model, key) for key in CORRECTED]
    covered = [fit.intervals[key][0] <= getattr(model, key) <= fit.intervals[key][1] for key in CORRECTED]
    return [*ratios, *covered, fit.misfit is not None]


if __name__ == "__main__":
    results = Results()
    trials = int(sys.argv[1]) if sys.argv[1:] else 150
    with ProcessPoolExecutor() as pool:
        for case in CASES:
            rows = np.array([row for row in pool.map(one_trial, [case] * trials, range(trials)) if row])
            bias = np.median(rows[:, :3], axis=0) - 1
            coverage = rows[:, 3:6].mean(axis=0)
            figures = [
                f"{name} {c:.0%} covered, {b:+.0%} off" for name, c, b in zip("τκD", coverage, bias, strict=True)
            ]
            results.add(
                f"{case}, {len(rows)} of {trials} fitted",
                f"{'; '.join(figures)}; model rejected in {rows[:, 6].sum():.0f}",
                coverage.min() >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(rows)),
            )
    results.exit()
