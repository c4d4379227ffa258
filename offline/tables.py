"""Trials from plain tables of times and positions."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import RigtrackError
from .trial import Trial

COLUMNS = "time_s", "x_mm", "y_mm"
MAX_TABLE_BYTES = 2_000_000_000
MAX_TITLE_LINES = 100
MAX_VALUE = 1e10


def read_table(path: Path | str) -> list[Trial]:
    """Read a text table with the columns time_s, x_mm and y_mm: one trial, or one for each value of `track`.

    Commas, semicolons, tabs, bars or spaces may divide it, and lines above the header are passed over. An empty or
    NaN position is a gap.
    """
    import pandas as pd  # It takes a quarter of a second, which a recording's report can do without.

    path = Path(path)
    names, body, header_line = _split_header(path)
    first = next((line for line in io.StringIO(body[:100_000]) if re.search(r"\d", line)), "")
    separator = next((mark for mark in ";\t|" if mark in first), r"\s+" if re.search(r"\d +[-+.\d]", first) else ",")
    try:
        # One column more than is named takes a trailing separator, and shows up a row with too many fields.
        options: dict[str, Any] = {"skip_blank_lines": False, "skipinitialspace": True, "low_memory": False}
        table = pd.read_csv(io.StringIO(f"\n{body}"), sep=separator, names=range(len(names) + 1), **options)[1:]
    except pd.errors.ParserError:
        table = None
    if table is None or table[len(names)].notna().any():
        raise RigtrackError(
            f"{path} has a row with more fields than column names, or an open quote. If commas mark decimals, "
            "divide the fields by semicolons."
        )
    table = table.rename(columns=dict(enumerate(names)))
    for name in COLUMNS:
        if not pd.api.types.is_any_real_numeric_dtype(text := table[name]):
            text = text.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-")
            if not text.str.contains(".", regex=False).any():
                text = text.str.replace(",", ".")
            table[name] = pd.to_numeric(text, errors="coerce")
            if len(bad := np.flatnonzero((table[name].isna() & (text != "")).fillna(False))):
                raise RigtrackError(
                    f"{path}, line {header_line + 1 + bad[0]}: {text.iloc[bad[0]]!r} under {name} is no number. "
                    "Correct it, or leave it empty."
                )
    table = table.dropna(subset=list(COLUMNS))
    if table.empty:
        raise RigtrackError(f"{path} has no row with a time and a position. Check that it holds the tracks.")
    groups = table.groupby("track", dropna=False) if "track" in table else [(None, table)]
    named = [
        (re.sub(r"\.0$", "", f"{path.stem}, track {track}") if len(groups) > 1 else path.stem, rows)
        for track, rows in groups
    ]
    return [_trial(path, name, rows[list(COLUMNS)].to_numpy(float)) for name, rows in named]


def _split_header(path: Path) -> tuple[list[str], str, int]:
    """The column names, the text below them, and their line's number."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise RigtrackError(f"{path} is over 2 GB. Split it into a file for each animal or day.")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number in range(1, MAX_TITLE_LINES + 1):
            line = file.readline(100_000).lower().strip("# \n")
            fields = re.split(r"[,;\t|]", line) if re.search(r"[,;\t|]", line) else line.split()
            names = [re.sub(r"\W+", "_", field).strip("_") for field in fields]
            if set(COLUMNS) <= set(names):
                if twice := [name for name in (*COLUMNS, "track") if names.count(name) > 1]:
                    raise RigtrackError(
                        f"{path} has two columns called {twice[0]}. Keep one, or a file for each animal."
                    )
                return names, file.read(), number
    raise RigtrackError(
        f"{path} is no recording, and has no header with time_s, x_mm and y_mm. Name those columns in its first line, "
        "and save it as UTF-8 text."
    )


def _trial(path: Path, name: str, rows: np.ndarray) -> Trial:
    if not np.all(np.abs(rows) < MAX_VALUE):
        raise RigtrackError(
            f"{path} has a value that is infinite or over {MAX_VALUE:.0e}. Leave unknown positions empty."
        )
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    rows = rows[np.r_[True, np.diff(rows, axis=0).any(axis=1)]]
    if len(twice := np.flatnonzero(np.diff(rows[:, 0]) == 0)):
        raise RigtrackError(
            f"{path} has two positions at {rows[twice[0], 0]:g} s. Tell several animals apart in a column called "
            "track, or save times with more decimals."
        )
    return Trial(name, rows[:, 0].copy(), rows[:, 1:].copy())
