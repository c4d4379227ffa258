"""Trials from tables of times and positions, and from other trackers' files."""

from pathlib import Path

from .formats.animals import ReadOptions
from .formats.bodies import as_trial
from .formats.reading import in_millimetres, read_included
from .trial import Trial


def read_table(path: Path | str, options: ReadOptions | None = None) -> list[Trial]:
    """A trial for each animal that is not excluded, at the centre of its keypoints.

    See docs/formats.md for what the file may be.
    """
    options = options or ReadOptions()
    return [as_trial(name, in_millimetres(animal, options.mm_per_px)) for name, animal in read_included(path, options)]
