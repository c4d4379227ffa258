"""A simulated worm, which crawls along its own track, reverses, rests, coils and swings its head. Lengths are in BL."""

import cmath
import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from .gait import BACKWARD, CURL, FORWARD, REST
from .posture import POINTS, lengths_and_curls

_FINE = 4 * (POINTS - 1)
"""Points of the track in a body length."""
_NOSE, _NECK, _FRONT = (np.maximum(1 + np.arange(1 - _FINE, 1) / _FINE / reach, 0) for reach in (0.08, 0.16, 0.5))
"""For each link from tail to head, its share in the bending of these parts."""
_EXTRA_BEND, _BODY_WIDTH_BL = 0.4, 0.075
_COIL_RAD_PER_BL, _DODGE_RAD_PER_BL, _STEER_RAD_PER_BL = 8.5, 14.0, 3.0


@dataclass(frozen=True)
class CrawlModel:
    speed_bl_s: float = 0.2
    half_wave_bl: float = 0.35
    """Along the track."""
    wave_rad: float = 0.75
    irregularity: float = 0.2
    """From 0, a steady wave and a steady small swing of the head, to 1, an old worm's erratic ones."""
    forward_s: float = 16.0
    backward_s: float = 3.0
    rest_s: float = 3.0
    """Each bout lasts from half to one and a half of these times."""
    rest_chance: float = 0.25
    """That a forward bout ends in a rest rather than a reversal."""
    coil_chance: float = 0.6
    """That a reversal ends in a coil. In half of them the head slides along the body, and in half it may cross it."""


class _Mark(NamedTuple):
    place: complex
    course_rad: float
    phase_rad: float
    wave_rad: float
    stretch: float
    """The logarithm of the wavelength's departure from the model's."""


