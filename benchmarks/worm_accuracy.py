"""Simulated worms, filmed and tracked, against their truth."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import Results

from rigtrack.offline.head_swing.analysis import analyse
from rigtrack.offline.head_swing.histograms import MEASURES
from rigtrack.offline.plate import worms_of_recording

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from worms import Filmed, film

SEEDS = range(100, 106)


def filmed(seconds: float, fps: int, length_px: int, seed: int, **model: float) -> Filmed:
    with tempfile.TemporaryDirectory() as folder:
        size = {"worm_length_px": length_px, "width": 8 * length_px, "height": 6 * length_px}
        return film(Path(folder), seconds, fps, model=model, seed=seed, **size)


if __name__ == "__main__":
    results = Results()
    for length_px, fps, seconds in ((30, 3, 600), (30, 30, 200), (100, 3, 600), (100, 30, 200), (300, 3, 300)):
        films = [filmed(seconds, fps, length_px, seed, forward_s=8, irregularity=0.4) for seed in SEEDS]
        _, right_px, wrong_px = np.hstack([one.errors_px() for one in films])
        head, state = np.mean(wrong_px < right_px), np.mean([one.share_in_wrong_state() for one in films])
        results.add(
            f"{length_px} px at {fps} Hz, {np.mean([one.states == 4 for one in films]):.0%} curled",
            f"{np.nanmedian(right_px):.2f} px off, head wrong in {head:.2%} (0.2%), state in {state:.2%} (2%)",
            head < 0.002 and state < 0.02,
        )
    for length_px, irregularity in ((100, 0.0), (100, 0.3), (100, 0.8), (200, 0.3), (50, 0.3)):
        films = [filmed(600, 3, length_px, seed, irregularity=irregularity) for seed in SEEDS]
        pairs = [
            [analyse(trial).entry for trial in (one.true_trial(), *worms_of_recording(one.recording))] for one in films
        ]
        means = {key: np.mean([[entry[key] for entry in pair] for pair in pairs], axis=0) for key in MEASURES}
        results.add(
            f"{length_px} px, irregularity {irregularity}, true / tracked",
            ", ".join(f"{key} {true:.3f} / {seen:.3f}" for key, (true, seen) in means.items()),
        )
    results.exit()
