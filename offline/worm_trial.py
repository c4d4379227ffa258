"""One worm's centerlines in one experiment: what the head-swing analysis takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..behaviour.heads import settle_heads
from ..behaviour.posture import centerlines_of, lengths_and_curls


def has_extent(lines: np.ndarray) -> np.ndarray:
    """Which lines are neither missing nor a single point."""
    return np.ptp(lines[:, ::8], axis=1).sum(axis=1) > 0


@dataclass(frozen=True)
class WormTrial:
    """Build one with `of_points`."""

    name: str
    time_s: np.ndarray
    """Rising, evenly or not. Where the worm had no centerline there is no sample."""
    lines: np.ndarray
    """As sample, point from head to tail, and x or y on the plate, in `unit`."""
    is_usable: np.ndarray
    """False for a sample that shows the worm's state but must be in no trace, as when it touches another worm."""
    is_placed: np.ndarray
    """False where it is not known where on the plate the sample lies."""
    unit: str = "mm"
    head_confidence: float | None = None
    """None if the head was given."""
    track: int | None = None

    @classmethod
    def of_points(
        cls,
        name: str,
        time_s: np.ndarray,
        points: np.ndarray,
        *,
        is_head_first: bool = True,
        is_usable: np.ndarray | None = None,
        is_placed: np.ndarray | None = None,
        **fields: Any,
    ) -> "WormTrial":
        """From any three or more points along the body, in order, as sample, point, and x or y; NaN where missing.

        They are joined by a smooth curve. If the first is not known to be the head, that is found from the motion.
        """
        lines = centerlines_of(np.ascontiguousarray(points, float) if points.shape[1] >= 3 else np.empty((0, 3, 2)))
        kept = np.flatnonzero(has_extent(lines))
        time_s, lines = np.asarray(time_s, float)[kept], lines if len(kept) == len(lines) else lines[kept]
        if not is_head_first:
            is_backwards, fields["head_confidence"] = settle_heads(
                time_s, lines, np.zeros(len(lines)), lengths_and_curls(lines)[1]
            )
            lines[is_backwards] = lines[is_backwards, ::-1]
        is_usable, is_placed = (
            np.ones(len(kept), bool) if one is None else one[kept] for one in (is_usable, is_placed)
        )
        return cls(name, time_s, lines, is_usable, is_placed, **fields)
