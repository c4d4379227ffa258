"""Reading the table in which a moving stage logged its positions."""

from pathlib import Path

from ..core.errors import RigtrackError
from .plate import Stage
from .tables import read_table


def read_stage(path: Path | str) -> Stage:
    """Read a table with the columns `time_s`, `x_mm` and `y_mm` as the positions of a stage."""
    table, *other_tracks = read_table(path)
    if table.unit != "mm":
        raise RigtrackError(f"{path} does not say that it is in millimetres. Call its columns x_mm and y_mm.")
    if other_tracks:
        raise RigtrackError(f"{path} has several tracks, but a stage has one. Remove the column called track.")
    return Stage(table.time_s, table.xy)
