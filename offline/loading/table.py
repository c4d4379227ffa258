"""`rigtrack.load`: tracks as a tidy pandas table. See docs/notebooks.md for its columns."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from ..formats.animals import ReadOptions
from .gathering import Gathered, Paths, gather, read_options
from .metadata_columns import metadata_columns
from .reading import MEASURES, Request
from .tracks import LoadedInput, LoadedTrack

_IDENTITY = "recording", "frame", "time_s", "track", "arena_name", "class_name"
_MOTION = "x_px", "y_px", "speed_px_s", "x_mm", "y_mm", "speed_mm_s", "weight_s"
OWN_COLUMNS = *_IDENTITY, *_MOTION, *MEASURES, "verdict"
"""All that a table can have beside the metadata. A key's column has the same name whichever of them are present."""
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
"""A track's name that an integer would spell in the same way."""


class _Animal(NamedTuple):
    source: LoadedInput
    track: LoadedTrack


def load(
    inputs: Paths,
    *,
    fps: float | None = None,
    mm_per_px: float | None = None,
    options: ReadOptions | None = None,
    ignore: Paths = (),
) -> pd.DataFrame:
    """Return a table with a row for each animal and frame, in the order of recording, track and time.

    `inputs` is a recording, another tracker's file, a folder of these, or a list of any of them. Edits are applied.
    Excluded tracks, likely debris and copies are left out, as in a report. Those, and whatever an input lacks, are
    named in a `LoadWarning` and in the table's `attrs`. An input that cannot be read raises a `RigtrackError`.
    Animals whose tracking is unreliable are kept, named in the warning, and marked in the column `verdict`.

    Speeds are the report's: they are measured over about a sixth of a second, and are NaN across a gap, a jump or a
    knock. Weighted by the column `weight_s`, a track's mean speed is exactly that of its report.

    - `fps` is the rate of files that only count frames.
    - `mm_per_px` is a scale for all inputs in pixels. It replaces a recording's own.
    - `options` says more about how to read other trackers' files.
    - `ignore` lists files and folders inside the inputs that must not be read.
    """
    gathered = gather(inputs, ignore, Request(read_options(options, fps, mm_per_px)))
    table = _table_of(gathered)
    table.attrs = {
        "missing": gathered.missing,
        "inputs": msgspec.to_builtins(gathered.records),
        "rigtrack": version("rigtrack"),
    }
    gathered.warn()
    return table


def _table_of(gathered: Gathered) -> pd.DataFrame:
    animals = [_Animal(source, track) for source in gathered.inputs for track in source.tracks]
    tracks = [animal.track for animal in animals]
    animal_of_row = np.repeat(np.arange(len(tracks)), [len(track.time_s) for track in tracks])

    def for_each_row(of_animals: pd.Series) -> Any:
        return of_animals.array.take(animal_of_row)

    columns = {
        "recording": for_each_row(_categories([animal.source.name for animal in animals])),
        "frame": _whole_numbers(_joined(tracks, [track.frame for track in tracks])),
        "time_s": _joined(tracks, [track.time_s for track in tracks]),
        "track": for_each_row(_track_names(tracks)),
        "arena_name": for_each_row(_categories([track.arena_name for track in tracks])),
    }
    if any(track.class_name for track in tracks):
        columns["class_name"] = for_each_row(_categories([track.class_name for track in tracks]))
    columns |= _motion_columns(animals, "px")
    if any(source.scale_to("mm") for source in gathered.inputs):
        columns |= _motion_columns(animals, "mm")
    columns["weight_s"] = _joined(tracks, [track.speeds.weight_s for track in tracks])
    if any(track.measures for track in tracks):
        columns |= {name: _joined(tracks, [track.measures.get(name) for track in tracks]) for name in MEASURES}
        columns["flags"] = _whole_numbers(columns["flags"])
        columns["state"] = pd.Categorical(columns["state"])
    if any(track.verdict for track in tracks):
        columns["verdict"] = for_each_row(_categories([track.verdict for track in tracks]))
    for name, values in metadata_columns([track.metadata for track in tracks], OWN_COLUMNS).items():
        columns[name] = for_each_row(values)
    return pd.DataFrame(columns, copy=False)


def _motion_columns(animals: Sequence[_Animal], unit: str) -> dict[str, np.ndarray]:
    """Positions and speed in the unit, with NaN for the inputs that cannot be put into it."""
    x = [np.empty(0)]
    y = [np.empty(0)]
    speed = [np.empty(0)]
    for source, track in animals:
        scale = source.scale_to(unit) or np.nan
        x.append(track.xy[:, 0] * scale)
        y.append(track.xy[:, 1] * scale)
        speed.append(track.speeds.speed * scale)
    return {f"x_{unit}": np.concatenate(x), f"y_{unit}": np.concatenate(y), f"speed_{unit}_s": np.concatenate(speed)}


def _joined(tracks: Sequence[LoadedTrack], parts: Sequence[np.ndarray | None]) -> np.ndarray:
    """One column from each track's part of it, with NaN for a track that has none."""
    filled = [
        np.full(len(track.time_s), np.nan) if part is None else part for track, part in zip(tracks, parts, strict=True)
    ]
    return np.concatenate(filled) if filled else np.empty(0)


def _whole_numbers(values: np.ndarray) -> Any:
    """As NumPy's integers or, if some are not known, as those of pandas, which can be missing."""
    if np.isfinite(values).all():
        return values.astype(np.int64, copy=False)
    return pd.array(np.where(np.isfinite(values), values, np.nan), dtype="Int64")


def _track_names(tracks: Sequence[LoadedTrack]) -> pd.Series:
    """Integers, as a recording has them, unless some file gives its animals other names."""
    names = [track.name for track in tracks]
    if all(map(_WHOLE_NUMBER.fullmatch, names)):
        return pd.Series(list(map(int, names)), dtype=np.int64)
    return _categories(names)


def _categories(texts: Sequence[str | None]) -> pd.Series:
    """The categories are in the order in which they first appear."""
    categories = pd.Index(list(dict.fromkeys(text for text in texts if text is not None)), dtype="str")
    return pd.Series(pd.Categorical(texts, categories))
