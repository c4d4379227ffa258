"""idtracker.ai's `trajectories.h5`, which has every animal's centroid in every frame, in pixels."""

from pathlib import Path
from typing import Any

import numpy as np

from .animals import ReadOptions, TrackedAnimal
from .clocks import times_of_frames
from .hdf5 import text_of, whole
from .units import length_unit

_UNNAMED_UNIT = (
    "It was calibrated in a unit that it does not name, so its positions were left in pixels. Name that with --unit."
)


def read_idtracker(path: Path, file: Any, options: ReadOptions) -> list[TrackedAnimal]:
    trajectories = whole(path, file["trajectories"]).astype(float)
    if trajectories.ndim != 3 or trajectories.shape[2] != 2:
        raise ValueError("its trajectories are not by frame, animal, and x or y")
    frames = np.arange(len(trajectories))
    times = times_of_frames(path, frames, options.fps, float(file.attrs.get("frames_per_second", 0)))
    labels = [text_of(label) for label in file.attrs.get("identities_labels", ())]
    if len(set(labels)) != trajectories.shape[1]:
        labels = [str(number + 1) for number in range(trajectories.shape[1])]
    unit = "px"
    notes = times.notes
    px_per_unit = float(file.attrs.get("length_unit", -1))
    if px_per_unit > 0 and not options.mm_per_px:
        named = length_unit(options.unit or "")
        if named is None:
            notes = (*notes, _UNNAMED_UNIT)
        elif named[0] == "mm":
            unit = "mm"
            trajectories *= named[1] / px_per_unit
    return [
        TrackedAnimal(label, times.time_s, trajectories[:, [index]], unit, frame=frames, notes=notes)
        for index, label in enumerate(labels)
    ]
