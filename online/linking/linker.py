"""The linker, which serves any detector."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.config.arena import Arena, counts_of, label_arenas
from ...core.tracks import Event, Observation
from . import motion, roster
from .assignment import assign, neighbours
from .records import TRACK, Build

_NOWHERE = -1e9


class Linker:
    """For each frame: call `predict`, detect with the help of the tracks it returns, then call `link`."""

    def __init__(self, arenas: Sequence[Arena], count: int | None, width: int, height: int) -> None:
        self.outlines_px, counts = [arena.outline_px() for arena in arenas], counts_of(arenas, count)
        self.arenas = label_arenas(self.outlines_px, width, height)
        self.tracks = np.empty(0, TRACK)
        self.counts = np.array([count or 0 for count in counts], np.int64)
        self._issued = np.array([0] * len(counts) + [self.counts.sum()], np.int64)
        self._expected = int(self.counts.sum())
        self.previous_s = -math.inf
        self._is_first = True
        self._reported = 0
        self.is_counted = bool(self.counts.all())
        self.has_mover = False
        """Whether the last frame showed an animal that has been seen to move."""

    @property
    def is_short(self) -> bool:
        """Whether the last frame showed fewer animals than the counts call for, or none."""
        return self._reported < max(self._expected, 1)

    @property
    def lacks_half(self) -> bool:
        """Whether it showed some of the counted animals, but no more than half."""
        return 0 < 2 * self._reported <= self._expected

    def predict(self, time_s: float, build: Build) -> np.ndarray:
        motion.predict(self.tracks, time_s, build)
        return self.tracks

    def link(self, detections: np.ndarray, time_s: float, build: Build) -> Observation:
        first, found = neighbours(self.tracks, detections)
        costs = motion.pair_costs(self.tracks, detections, first, found, self.arenas, self.previous_s, build)
        choice = assign(first, found, costs, len(detections), motion.MISS_COST)
        tracks, is_outside = motion.update(self.tracks, detections, choice, self.arenas, self.previous_s, time_s, build)
        self.tracks, withdrawn, animals, rejected, self.has_mover = roster.call_roll(
            tracks, detections, is_outside, self.counts, self._issued, time_s, self._is_first
        )
        self.previous_s, self._is_first, self._reported = time_s, False, len(animals)
        return Observation(animals, rejected, _withdrawals(withdrawn) if len(withdrawn) else ())

    def sources(self) -> np.ndarray:
        """Which detection each animal that `link` has just reported is."""
        return roster.reported_sources(self.tracks, self.previous_s)

    def start_afresh(self, is_disowned: np.ndarray) -> tuple[Event, ...]:
        """The detector has learnt anew and no longer stands by these tracks, so withdraw those that never moved."""
        tracks = self.tracks
        is_counted = (tracks["id"] >= 0) & (self.counts[tracks["arena"]] > 0)
        is_doubted = is_disowned & (tracks["has_moved"] == 0)
        events = _withdrawals(tracks["id"][is_doubted & (tracks["id"] >= 0) & (tracks["seen_x"] > _NOWHERE)])
        for name, value in (("seen_s", -1e18), ("hidden_s", 0), ("seen_x", _NOWHERE)):
            tracks[name][is_doubted] = value
        for name in ("sightings", "has_moved"):  # The others must show themselves alone, and learn their build afresh.
            tracks[name][is_disowned] = 0
        self.tracks, self._is_first = tracks[is_counted | ~is_doubted], True
        return events

    def restart_trials(self, time_s: float) -> None:
        """The scene has changed in a way that is not understood, so what candidates have done so far proves nothing."""
        tracks, is_candidate = self.tracks, self.tracks["id"] < 0
        fresh = {"born_x": tracks["seen_x"], "born_y": tracks["seen_y"], "born_s": time_s, "has_moved": 0}
        for name, value in fresh.items():
            np.copyto(tracks[name], value, where=is_candidate)

    def move(self, transform: np.ndarray, since_s: float) -> None:
        """Carry arenas and tracks through the 2×3 transform that the picture underwent at `since_s`."""
        tracks = self.tracks
        linear, shift = transform[:, :2].T, transform[:, 2]
        if self.outlines_px:
            self.outlines_px = [outline @ linear + shift for outline in self.outlines_px]
            self.arenas = label_arenas(self.outlines_px, self.arenas.shape[1], self.arenas.shape[0])
        for x, y, is_left in (("seen_x", "seen_y", tracks["seen_s"] < since_s), ("born_x", "born_y", slice(None))):
            points = np.column_stack([tracks[x], tracks[y]])[is_left] @ linear + shift
            tracks[x][is_left], tracks[y][is_left] = points.T

    def typical_build(self) -> Build | None:
        """The median build of the animals that have moved and are now in plain view."""
        tracks = self.tracks
        is_sure = (tracks["id"] >= 0) & (tracks["has_moved"] > 0) & (tracks["seen_s"] == self.previous_s)
        sure = tracks[is_sure & (tracks["flags"] == 0)]
        if not len(sure):
            return None
        columns = np.sort([sure[name] for name in ("area", "length", "width", "strength")])
        return Build(*columns[:, (len(sure) - 1) // 2].tolist())


def _withdrawals(ids: np.ndarray) -> tuple[Event, ...]:
    return tuple(Event("track_withdrawn", {"track": track}) for track in ids.tolist())
