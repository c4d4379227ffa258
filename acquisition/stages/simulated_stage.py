"""A stage with a real one's delay and limited speed, which moves the simulated camera's view."""

import cmath
import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Self

from ...core.config.stages import SimulatedStageSettings, StageSettings
from ...core.errors import RigtrackError
from ..protocols import Camera
from ..simulated import SimulatedCamera

KEPT_MOVES = 64
"""The camera may draw a frame late, and then asks where the stage was a moment ago."""


class _Move(NamedTuple):
    start_s: float
    end_s: float
    start_mm: complex
    end_mm: complex

    def at(self, time_s: float) -> complex:
        if time_s >= self.end_s:
            return self.end_mm
        share = (time_s - self.start_s) / (self.end_s - self.start_s)
        return self.start_mm + share * (self.end_mm - self.start_mm)


class SimulatedStage:
    def __init__(self, settings: SimulatedStageSettings, clock: Callable[[], float] = time.perf_counter) -> None:
        self._settings = settings
        self._clock = clock
        self._moves = deque([_Move(-math.inf, -math.inf, 0j, 0j)], maxlen=KEPT_MOVES)

    @classmethod
    def open(cls, settings: StageSettings, camera: Camera) -> Self:
        assert isinstance(settings, SimulatedStageSettings)
        if not isinstance(camera, SimulatedCamera):
            raise RigtrackError("A simulated stage moves only a simulated camera. Choose another kind of stage.")
        stage = cls(settings)
        camera.view_mm_at = stage.view_mm_at
        return stage

    def view_mm_at(self, time_s: float) -> complex:
        """How far the view had moved over the plate at a time on the clock, along the picture's axes."""
        place_mm = self._position_mm_at(time_s)
        if self._settings.mirrored:
            place_mm = place_mm.conjugate()
        return place_mm * cmath.rect(1, math.radians(self._settings.turn_deg))

    def position_mm(self) -> complex:
        return self._position_mm_at(self._clock())

    def is_moving(self) -> bool:
        return self._clock() < self._moves[-1].end_s

    def move_to(self, place_mm: complex) -> None:
        start_mm = self.position_mm()
        start_s = self._clock() + self._settings.delay_s
        duration_s = abs(place_mm - start_mm) / self._settings.speed_mm_s
        self._moves.append(_Move(start_s, start_s + duration_s, start_mm, place_mm))

    def stop(self) -> None:
        now_s = self._clock()
        place_mm = self._position_mm_at(now_s)
        self._moves.append(_Move(now_s, now_s, place_mm, place_mm))

    def _position_mm_at(self, time_s: float) -> complex:
        moves = list(self._moves)  # The camera's thread asks while the stage's adds a move.
        for move in reversed(moves):
            if move.start_s <= time_s:
                return move.at(time_s)
        return moves[0].start_mm
