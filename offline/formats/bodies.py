"""Which of a file's points are an animal's body, and the trial that they make."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.errors import RigtrackError
from ..trial import Trial, body_centre
from ..worm_trial import WormTrial
from .animals import TrackedAnimal
from .names import comparable

SAMPLES = 5000
STILL_SHARE = 0.1
"""A point that gets about less than this share of what the others do is a landmark."""
LEAST_WHOLE = 0.3
"""Rarely seen keypoints are left out of the centre until this share of the frames have all the others."""
PLACEHOLDERS = 0.0, -1.0
"""Some trackers put an animal that they have lost at this x and y."""


def move_as_one(points: np.ndarray) -> bool | None:
    """Whether they keep about the same distance as they get about. None if they go too little way to tell."""
    points = _sampled(points[:, ~are_landmarks(points)])
    sizes = _sizes(points[np.isfinite(points[..., 0]).sum(axis=1) > 1])
    if len(sizes) < 100:
        return None
    small, usual, large = np.percentile(sizes, (10, 50, 90))
    if large - small > usual:
        return False
    return True if np.nanmedian(_spreads(points)) > 3 * usual else None


def with_chosen_points(path: Path, animal: TrackedAnimal, wanted: tuple[str, ...]) -> TrackedAnimal:
    """Those that the user has named, or else all but the landmarks."""
    names = [comparable(name) for name in animal.point_names]
    if wanted:
        if unknown := [name for name in wanted if comparable(name) not in names]:
            known = ", ".join(animal.point_names[:60])
            raise RigtrackError(f"{path} has no keypoint {unknown[0]!r}. Give --keypoints from: {known}.")
        chosen = [names.index(comparable(name)) for name in wanted]
        return animal.with_points(chosen, is_spine=True, is_head_first=True).tidied(path)
    if animal.is_spine or not (is_landmark := are_landmarks(animal.points)).any():
        return animal
    listed = ", ".join(np.array(animal.point_names)[is_landmark])
    note = f"These points stay where they are, and were left out as landmarks: {listed}. Choose with --keypoints."
    return animal.with_points(np.flatnonzero(~is_landmark).tolist()).noting(note).tidied(path)


def without_placeholders(path: Path, animal: TrackedAnimal) -> TrackedAnimal:
    for value in PLACEHOLDERS:
        is_there = (animal.points[..., 0] == value) & (animal.points[..., 1] == value)
        if not is_there.any() or len(is_there) < 10:
            continue
        steps = np.linalg.norm(np.diff(animal.points, axis=0), axis=2)
        leaps, others = steps[is_there[1:] != is_there[:-1]], steps[~(is_there[1:] | is_there[:-1])]
        leaps, others = leaps[np.isfinite(leaps)], others[others > 0]
        if len(leaps) and len(others) and np.median(leaps) > 5 * np.percentile(others, 90):
            note = f"{is_there.sum():,} positions leap to exactly ({value:g}, {value:g}), and were taken for gaps."
            animal = (
                replace(animal, points=np.where(is_there[..., None], np.nan, animal.points)).noting(note).tidied(path)
            )
    return animal


def centres_of(animal: TrackedAnimal) -> np.ndarray:
    """Rows of x and y; NaN where it has only keypoints that are seldom seen."""
    is_seen = np.isfinite(animal.points[..., 0])
    if is_seen.all():
        return animal.points.mean(axis=1) if is_seen.shape[1] > 1 else animal.points[:, 0]
    order = np.argsort(-is_seen.sum(axis=0), kind="stable")
    wholes = np.logical_and.accumulate(is_seen[:, order], axis=1).sum(axis=0)
    return body_centre(animal.time_s, animal.points[:, np.sort(order[wholes >= LEAST_WHOLE * wholes[0]])])


def as_trial(name: str, animal: TrackedAnimal) -> Trial:
    xy = centres_of(animal)
    rows = slice(None) if (is_known := np.isfinite(xy[:, 0])).all() else is_known
    length = float(np.median(_sizes(_sampled(animal.points)))) if len(xy) else 0.0
    return Trial(name, animal.time_s[rows], xy[rows], animal.walls, animal.unit, body_length=length or None)


def as_worm(name: str, animal: TrackedAnimal) -> WormTrial:
    if not animal.is_spine and len(animal.point_names) > 2 and not _lie_in_order(animal.points):
        raise RigtrackError(
            f"The keypoints of {name} do not lie in order along a body. Give those that do, from the head, with "
            f"--keypoints. It has: {', '.join(animal.point_names[:60])}."
        )
    is_head_first = animal.is_head_first or animal.point_names[0].lower() in ("head", "nose", "snout")
    return WormTrial.of_points(name, animal.time_s, animal.points, is_head_first=is_head_first, unit=animal.unit)


def _lie_in_order(points: np.ndarray) -> bool:
    """Whether a line through them usually turns by under a right angle at each."""
    steps = np.diff(_sampled(points), axis=1)
    onward = (steps[:, 1:] * steps[:, :-1]).sum(axis=2)
    return bool(np.all((onward < 0).sum(axis=0) <= (onward > 0).sum(axis=0)))


def are_landmarks(points: np.ndarray) -> np.ndarray:
    """For each point, whether it stays put while the others travel."""
    points = _sampled(points)
    if points.shape[1] < 2 or len(points) < 10:
        return np.zeros(points.shape[1], bool)
    spreads = _spreads(points)
    travel = np.sort(np.nan_to_num(spreads))[-2 if len(spreads) > 2 else -1]  # One stray point is no travel.
    is_still = spreads < STILL_SHARE * travel
    # An animal that keeps its place may yet wave its limbs.
    return is_still & (is_still.any() and travel > 2 * np.nanmedian(_sizes(points[:, ~is_still])))


def _sampled(points: np.ndarray) -> np.ndarray:
    return points[:: len(points) // SAMPLES + 1]


def _spreads(points: np.ndarray) -> np.ndarray:
    """How far each point gets about; NaN for one that is never seen."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.linalg.norm(np.ptp(np.nanpercentile(points, (5, 95), axis=0), axis=0), axis=1)


def _sizes(points: np.ndarray) -> np.ndarray:
    """The diagonal of the box around each sample's points."""
    return np.linalg.norm(np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1), axis=1)
