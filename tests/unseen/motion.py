"""How a scene's animals move. Places are complex numbers x + iy in pixels, and BL is one body length."""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

LINKS = 24
"""A spine has this many links, and an animal moves one link at a time."""
WAVES = {"crawling": (0.75, 0.7), "stout": (0.35, 1.1), "fish": (0.12, 1.3)}
"""For bodies that follow their own path: the amplitude of its wave in radians, and its wavelength in BL."""
LEAST_TRAVEL_BL = 2.0
"""Every animal moves at least so far, so that a person could tell it from debris."""
DRIFT_SHARE = {"swimming": 0.3, "folding": 0.03}
"""Worms that bend in place travel at this share of their speed."""
RIM_SHARE = 0.08
"""The rim stands this share of the picture's shorter side inside its edge."""


class Pose(NamedTuple):
    spine: np.ndarray
    """From head to tail."""
    travel_bl: float
    """How far the animal has gone, or bent. It drives the legs and the tail."""


class Wall:
    """The rim, or the edge of the picture."""

    def __init__(self, recipe):
        self.centre = complex(recipe.width - 1, recipe.height - 1) / 2
        margin_px = 0 if recipe.rim == "none" else RIM_SHARE * min(recipe.width, recipe.height)
        self._half_width = self.centre.real - margin_px
        self._half_height = self.centre.imag - margin_px
        self._is_round = recipe.rim == "round"

    def clearance_px(self, place):
        """The distance from the wall, which is negative beyond it. Takes an array too."""
        offset = place - self.centre
        if self._is_round:
            return min(self._half_width, self._half_height) - abs(offset)
        return np.minimum(self._half_width - abs(offset.real), self._half_height - abs(offset.imag))

    def inwards(self, place):
        offset = place - self.centre
        if self._is_round:
            return -offset / max(abs(offset), 1e-9)
        if self._half_width - abs(offset.real) < self._half_height - abs(offset.imag):
            return complex(-math.copysign(1, offset.real))
        return complex(0, -math.copysign(1, offset.imag))

    def mirrored(self, places):
        """The mirror image of a body in the nearest part of the wall."""
        middle = places.mean()
        normal = self.inwards(middle)
        depth_px = self.clearance_px(middle) + ((places - middle) / normal).real
        return places - 2 * depth_px * normal


