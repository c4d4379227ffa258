"""The run-and-tumble analysis of 20-minute trials at 60 Hz: as functions, and as `rigtrack report`."""

import resource
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from common import RIGTRACK, Results, timed
from intervals import BOX

from rigtrack.behaviour.walk import WalkModel
from rigtrack.offline.run_tumble import correlations
from rigtrack.offline.run_tumble.cleaning import clean
from rigtrack.offline.run_tumble.runs import discretise
from rigtrack.offline.run_tumble.simulation import simulate
from rigtrack.offline.trial import Trial

ARENA = "--arena-mm", 210, 150


def statistics(trial: Trial) -> None:
    runs = discretise(clean(trial))
    correlations.mean_squared_displacement(runs.segments)
    for curve in (correlations.persistence_curve, correlations.within_run_curve):
        correlations.decay_rate_per_s(curve(runs))


def median_s(work: object) -> float:
    return float(np.median(timeit.repeat(work, number=1, repeat=9)))


if __name__ == "__main__":
    results = Results()
    for minutes in (20, 200):
        time_s = np.arange(minutes * 3600) / 60
        trial = simulate(WalkModel(), time_s, BOX, 0.05, 1)
        baseline_s = median_s(lambda trial=trial: np.hypot(*np.diff(trial.xy, axis=0).T))
        analysis_s = median_s(lambda trial=trial: statistics(trial))
        walk_s = median_s(lambda time_s=time_s: simulate(WalkModel(), time_s, BOX, 0.05, 1))
        results.add(f"{minutes} minutes, NumPy's step lengths alone", f"{1e3 * baseline_s:.1f} ms")
        results.add(
            "  cleaning, discretisation, MSD, persistence, D", f"{1e3 * analysis_s:.1f} ms", analysis_s < minutes / 200
        )
        results.add("  simulation", f"{1e3 * walk_s:.1f} ms", walk_s < minutes / 1000)

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        options = "--trials", 100, *ARENA, "--set", "noise_mm=0.05"
        made_s = timed(RIGTRACK, "simulate", *options, "--out", work / "walks")
        results.add("rigtrack simulate, 100 trials", f"{made_s:.1f} s")
        tables = sorted((work / "walks").iterdir())
        timed(RIGTRACK, "report", tables[1], *ARENA, "--out", work / "warm")
        one_s = timed(RIGTRACK, "report", tables[0], *ARENA, "--out", work / "one")
        results.add("rigtrack report, 1 trial", f"{one_s:.1f} s (15)", one_s < 15)
        all_s = timed(RIGTRACK, "report", *tables, *ARENA, "--out", work / "all")
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        results.add(
            "rigtrack report, 100 trials", f"{all_s:.0f} s (180), {peak_gb:.2f} GB (2)", all_s < 180 and peak_gb < 2
        )
    results.exit()
