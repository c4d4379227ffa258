"""Writing tracks in other tools' formats."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.errors import RigtrackError
from ..core.recording.columns import to_rows
from ..core.recording.manifest import replacing
from ..core.recording.reader import Recording

_DECIMALS = {
    "time_s": 7,
    "x_px": 3,
    "y_px": 3,
    "x_mm": 6,
    "y_mm": 6,
    "length_px": 2,
    "width_px": 2,
    "heading_rad": 4,
    "confidence": 3,
}
_AFTER_POSITION = "arena", "area_px", "length_px", "width_px", "heading_rad", "confidence", "flags"


def export_csv(recording: Recording, path: Path) -> None:
    """A row per animal and frame, with millimetres beside pixels if the recording is calibrated."""
    if path.exists() and (path.suffix.lower() != ".csv" or path.is_dir()):
        raise RigtrackError(f"{path} exists and is not a .csv file, so it is not overwritten. Choose another --out.")
    tracks, mm_per_px = recording.tracks, recording.manifest.mm_per_px
    columns = {name: tracks[name].to_numpy() for name in ("frame", "time_s", "track", "x_px", "y_px")}
    if mm_per_px:
        columns |= {f"{axis}_mm": columns[f"{axis}_px"] * mm_per_px for axis in "xy"}
    columns |= {name: tracks[name].to_numpy() for name in _AFTER_POSITION}
    table = pa.table({name: values.round(_DECIMALS.get(name, 0)) for name, values in columns.items()})
    table = table.append_column("state", tracks["state"])
    for name, values in _keypoint_columns(recording).items():
        table = table.append_column(name, pa.array(values.round(3), from_pandas=True))
    write_csv(table, path)


def _keypoint_columns(recording: Recording) -> dict[str, np.ndarray]:
    """A keypoint's name is cut down to what is safe in a header, and numbered if that makes it another's."""
    skeleton = recording.manifest.skeleton
    if not (skeleton and len(recording.tracks)):
        return {}
    names = [re.sub(r"\W+", "_", name) for name in skeleton.names]
    names = [f"{name}_{node}" if names.count(name) > 1 else name for node, name in enumerate(names)]
    parts = {"x_px": "points_x_px", "y_px": "points_y_px", "score": "point_scores"}
    rows = {part: to_rows(recording.tracks[column]).astype(float) for part, column in parts.items()}
    return {f"{name}_{part}": rows[part][:, node] for node, name in enumerate(names) for part in parts}


def write_csv(table: pa.Table, path: Path) -> None:
    """For tables of numbers and rigtrack's own words, which need no quoting."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_header="none", quoting_style="none"))