class Walker:
    """One animal. It wanders, and turns away from the wall and from its nearest neighbour, which it may still touch."""

    def __init__(self, recipe, rng, length_px, start, course_rad):
        self.length_px = length_px
        self._recipe = recipe
        self._rng = rng
        self._wall = Wall(recipe)
        self._course_rad = course_rad
        self._phase_rad = rng.uniform(0, 2 * math.pi)
        self._travel_bl = rng.uniform(0, 10)
        self._links_due = 0.0
        self._is_reversed = False
        self._stroke_s = rng.uniform(0.6, 1.2) if recipe.shape == "swimming" else rng.uniform(3, 7)
        self._follows_path = recipe.shape in WAVES
        lead_px = length_px * (1.5 if self._follows_path else 1)
        self._path = deque([start - cmath.rect(lead_px, course_rad)], maxlen=LINKS + 2)
        for _ in range(LINKS + 1):
            self._extend_path()
        self._path = deque(np.array(self._path) + start - self.place, maxlen=LINKS + 2)

    @property
    def place(self):
        return self._path[LINKS // 2] if self._follows_path else self._path[-1]

    def advance(self, distance_bl, neighbour):
        """Go on, away from the nearest other walker, if there is one."""
        self._travel_bl += distance_bl
        self._links_due += distance_bl * DRIFT_SHARE.get(self._recipe.shape, 1) * LINKS
        while self._links_due >= 1:
            self._steer(neighbour)
            self._extend_path()
            self._links_due -= 1

    def reverse(self):
        """Let the other end lead."""
        self._path.reverse()
        self._is_reversed = not self._is_reversed
        self._links_due = 1 - self._links_due
        self._course_rad = cmath.phase(self._path[-1] - self._path[-2])
        self._phase_rad = 0.0

    def pose(self):
        path = np.array(self._path)
        trail = path[:-1] + self._links_due * np.diff(path)
        if self._follows_path:
            return Pose(trail if self._is_reversed else trail[::-1], self._travel_bl)
        facing_rad = cmath.phase(trail[-1] - trail[-5])
        links = -np.exp(1j * (facing_rad + self._bends_rad())) * self.length_px / LINKS
        spine = np.r_[0, np.cumsum(links)]
        return Pose(spine - spine.mean() + trail[-1], self._travel_bl)

    def _bends_rad(self):
        """The direction of each link of a body that does not follow its path."""
        along = np.linspace(-0.5, 0.5, LINKS)
        stroke_rad = 2 * math.pi * self._travel_bl / self._recipe.speed_bl_s / self._stroke_s
        if self._recipe.shape == "swimming":
            return 0.95 * np.sin(stroke_rad - 2 * math.pi * along / 1.6)
        if self._recipe.shape == "folding":
            fold_rad = 1.65 - 0.9 * ((1 + math.sin(stroke_rad)) / 2) ** 3
            return fold_rad * np.tanh(9 * along) + 0.25 * np.sin(1.7 * stroke_rad - 9 * along)
        return np.zeros(LINKS)

    def _steer(self, neighbour):
        self._course_rad += self._rng.normal(0, 0.08)
        lead = self._path[-1]
        if self._recipe.habit == "visiting":
            self._course_rad += self._rng.normal(0, 0.02)
        elif self._wall.clearance_px(lead) < self.length_px * (0.45 if self._follows_path else 0.6):
            self._turn_towards(self._wall.inwards(lead), 0.3)
            return
        if neighbour and abs(neighbour.place - lead) < 0.55 * (self.length_px + neighbour.length_px):
            self._turn_towards(lead - neighbour.place, 0.08 if self._recipe.is_worm else 0.25)

    def _turn_towards(self, direction, most_rad):
        """Turn until the course has some part in this direction."""
        off_rad = cmath.phase(direction / cmath.rect(1, self._course_rad))
        if abs(off_rad) > 1.3:
            self._course_rad += math.copysign(most_rad, off_rad)

    def _extend_path(self):
        amplitude_rad, wavelength_bl = WAVES.get(self._recipe.shape, (0, 1))
        self._phase_rad += 2 * math.pi / wavelength_bl / LINKS
        heading_rad = self._course_rad + amplitude_rad * math.sin(self._phase_rad)
        self._path.append(self._path[-1] + cmath.rect(self.length_px / LINKS, heading_rad))


def poses_of(recipe):
    """For each frame, the pose of each animal."""
    rng = recipe.random("motion")
    walkers = []
    steps_bl = []
    for length_px in recipe.lengths_px:
        walkers.append(Walker(recipe, rng, length_px, *_start(recipe, rng, length_px, walkers)))
        steps_bl.append(_steps_bl(recipe, rng))
    reversal_chance = 0.08 / recipe.fps if recipe.shape == "crawling" and recipe.habit != "visiting" else 0
    poses = []
    for frame_steps_bl in np.transpose(steps_bl):
        places = np.array([walker.place for walker in walkers])
        distances_px = np.abs(places[:, None] - places) + np.diag(np.full(len(places), np.inf))
        for walker, step_bl, nearest in zip(walkers, frame_steps_bl, distances_px.argmin(axis=1), strict=True):
            if step_bl and rng.random() < reversal_chance:
                walker.reverse()
            walker.advance(step_bl, walkers[nearest] if len(walkers) > 1 else None)
        poses.append([walker.pose() for walker in walkers])
    return poses


def _start(recipe, rng, length_px, others):
    """A place and a course: out of view and facing it for a visitor, and else clear of the wall and the others."""
    wall = Wall(recipe)
    if recipe.habit == "visiting":
        outwards = cmath.rect(1, rng.uniform(0, 2 * math.pi))
        start = wall.centre
        while wall.clearance_px(start) > -length_px:
            start += outwards
        return start, cmath.phase(wall.inwards(start)) + rng.uniform(-0.3, 0.3)
    tries = rng.uniform(0, recipe.width, 200) + 1j * rng.uniform(0, recipe.height, 200)
    room_bl = wall.clearance_px(tries) / length_px / 0.6
    for other in others:
        room_bl = np.minimum(room_bl, np.abs(tries - other.place) / (0.6 * (length_px + other.length_px)))
    return tries[np.argmax(np.minimum(room_bl, 1))], rng.uniform(0, 2 * math.pi)


def _steps_bl(recipe, rng):
    """How far one animal goes in each frame."""
    frames = recipe.frames
    share = np.arange(frames) / frames
    is_moving = np.ones(frames, bool)
    if recipe.habit == "resting":
        for _ in range(3):
            start = rng.uniform(-0.1, 0.9)
            is_moving[(share > start) & (share < start + rng.uniform(0.1, 0.27))] = False
    elif recipe.habit == "late":
        is_moving = share > rng.uniform(0.6, 0.88)
    elif recipe.habit == "visiting":
        is_moving = share > rng.uniform(0.15, 0.65)
    pace = rng.uniform(0.7, 1) * (1 + 0.25 * np.sin(share * rng.uniform(10, 40)))
    steps_bl = recipe.speed_bl_s / recipe.fps * pace * is_moving
    if recipe.shape in DRIFT_SHARE:
        return steps_bl
    return steps_bl * max(1, LEAST_TRAVEL_BL / steps_bl.sum())
