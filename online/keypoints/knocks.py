"""Noticing that the arena or the camera has been knocked, for a tracker that keeps no background."""

import math
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.image import Image
from ...core.tracks import Event
from ..common.background_job import BackgroundJob
from ..common.backoff import Backoff
from ..common.events import PendingEvents
from ..common.landmarks import Landmarks
from ..common.light import Light
from ..common.regions import discs_around
from ..common.registration import View
from ..common.scene_motion import SceneMotion, as_square
from ..common.scene_watch import SceneWatch
from ..linking.linker import Linker

RETRY_S = 0.25
"""After a change that proved to be no move, such as a passing hand, the next is not measured for this long."""
TRUST_AFTER_S = 5.0
"""For this long after such a change, frames are not flagged while the next is measured, since it is likely the same."""
FIRST_BARE_RETRY_S = 0.5
LONGEST_BARE_RETRY_S = 30.0
"""A scene that shows too few landmarks is looked at again at an interval that doubles, between these two."""


class Reference(NamedTuple):
    """A past picture, with what shows in microseconds whether a frame still fits it."""

    view: View
    light: Light
    landmarks: Landmarks


class Measurement(NamedTuple):
    """How one picture lies against an earlier one, the anchor."""

    reference: Reference
    """Of the picture that was measured."""
    anchor: View
    transform: np.ndarray | None
    """From the anchor to that picture, if they agree on one."""


class KnockWatch:
    """Moves the linkers' arenas and tracks along with the scene."""

    def __init__(self, linkers: list[Linker], worker: Executor | None) -> None:
        self._linkers = linkers
        self._job = BackgroundJob(worker)
        self._reference: Reference | None = None
        self._anchor: View | None = None
        self._reported_move = np.eye(3)
        """The move from the anchor so far. Measuring each move from one anchor keeps errors from adding up."""
        self._events = PendingEvents()
        self._now_s = -math.inf
        self._false_alarm_s = -math.inf
        self._bare_due_s = -math.inf
        self._bare_backoff = Backoff(first_s=FIRST_BARE_RETRY_S, longest_s=LONGEST_BARE_RETRY_S, growth=2)
        self.is_disturbed = False
        """Whether the latest frame shows a move, or may show one that is still being measured."""

    def step(self, image: Image, time_s: float, length_px: float, returned_by: np.ndarray | None) -> tuple[Event, ...]:
        """Call before each frame is tracked. `length_px` is that of an animal. For `returned_by`, see `SceneWatch`."""
        self._now_s = time_s
        roughly = None
        if returned_by is not None:
            self._job.forget()
            self._false_alarm_s = -math.inf
            roughly = returned_by @ self._reported_move
        failures = self._job.collect()
        has_changed = self._has_changed(image)
        is_due = has_changed and time_s >= self._false_alarm_s + RETRY_S
        if not self._job.is_busy and (is_due or self._take_turn_for_bare_scene(time_s)):
            tracks = np.concatenate([linker.tracks for linker in self._linkers])
            animals_px = np.column_stack([tracks["seen_x"], tracks["seen_y"]])
            picture = image if self._job.is_inline else image.copy()
            measure = partial(_measure, picture, animals_px, length_px, self._anchor, self._reference, roughly=roughly)
            self._job.start(measure, partial(self._adopt, time_s, has_changed))
        is_pending = has_changed and self._job.is_busy and time_s >= self._false_alarm_s + TRUST_AFTER_S
        self.is_disturbed = is_pending or bool(self._events)
        return failures + self._events.take()

    def forget(self) -> None:
        """The picture shows another arena, so moves are measured from that."""
        self._job.forget()
        self._reference = None
        self._anchor = None
        self._bare_due_s = -math.inf

    def _has_changed(self, image: Image) -> bool:
        if self._reference is None:
            return False
        gains, gain = self._reference.light.gains(image)
        return gain > 0 and self._reference.landmarks.have_moved(image, gains)

    def _take_turn_for_bare_scene(self, time_s: float) -> bool:
        """Whether the scene lacks landmarks and is due another look. If so, the next look is put off."""
        if time_s < self._bare_due_s or (self._reference and self._reference.landmarks.are_enough):
            return False
        self._bare_due_s = time_s + self._bare_backoff.interval_s
        self._bare_backoff.lengthen()
        return True

    def _adopt(self, since_s: float, had_changed: bool, measured: Measurement) -> None:
        """Take the measurement of the frame at `since_s`, and report the part of its move that is new."""
        # While something hides the scene, the old landmarks go on showing that it has to be measured.
        is_hidden = had_changed and measured.transform is None and not measured.reference.landmarks.are_enough
        if not is_hidden:
            self._reference = measured.reference
        if measured.anchor is not self._anchor:
            self._anchor = measured.anchor
            self._reported_move = np.eye(3)
        if measured.transform is None:
            motion = SceneMotion(np.eye(2, 3), since_s)
        else:
            motion = SceneMotion(measured.transform @ np.linalg.inv(self._reported_move), since_s)
        height, width = self._linkers[0].arenas.shape
        if not motion.is_worth_reporting(width, height):
            if had_changed:
                self._false_alarm_s = since_s
            return
        self._reported_move = as_square(motion.transform) @ self._reported_move
        for linker in self._linkers:
            motion.apply_to(linker)
        self._events.append(motion.event(self._now_s))


def rehearse(image: Image) -> None:
    """Load the kernels that watch each frame."""
    reference = _reference_of(image, np.empty((0, 2)), 1.0)
    gains, _ = reference.light.gains(image)
    reference.landmarks.have_moved(image, gains)
    SceneWatch.rehearse(image)


def _measure(
    image: Image,
    animals_px: np.ndarray,
    length_px: float,
    anchor: View | None,
    latest: Reference | None,
    roughly: np.ndarray | None,
) -> Measurement:
    """Measure from the anchor or, once the scene has moved too far from that, from the latest reference.

    `roughly` is the move from the anchor, if that is known.
    """
    reference = _reference_of(image, animals_px, length_px)
    if anchor is None or latest is None:
        return Measurement(reference, reference.view, None)
    for earlier in dict.fromkeys((anchor, latest.view)):
        if (transform := earlier.transform_to(reference.view, roughly)) is not None:
            return Measurement(reference, earlier, transform)
    # A hand may hide the scene, and a knock that it gives is measured from the anchor once it has gone.
    return Measurement(reference, anchor, None)


def _reference_of(image: Image, animals_px: np.ndarray, length_px: float) -> Reference:
    """A picture's view and landmarks, leaving out whatever is within a body length of an animal."""
    is_animal = discs_around(animals_px, math.ceil(length_px), image.planes[0].shape)
    light = Light.of(image)
    return Reference(View(image, is_animal), light, Landmarks.of(image, 1.0, light.grey_step, is_animal))
