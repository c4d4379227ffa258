"""Paths with a known answer."""

import numpy as np

from rigtrack.behaviour.walk import WalkModel, Walls
from rigtrack.offline.run_tumble.simulation import simulate
from rigtrack.offline.trial import Trial

BOX = Walls((np.array([(0, 0), (210, 0), (210, 150), (0, 150)], float),))


def simulated(model=None, walls=BOX, minutes=20, fps=60, noise_mm=0.05, seed=0):
    return simulate(model or WalkModel(), np.arange(round(60 * minutes * fps)) / fps, walls, noise_mm, seed)


def steered(speed_mm_s, heading_rad, fps=60):
    steps = (speed_mm_s / fps * np.array([np.cos(heading_rad), np.sin(heading_rad)])).T
    return Trial("steered", np.arange(len(steps) + 1) / fps, np.cumsum([(0, 0), *steps], axis=0), Walls())


def of_legs(*legs, fps=60):
    """Each leg is seconds, mm/s and a heading in degrees."""
    seconds, speeds, headings = np.array(legs, float).T
    frames = np.round(seconds * fps).astype(int)
    return steered(np.repeat(speeds, frames), np.radians(np.repeat(headings, frames)), fps)


def save(trial, path):
    np.savetxt(path, np.column_stack([trial.time_s, trial.xy]), "%.5f", ",", header="time_s,x_mm,y_mm", comments="")
    return path
