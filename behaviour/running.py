"""Each live animal's provisional state, and its run-and-tumble estimates so far."""

from typing import Any

import numpy as np

from ..core.config.run_tumble import RunTumbleSettings
from ..core.tracks import ANIMAL, NO_REJECTED, Flag, Observation
from .discretiser import TALLY, WALKER, Rules, follow, new_memory

_BREAKING = (Flag.JUMPED | Flag.DISTURBED).value


class RunningEstimates:
    def __init__(self, settings: RunTumbleSettings, mm_per_px: float, frame_interval_s: float) -> None:
        self._rules, self._mm_per_px = Rules.of(settings), mm_per_px
        self._longest_interval_s = settings.max_gap_s + 1.01 * frame_interval_s
        self._walkers, self._tallies, self._memory = np.empty(0, WALKER), np.empty(0, TALLY), new_memory(0, self._rules)
        self.step(Observation(np.empty(0, ANIMAL), NO_REJECTED), 0.0)  # Compiles before the first frame.

    def step(self, observation: Observation, time_s: float) -> dict[str, Any]:
        """Take a frame's animals, and return their columns for the stream."""
        animals = observation.animals
        if len(animals) and (needed := int(animals["track"][-1]) + 1) > len(self._walkers):
            self._grow(2 * needed - len(self._walkers))
        speeds, runs, run_times, kappas, exponents = follow(
            self._walkers,
            self._tallies,
            self._memory,
            animals,
            time_s,
            self._mm_per_px,
            self._longest_interval_s,
            _BREAKING,
            self._rules,
        ).tolist()
        least = self._rules.speed_mm_s
        return {
            "state": ["run" if speed >= least else "wait" if speed < least else None for speed in speeds],
            "speed_mm_s": speeds,
            "runs": list(map(int, runs)),
            "run_time_s": run_times,
            "turn_kappa": kappas,
            "wait_exponent": exponents,
        }

    def restart(self) -> None:
        """Forget the estimates, as a recording begins, but keep following the animals."""
        self._tallies = np.zeros_like(self._tallies)

    def _grow(self, more: int) -> None:
        fresh = np.zeros(more, WALKER)
        fresh["at_s"] = -np.inf
        self._walkers = np.concatenate([self._walkers, fresh])
        self._tallies = np.concatenate([self._tallies, np.zeros(more, TALLY)])
        self._memory = np.concatenate([self._memory, new_memory(more, self._rules)])
