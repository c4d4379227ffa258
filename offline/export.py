"""Writing tracks in other tools' formats."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.errors import RigtrackError
from ..core.files import replacing
from ..core.recording.columns import to_rows
from ..core.recording.reader import Recording
from .formats.animals import ReadOptions, TrackedAnimal
from .formats.bodies import centres_of
from .formats.reading import read_animals, stem_of
from .formats.recorded_animals import animals_of_recording
from .formats.writers import Origin, frames_of, safe_names, write_nwb, write_slp, write_wcon
from .recordings import open_recording

Format = Literal["csv", "wcon", "slp", "nwb"]
_OWN_HEADER = b"frame,time_s,track,"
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


def export(source: Path, to: Format, path: Path, options: ReadOptions | None = None) -> list[str]:
    """Write a recording or another tool's file in a format. Returns what was assumed in reading it."""
    options = options or ReadOptions()
    if to != "csv" and path.suffix.lower() != f".{to}":
        raise RigtrackError(f"Other programs know that format by its name. Give an --out that ends in .{to}.")
    _check_free(path, source)
    if source.is_dir():
        recording = open_recording(source)
        if to == "csv":
            export_csv(recording, path, options.mm_per_px)
            return []
        manifest, animals = recording.manifest, animals_of_recording(recording, is_on_plate=to == "wcon")
        camera, began = manifest.rig["camera"], datetime.fromisoformat(manifest.started_utc)
        video = camera["path"] if camera["kind"] == "file" else str(source.absolute() / "video" / "000000000.mkv")
        origin = Origin(manifest.name, began, video, options.mm_per_px or manifest.mm_per_px, None)
    else:
        animals, began = read_animals(source, options), datetime.fromtimestamp(source.stat().st_mtime, UTC)
        origin = Origin(stem_of(source), began, f"{stem_of(source)}.mp4", options.mm_per_px, options.fps)
    if not animals:
        raise RigtrackError(f"{source} has no track to write. See its report for why.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        {"csv": _write_animals, "wcon": write_wcon, "slp": write_slp, "nwb": write_nwb}[to](animals, origin, draft)
    return list(dict.fromkeys(note for animal in animals for note in animal.notes))


def export_csv(recording: Recording, path: Path, mm_per_px: float | None = None) -> None:
    """A row per animal and frame, with millimetres beside pixels if the recording is calibrated."""
    _check_free(path, recording.folder)
    tracks, mm_per_px = recording.tracks, mm_per_px or recording.manifest.mm_per_px
    columns = {name: tracks[name].to_numpy() for name in ("frame", "time_s", "track", "x_px", "y_px")}
    if mm_per_px:
        columns |= {f"{axis}_mm": columns[f"{axis}_px"] * mm_per_px for axis in "xy"}
    columns |= {name: tracks[name].to_numpy() for name in _AFTER_POSITION}
    table = pa.table({name: values.round(_DECIMALS.get(name, 0)) for name, values in columns.items()})
    table = table.append_column("state", tracks["state"])
    for name, values in _keypoint_columns(recording).items():
        table = table.append_column(name, pa.array(values.round(3), from_pandas=True))
    write_csv(table, path)


def _check_free(path: Path, source: Path) -> None:
    """Only an earlier export to CSV is replaced, since anything else may be another tracker's only copy."""
    if path.is_file() and path.suffix.lower() == ".csv" and not path.samefile(source):
        with path.open("rb") as file:
            if file.read(len(_OWN_HEADER)) in (_OWN_HEADER, b""):
                return
    if path.exists():
        raise RigtrackError(
            f"{path} exists and is no earlier export to CSV, so it is not overwritten. Choose another --out."
        )


def _keypoint_columns(recording: Recording) -> dict[str, np.ndarray]:
    skeleton = recording.manifest.skeleton
    if not (skeleton and len(recording.tracks)):
        return {}
    parts = {"x_px": "points_x_px", "y_px": "points_y_px", "score": "point_scores"}
    rows = {part: to_rows(recording.tracks[column]).astype(float) for part, column in parts.items()}
    return {
        f"{name}_{part}": rows[part][:, node] for node, name in enumerate(safe_names(skeleton.names)) for part in parts
    }


def _write_animals(animals: list[TrackedAnimal], origin: Origin, path: Path) -> None:
    """With the first columns of a recording's CSV, and its way with keypoints."""
    frames, tables = frames_of(animals, origin.fps), []
    for index, (animal, label) in enumerate(
        zip(animals, safe_names([one.label or "0" for one in animals]), strict=True)
    ):
        centres, unit = centres_of(animal), animal.unit
        numbers = {f"{axis}_{unit}": values for axis, values in zip("xy", centres.T, strict=True)}
        if unit == "px" and origin.mm_per_px:
            numbers |= {f"{axis}_mm": values * origin.mm_per_px for axis, values in zip("xy", centres.T, strict=True)}
        for node, name in enumerate(safe_names(animal.point_names) if len(animal.point_names) > 1 else ()):
            numbers |= {f"{name}_{axis}_{unit}": animal.points[:, node, place] for place, axis in enumerate("xy")}
            numbers |= {} if animal.scores is None else {f"{name}_score": animal.scores[:, node].astype(float)}
        first = {
            "frame": frames[index] if frames else pa.nulls(len(centres), pa.int64()),
            "time_s": animal.time_s.round(_DECIMALS["time_s"]),
            "track": pa.repeat(label, len(centres)),
        }
        rest = {
            name: pa.array(values.round(6 if name.endswith("mm") else 3), from_pandas=True)
            for name, values in numbers.items()
        }
        tables.append(pa.table(first | rest))
    table = pa.concat_tables(tables, promote_options="default")
    write_csv(table.take(np.argsort(table["time_s"].to_numpy(), kind="stable")), path)


def write_csv(table: pa.Table, path: Path) -> None:
    """For tables of numbers and of names that need no quoting."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_header="none", quoting_style="none"))
