"""What is remembered of one worm from frame to frame."""

import math

import numpy as np

from ...behaviour.heads import LiveHead
from ...behaviour.posture import length_of, mismatches
from ...core.tracks import Flag
from .body import NODES, BodyPrior
from .fitting import glided
from .shape import Shape

BUILD_MEMORY_S = 3.0
ALIVE_BL = 0.025
"""What has changed its shape by this much is alive."""
STRETCH = 0.88, 1.06
"""A tube of less or more than this of a worm's length lacks an end, or has something stuck to one."""


class Worm:
    def __init__(self, tag: int, shape: Shape, time_s: float) -> None:
        self.tag, self.shape, self.seen_s = tag, shape, time_s
        self.radii_px, self.link_px = shape.body[:, 2].copy(), length_of(shape.body) / (NODES - 1)
        self.radius_px, self.length_px, self.contrast = shape.radius_px, shape.length_px, shape.contrast
        self.head = LiveHead(shape.line, time_s)
        self.is_alive = False
        self.flags = 0
        self.is_plain = False
        """Whether all of it is in view, touching nothing but specks."""
        self.quality = 1.0
        self.fitted_s = time_s
        """When it last had a centerline."""
        self.searched_s, self.cost = -math.inf, 0.0
        """When its tangle was last searched, and what the best guess cost."""
        self.traces = 0
        self._first_line: np.ndarray | None = None

    @property
    def head_look(self) -> float:
        return self.shape.head_look if self.is_plain else math.nan

    def expectation(self, time_s: float, shift_px: np.ndarray) -> BodyPrior:
        """It goes on along its own track."""
        glide = min(max(self.head.speed_bl_s * (time_s - self.seen_s), -0.15), 0.15) * (NODES - 1)
        body = glided(self.shape.body, self.radii_px, glide, shift_px)
        return BodyPrior(body, self.link_px, self.radius_px, 2.0, 1.5, 0.002, 6.0)

    def leash_px(self, time_s: float) -> float:
        """How far from where it is expected a part of it may well be."""
        return self.length_px * (0.02 + 0.15 * (time_s - self.fitted_s))

    def facing(self, shape: Shape) -> Shape:
        same, turned = mismatches(self.shape.line, shape.line)
        return shape if same <= turned else shape.reversed()

    def learn(self, shape: Shape, time_s: float) -> bool:
        """Learn its build from a plain tube, and say whether that is all of the worm and no more."""
        self.traces += 1
        stretch = shape.length_px / self.length_px
        is_whole = STRETCH[0] < stretch < STRETCH[1] or self.traces == 1
        share = max(1 / self.traces, min((time_s - self.seen_s) / BUILD_MEMORY_S, 0.1))
        if not is_whole:
            share *= 0.1 / max(abs(stretch - 1), 0.1) / (1 + (self.traces > 5))
        self.radii_px += share * (shape.body[:, 2] - self.radii_px)
        self.link_px += share * (length_of(shape.body) / (NODES - 1) - self.link_px)
        self.length_px += share * (shape.length_px - self.length_px)
        self.radius_px += share * (shape.radius_px - self.radius_px)
        self.contrast += share * (shape.contrast - self.contrast)
        return is_whole

    def take(self, shape: Shape, time_s: float) -> None:
        """Call it with `flags` and `is_plain` set for this frame."""
        self.shape, self.seen_s = shape, time_s
        if self.is_plain and not self.is_alive:
            self._first_line = shape.line if self._first_line is None else self._first_line
            self.is_alive = min(mismatches(self._first_line, shape.line)) > ALIVE_BL * self.length_px * (
                1 + bool(self.flags)
            )
        if not self.flags & Flag.NO_CENTERLINE.value:
            self.fitted_s = time_s
            if self.head.turns_round(shape.line, self.head_look, time_s):
                self.shape, self.radii_px = shape.reversed(), self.radii_px[::-1].copy()
