"""Trials from tables of times and positions, and from other trackers' files."""

from pathlib import Path

from .formats.animals import ReadOptions
from .formats.bodies import as_trial
from .formats.reading import in_millimetres, read_animals, trial_names
from .trial import Trial


def read_table(path: Path | str, options: ReadOptions | None = None) -> list[Trial]:
    """A trial for each animal, at the centre of its keypoints. See docs/formats.md for what the file may be."""
    animals = [in_millimetres(one, options and options.mm_per_px) for one in read_animals(path, options)]
    return list(map(as_trial, trial_names(Path(path), animals), animals))
