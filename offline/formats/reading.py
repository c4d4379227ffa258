"""Opening another tool's file of tracks, whichever it is."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from natsort import natsorted

from ...core.errors import RigtrackError
from . import wcon_files
from .animals import ReadOptions, TrackedAnimal
from .ant_data_set import read_trial, segments_by_trial
from .bodies import with_chosen_points, without_placeholders
from .deeplabcut_files import read_deeplabcut
from .grids import SPREADSHEETS
from .sleap_files import read_analysis, read_slp
from .table_files import read_table_file

HDF5 = ".h5", ".hdf5", ".hdf", ".slp"
SUFFIXES = ".csv", ".tsv", ".txt", ".dat", *SPREADSHEETS, *HDF5, *wcon_files.SUFFIXES


def read_animals(path: Path | str, options: ReadOptions | None = None, part: str | None = None) -> list[TrackedAnimal]:
    """Every animal of the file that was ever seen; or, given one of its `parts_of`, those of that part."""
    path, options = Path(path), options or ReadOptions()
    if is_wcon(path):
        animals = wcon_files.read_wcon_file(path)
    elif path.suffix.lower() in HDF5:
        with _opened(path) as file:
            animals = _read_hdf5(path, file, options, part)
    else:
        animals = read_table_file(path, options)
    tidy = []
    for animal in natsorted(animals, key=lambda one: one.label):
        if options.min_score and animal.scores is not None:
            animal.points[animal.scores < options.min_score] = float("nan")
        animal = with_chosen_points(path, without_placeholders(path, animal.tidied(path)), options.keypoints)
        tidy += [animal] if len(animal.time_s) else []
    if not (tidy or is_wcon(path) or part):
        raise RigtrackError(f"{path} has no row with a time and a position. Check that it holds the tracks.")
    return tidy


def in_millimetres(animal: TrackedAnimal, mm_per_px: float | None) -> TrackedAnimal:
    """As it is, if it has them already or there is no scale."""
    return replace(animal, points=animal.points * mm_per_px, unit="mm") if mm_per_px and animal.unit == "px" else animal


def trial_names(path: Path, animals: list[TrackedAnimal]) -> list[str]:
    stem, kind = stem_of(path), "worm" if is_wcon(path) else "track"
    return [f"{stem}, {kind} {animal.label}" if len(animals) > 1 else stem for animal in animals]


def stem_of(path: Path) -> str:
    return path.name if path.is_dir() else path.stem.removesuffix(".wcon").removesuffix(".analysis")


def parts_of(path: Path) -> list[str]:
    """The names of the trials that can be read one by one, for a file that holds a whole study."""
    if path.suffix.lower() in HDF5:
        with suppress(RigtrackError), _opened(path) as file:
            return natsorted(segments_by_trial(file))
    return []


def is_wcon(path: Path) -> bool:
    return path.suffix.lower() in wcon_files.SUFFIXES


def _read_hdf5(path: Path, file: Any, options: ReadOptions, part: str | None) -> list[TrackedAnimal]:
    if "instances" in file and "frames" in file:
        return read_slp(path, file, options)
    if "tracks" in file and "node_names" in file:
        return read_analysis(path, file, options)
    if trials := segments_by_trial(file):
        return [read_trial(path, file, trial, trials[trial], options) for trial in ([part] if part else trials)]
    if group := next((group for group in file.values() if "pandas_type" in group.attrs), None):
        return read_deeplabcut(path, group, options)
    raise RigtrackError(f"{path} is from neither SLEAP, DeepLabCut nor the ant paper. Save its tracks as a CSV table.")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    path.stat()  # A file that is missing is no damaged one.
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, LookupError, ValueError, TypeError, AttributeError, EOFError, pickle.UnpicklingError) as error:
        raise RigtrackError(f"{path} is damaged, or holds no tracks: {error}. Export it afresh.") from None
