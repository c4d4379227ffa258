"""Writing tracks in other tools' formats."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from ..core.errors import RigtrackError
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
    write_csv(table.append_column("state", tracks["state"]), path)


def write_csv(table: pa.Table, path: Path) -> None:
    """For tables of numbers and rigtrack's own words, which need no quoting."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_header="none", quoting_style="none"))
