"""Worms from WCON, the Worm tracker Commons Object Notation."""

from pathlib import Path

from .formats.bodies import as_worm
from .formats.reading import read_included
from .worm_trial import WormTrial


def read_wcon(path: Path | str) -> list[WormTrial]:
    """A trial for each worm of a file, of the chunks that it names, or of all the files in a zip archive."""
    return [as_worm(name, animal) for name, animal in read_included(path)]