class Crawler:
    """It keeps within `outline_bl`, rows of x and y, if that is given. A seed gives the same worm at any frame rate."""

    def __init__(
        self, model: CrawlModel, seed: int | np.random.SeedSequence, outline_bl: np.ndarray | None = None
    ) -> None:
        self._model, self._rng = model, np.random.default_rng(seed)
        self._outline = None if outline_bl is None else outline_bl.astype(np.float32)
        self._middle = 0j if outline_bl is None else complex(*outline_bl.mean(axis=0))
        starts = (
            [0j] if outline_bl is None else self._rng.uniform(outline_bl.min(0), outline_bl.max(0), (50, 2)) @ (1, 1j)
        )
        start = max(starts, key=lambda place: min(self._room_bl(place), 1.5))
        course_rad, phase_rad = self._rng.uniform(0, 2 * math.pi, 2).tolist()
        self._track = deque([_Mark(start, course_rad, phase_rad, model.wave_rad, 0.0)], _FINE + 2)
        """From just behind the tail to just ahead of the head."""
        self._coil_rad, self._dodge = 0.0, 0.0
        for _ in range(_FINE + 1):
            self._extend(1)
        self._hertz, self._phases = self._rng.uniform(0.35, 1.2, 12), self._rng.uniform(0, 2 * math.pi, 12)
        self._time_s, self._offset = 0.0, 0.0
        self._state, self._bout_end_s = FORWARD, self._rng.uniform(0.2, 1.5) * model.forward_s

    def at(self, time_s: float) -> tuple[np.ndarray, int]:
        """Its centerline, head first, and its state. Times must not go back."""
        while self._time_s < time_s:
            until_s = min(time_s, self._bout_end_s)
            way = (self._state == FORWARD) - (self._state == BACKWARD)
            self._offset += way * self._model.speed_bl_s * _FINE * (until_s - self._time_s)
            while not 0 <= self._offset < 1:
                self._extend(way)
                self._offset -= way
            self._time_s = until_s
            if until_s == self._bout_end_s:
                self._next_bout()
        track = np.array([mark.place for mark in self._track])
        links = np.diff(track[:-1] + self._offset * np.diff(track))
        # The front bends more than the track that the rest follows, and the head swings besides.
        waves_rad = np.array([mark.wave_rad * math.sin(mark.phase_rad) for mark in self._track])
        waves_rad = waves_rad[1:-1] + self._offset * np.diff(waves_rad[1:])
        steady_rad, erratic_rad = self._swings_rad(time_s)
        links *= np.exp(1j * (_EXTRA_BEND * waves_rad * _FRONT + steady_rad * _NOSE + erratic_rad * _NECK))
        body = track[0] + self._offset * (track[1] - track[0]) + np.append(0, np.cumsum(links))
        line = np.column_stack([body.real, body.imag])[:: -_FINE // (POINTS - 1)].copy()
        return line, CURL if lengths_and_curls(line[None])[1][0] else self._state

    def _swings_rad(self, time_s: float) -> tuple[float, float]:
        erratic = np.sin(2 * math.pi * self._hertz * time_s + self._phases).sum() / math.sqrt(len(self._hertz) / 2)
        steady_rad = 0.4 * math.sin(math.pi * time_s * self._model.speed_bl_s / 0.085)
        return steady_rad, math.tanh(0.8 * self._model.irregularity * erratic)

    def _next_bout(self) -> None:
        model, (chance, length, turn, kind) = self._model, self._rng.random(4)
        before = self._state
        self._state = FORWARD if before != FORWARD else REST if chance < model.rest_chance else BACKWARD
        mean_s = {FORWARD: model.forward_s, BACKWARD: model.backward_s, REST: model.rest_s}[self._state]
        self._bout_end_s += (0.5 + length) * mean_s
        self._coil_rad = 0.0
        if before == BACKWARD and chance < model.coil_chance:
            side = math.copysign(1, math.cos(self._track[-1].phase_rad))
            self._coil_rad, self._dodge = side * (4.4 + 1.2 * turn), -side * (kind < 0.5)
            self._bout_end_s += 1.5 / model.speed_bl_s

    def _extend(self, way: int) -> None:
        """Lay one more point of track, ahead of the head if `way` is 1, and behind the tail if it is -1."""
        model, end, step = self._model, self._track[-1 if way > 0 else 0], 1 / _FINE
        wander, wobble = self._rng.standard_normal(2) * math.sqrt(step)
        ahead = way * cmath.rect(1, end.course_rad)
        turn_rad, wave_rad = (0.15 + 0.5 * model.irregularity) * wander, model.wave_rad
        if way > 0 and self._dodge and self._is_blocked(end):
            turn_rad, wave_rad, self._coil_rad = self._dodge * _DODGE_RAD_PER_BL * step, 0.0, 0.0
        elif way > 0 and abs(self._coil_rad) > 0.1:
            turn_rad, wave_rad = math.copysign(_COIL_RAD_PER_BL * step, self._coil_rad), 0.0
            self._coil_rad -= turn_rad
        elif self._room_bl(end.place + 0.8 * ahead) < 0.25 or self._room_bl(end.place + 0.2 * ahead) < 0.45:
            turn_rad += math.copysign(_STEER_RAD_PER_BL * step, ((self._middle - end.place) / ahead).imag)
        stretch = end.stretch * (1 - 2 * step) + (0.1 + 0.7 * model.irregularity) * wobble
        phase_rad = end.phase_rad + way * math.pi * step / model.half_wave_bl / math.exp(stretch)
        wave_rad = end.wave_rad + 6 * step * (wave_rad - end.wave_rad)
        link = cmath.rect(way * step, end.course_rad + turn_rad + wave_rad * math.sin(phase_rad))
        mark = _Mark(end.place + link, end.course_rad + turn_rad, phase_rad, wave_rad, stretch)
        (self._track.append if way > 0 else self._track.appendleft)(mark)

    def _is_blocked(self, end: _Mark) -> bool:
        nose = end.place + 0.06 * _FINE * (end.place - self._track[-2].place)
        return any(abs(self._track[index].place - nose) < _BODY_WIDTH_BL for index in range(0, round(0.7 * _FINE), 4))

    def _room_bl(self, place: complex) -> float:
        if self._outline is None:
            return math.inf
        return cv2.pointPolygonTest(self._outline, (place.real, place.imag), True)
