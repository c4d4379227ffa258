"""How much an animal moved. Even one that never did has these measures, so a study can compare it with the others."""

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from ...behaviour.gait import BACKWARD, FORWARD, UNKNOWN, Gait
from ...behaviour.posture import step_rows
from ..trial import Trial
from .kinematics import trajectory_of

COMPARED_ACTIVITY = "mean_speed_mm_s", "mean_speed_px_s", "mean_speed_bl_s", "moving_share"
"""The measures that do not grow with the time for which an animal was watched."""


class Activity(msgspec.Struct, frozen=True, kw_only=True):
    """A measure is None if the data cannot support it, and unset if it is in another unit than the animal's."""

    watched_s: float
    distance_mm: float | UnsetType | None = UNSET
    distance_px: float | UnsetType | None = UNSET
    mean_speed_mm_s: float | UnsetType | None = UNSET
    mean_speed_px_s: float | UnsetType | None = UNSET
    mean_speed_bl_s: float | UnsetType | None = UNSET
    moving_share: float | None = None

    @property
    def measures(self) -> dict[str, float | None]:
        """Those that are set, by name."""
        return msgspec.to_builtins(self)


def walking_activity(trial: Trial, is_moving: np.ndarray) -> Activity:
    """The time watched, the distance and mean speed in the trial's unit, and the share of time spent moving.

    `is_moving` says of each step with a known speed whether that is over a threshold in millimetres a second.
    """
    watched_s = float(trial.watched_s()[-1])
    steps = trajectory_of(trial).steps
    distance = None
    speed = None
    if len(steps.length_px):
        distance = float(steps.length_px.sum())
        speed = distance / float(steps.duration_s.sum())
    if trial.unit != "mm":
        return Activity(watched_s=watched_s, distance_px=distance, mean_speed_px_s=speed)
    moving_share = float(is_moving.mean()) if len(is_moving) else None
    return Activity(watched_s=watched_s, distance_mm=distance, mean_speed_mm_s=speed, moving_share=moving_share)


def crawling_activity(time_s: np.ndarray, gait: Gait, spans_s: np.ndarray) -> Activity:
    """The time watched, the mean speed along the body, and the share of time in which the worm crawls either way.

    None of them needs the worm's place on the plate. `spans_s` is the time that each sample stands for.
    """
    watched_s = float(spans_s.sum())
    if len(time_s) < 2:
        return Activity(watched_s=watched_s, mean_speed_bl_s=None)
    known_s = spans_s[gait.states != UNKNOWN].sum()
    if not (gait.followed_s and known_s):
        return Activity(watched_s=watched_s, mean_speed_bl_s=None)
    travelled_bl = np.abs(np.diff(gait.travel_bl[step_rows(time_s)])).sum()
    crawling_s = spans_s[np.isin(gait.states, (FORWARD, BACKWARD))].sum()
    return Activity(
        watched_s=watched_s,
        mean_speed_bl_s=float(travelled_bl / gait.followed_s),
        moving_share=float(crawling_s / known_s),
    )
