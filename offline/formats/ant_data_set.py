"""The ant paper's public data (doi:10.1371/journal.pcbi.1014069): HDF5 with a group for each segment of a trial."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...behaviour.walk import Walls
from .animals import ReadOptions, TrackedAnimal
from .sleap_files import whole

_NOT_FACTS = "dataset", "fps", "converted_to_mm", "mm_per_pixel", "outlier"
_WALLS = "Its file has no arena, so the box around its path was taken for the walls, much as the paper's code does."


def segments_by_trial(file: Any) -> dict[str, list[str]]:
    """Empty for any other file."""
    trials = defaultdict(list)
    for name, group in file.items():
        if hasattr(group, "keys") and {"points", "frames"} <= set(group.keys()):
            trials[_text(group["points"].attrs.get("dataset", name.rpartition(":")[0] or name))].append(name)
    return dict(trials)


def read_trial(path: Path, file: Any, trial: str, segments: list[str], options: ReadOptions) -> TrackedAnimal:
    """Its segments are one animal's, and so make one trial."""
    parts, units, is_outlier = [], set(), False
    for group in (file[name] for name in segments):
        facts: Mapping[str, Any] = group["points"].attrs
        frame, xy = whole(path, group["frames"]).astype(np.int64), whole(path, group["points"]).astype(float)
        scale = 1.0 if _is_true(facts.get("converted_to_mm")) else options.mm_per_px or facts.get("mm_per_pixel")
        time_s = frame / float(facts["fps"]) if "fps" in facts else options.times_s(path, frame)
        parts.append((time_s, xy.reshape(len(frame), 1, 2) * float(scale or 1), frame))
        units.add("mm" if scale else "px")
        is_outlier |= _is_true(facts.get("outlier"))
    (unit,), (time_s, points, frame) = units, map(np.concatenate, zip(*parts, strict=True))
    attributes = file[segments[0]]["points"].attrs.items()
    metadata = {key: _text(value) for key, value in attributes if key not in _NOT_FACTS and np.ndim(value) == 0}
    walls = None
    if unit == "mm" and np.isfinite(points).any():
        (left, top), (right, bottom) = np.nanmin(points[:, 0], axis=0), np.nanmax(points[:, 0], axis=0)
        if right > left and bottom > top:
            walls = Walls((np.array([(left, top), (right, top), (right, bottom), (left, bottom)]),))
    excluded, notes = "The data set marks it as an outlier." if is_outlier else None, (_WALLS,) * bool(walls)
    return TrackedAnimal(
        trial, time_s, points, unit, frame=frame, walls=walls, metadata=metadata, excluded=excluded, notes=notes
    )


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _is_true(value: Any) -> bool:
    return _text(value).strip().lower() in ("true", "1", "1.0", "yes")
