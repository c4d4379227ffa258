"""One value of each measure for each animal of a study."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..head_swing.group import WormGroup
from ..motion.activity_measures import COMPARED_ACTIVITY
from ..run_tumble.ensemble import Ensemble
from .ant_groups import walk_measures
from .design import Design, Entry, Group
from .worm_groups import common_segments, comparable_measures

SHORTENED_BEYOND = 1.05
"""A trial that is longer than a common duration by less than this factor is compared as it is."""

ByAnimal = dict[str, np.ndarray]
"""By measure, a value for each animal of a group; NaN for those that have none."""
Shorten = Callable[[Sequence[Entry], float], list[Entry]]
"""Analyses the trials of these entries again, over only so many seconds from their start."""


class Measuring:
    """Reads the measures from the trials of an analysis that are in a design's groups."""

    def __init__(self, analysed: Ensemble | WormGroup, design: Design) -> None:
        self._entries = [trial.entry for trial in analysed.trials]
        used = [index for group in design.groups for index in group.trials]
        self.region: str | None = None
        """For ants, where the paper's estimates are from: the "centre", or the "whole arena" if no centre is known."""
        self.common_segments: dict[str, int] = {}
        """For worms, the number of segments of each kind from which a peak is taken."""
        if isinstance(analysed, WormGroup):
            worms, settings = analysed.trials, analysed.settings
            self.common_segments = common_segments([worms[index] for index in used], settings)
            own = {index: comparable_measures(worms[index], self.common_segments, settings) for index in used}
        else:
            has_centre = any(self._entries[index]["centre_s"] for index in used)
            self.region = "centre" if has_centre else "whole arena"
            own = {index: walk_measures(self._entries[index], self.region) for index in used}
        self._rows = {index: own[index] | self._entries[index]["activity"] for index in used}
        self.own_measures = [measure for measure in own[used[0]] if self._is_known(measure)]
        """Those of the analysis that any animal has."""
        activity = [measure for measure in COMPARED_ACTIVITY if self._is_known(measure)]
        if "mean_speed_mm_s" in activity and "mean_speed_px_s" in activity:
            activity.remove("mean_speed_px_s")
        self.measures = [*self.own_measures, *activity]
        """Those that are compared."""

    def of_group(self, group: Group) -> ByAnimal:
        """Every value that a trial has, whether it is compared or not."""
        return _by_animal(group, self._rows, list(dict.fromkeys(key for row in self._rows.values() for key in row)))

    def over_beginning(self, groups: Sequence[Group], duration_s: float, shorten: Shorten) -> dict[str, ByAnimal]:
        """By group's name, the compared measures of ants over only so much of each trial."""
        assert self.region
        used = [index for group in groups for index in group.trials]
        longer = [index for index in used if self._watched_s(index) > SHORTENED_BEYOND * duration_s]
        rows = dict(self._rows)
        for index, entry in zip(longer, shorten([self._entries[index] for index in longer], duration_s), strict=True):
            rows[index] = walk_measures(entry, self.region) | entry["activity"]
        return {group.name: _by_animal(group, rows, self.measures) for group in groups}

    def usual_duration_s(self, group: Group) -> float:
        return float(np.median([self._watched_s(index) for index in group.trials]))

    def _watched_s(self, index: int) -> float:
        return self._entries[index]["activity"]["watched_s"]

    def _is_known(self, measure: str) -> bool:
        return any(row.get(measure) is not None for row in self._rows.values())


def known(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _by_animal(group: Group, rows: Mapping[int, Mapping[str, Any]], measures: Sequence[str]) -> ByAnimal:
    return {
        measure: np.array([_mean([rows[index].get(measure) for index in animal]) for animal in group.animals])
        for measure in measures
    }


def _mean(values: list[float | None]) -> float:
    given = [value for value in values if value is not None]
    return sum(given) / len(given) if given else np.nan
