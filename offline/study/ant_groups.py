"""The measures by which ants are compared, and the time over which two groups of them are."""

from collections.abc import Mapping
from typing import Any

from ..run_tumble.correction import CORRECTED
from ..run_tumble.estimates import Estimates

UNLIKE_DURATIONS = 1.2
"""Groups that were watched for times that differ by this factor are not compared as they are."""


def walk_measures(entry: Mapping[str, Any], region: str) -> dict[str, float | None]:
    """The paper's estimates in the "centre" or the "whole arena", and the corrected ones."""
    own = entry if region == "centre" else entry["whole_arena"]
    measures = {key: own[key] for key in Estimates._fields}
    return measures | {f"corrected_{key}": entry["corrected"][key] for key in CORRECTED}


def duration_classes(usual_s: Mapping[str, float]) -> dict[str, float]:
    """For each group, the usual duration of the shortest group that counts as equally long.

    A short trial has few runs and cannot hold a long wait, and it gives estimates only if the animal was busy. That
    shifts nearly every estimate, so groups of different classes are compared over the shorter one's time.
    """
    classes = {}
    shortest_s = None
    for name in sorted(usual_s, key=usual_s.__getitem__):
        if shortest_s is None or usual_s[name] > UNLIKE_DURATIONS * shortest_s:
            shortest_s = usual_s[name]
        classes[name] = shortest_s
    return classes
