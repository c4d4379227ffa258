"""The ant paper's public data (doi:10.1371/journal.pcbi.1014069): HDF5 with a group for each segment of a trial."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...behaviour.walk import Walls
from .animals import ReadOptions, TrackedAnimal
from .clocks import Times, kept_times_notes, times_of_frames
from .hdf5 import text_of, whole

_NOT_METADATA = "dataset", "fps", "converted_to_mm", "mm_per_pixel", "outlier"
GUESSED_WALLS = (
    "Its file has no arena, so the box around its path was taken for the walls, much as the paper's code does."
)


def segments_by_trial(file: Any) -> dict[str, list[str]]:
    """The names of each trial's groups. It is empty for a file of any other kind."""
    trials = defaultdict(list)
    for name, group in file.items():
        if hasattr(group, "keys") and {"points", "frames"} <= set(group.keys()):
            trials[text_of(group["points"].attrs.get("dataset", name.rpartition(":")[0] or name))].append(name)
    return dict(trials)


def read_trial(path: Path, file: Any, trial: str, segments: list[str], options: ReadOptions) -> TrackedAnimal:
    """Join a trial's segments, which are all of one animal."""
    parts = []
    units = set()
    notes: tuple[str, ...] = ()
    is_outlier = False
    for group in (file[name] for name in segments):
        stated: Mapping[str, Any] = group["points"].attrs
        frame = whole(path, group["frames"]).astype(np.int64)
        xy = whole(path, group["points"]).astype(float)
        scale = 1.0 if _is_true(stated.get("converted_to_mm")) else options.mm_per_px or stated.get("mm_per_pixel")
        if "fps" in stated:
            times = Times(frame / float(stated["fps"]), kept_times_notes(options.fps, float(stated["fps"])))
        else:
            times = times_of_frames(path, frame, options.fps)
        notes = times.notes
        parts.append((times.time_s, xy.reshape(len(frame), 1, 2) * float(scale or 1), frame))
        units.add("mm" if scale else "px")
        is_outlier |= _is_true(stated.get("outlier"))
    (unit,) = units
    time_s, points, frame = map(np.concatenate, zip(*parts, strict=True))
    attributes = file[segments[0]]["points"].attrs.items()
    metadata = {key: text_of(value) for key, value in attributes if key not in _NOT_METADATA and np.ndim(value) == 0}
    walls = _box_around(points[:, 0]) if unit == "mm" else None
    if walls:
        notes = (*notes, GUESSED_WALLS)
    excluded = "The data set marks it as an outlier." if is_outlier else None
    return TrackedAnimal(
        trial, time_s, points, unit, frame=frame, walls=walls, metadata=metadata, excluded=excluded, notes=notes
    )


def _box_around(xy: np.ndarray) -> Walls | None:
    if not np.isfinite(xy).any():
        return None
    left, top = np.nanmin(xy, axis=0)
    right, bottom = np.nanmax(xy, axis=0)
    if not (right > left and bottom > top):
        return None
    return Walls((np.array([(left, top), (right, top), (right, bottom), (left, bottom)]),))


def _is_true(value: Any) -> bool:
    return text_of(value).strip().lower() in ("true", "1", "1.0", "yes")
