"""The cells of a text table or a spreadsheet, whatever they mean."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO, TypeVar

import numpy as np

from ...core.errors import RigtrackError
from .animals import check_size

SPREADSHEETS = ".xlsx", ".xlsm", ".xls", ".ods"
SEPARATORS = "\t", ";", "|", ",", " "
MAX_TEXT_BYTES, MAX_SPREADSHEET_BYTES = 2_000_000_000, 50_000_000
MAX_TITLE_LINES, MAX_LINE_LENGTH = 100, 1_000_000
CHUNK_CELLS = 2_000_000
MISSING = "", "-", "?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "-nan", "None", "null", "NULL"


Found = TypeVar("Found")


def in_first_sheet(path: Path, read: Callable[["Grid"], Found], errors: str = "replace") -> Found:
    """What `read` makes of a text file, or of the first sheet of a spreadsheet that it does not refuse."""
    is_spreadsheet, refusals = path.suffix.lower() in SPREADSHEETS, []
    if path.stat().st_size > (limit := MAX_SPREADSHEET_BYTES if is_spreadsheet else MAX_TEXT_BYTES):
        raise RigtrackError(f"{path} is over {limit // 10**6:,} MB. Split it into a file for each animal or day.")
    for text in _sheets_as_text(path) if is_spreadsheet else [None]:
        try:
            return read(Grid(path, text, errors))
        except RigtrackError as error:
            refusals.append(error)
    raise refusals[0] if refusals else RigtrackError(f"{path} is empty. Check its path.")


class Grid:
    """`text` stands for the file's own, and `errors` says what to do if that is not UTF-8."""

    def __init__(self, path: Path, text: str | None, errors: str) -> None:
        self.path, self._text, self._errors = path, text, errors
        with self.open() as file:
            self.lines = [
                line.strip("\r\n")
                for line in islice(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 2 * MAX_TITLE_LINES)
            ]
            """Its first lines."""
        if max(map(len, self.lines), default=0) >= MAX_LINE_LENGTH - 1 and "\0" not in self.lines[0]:
            raise RigtrackError(f"{path} has a line of over 1 MB. Save it as a table with a row for each time.")
        if any("\0" in line for line in self.lines[:3]):
            raise RigtrackError(f"{path} is no recording, and no text in UTF-8. Save a table as CSV UTF-8.")

    def open(self) -> TextIO:
        return (
            self.path.open(encoding="utf-8-sig", errors=self._errors) if self._text is None else io.StringIO(self._text)
        )

    def columns(
        self, first_line: int, separator: str, names: Sequence[str], kinds: Mapping[int, str]
    ) -> dict[int, Any]:
        """From that line on, counting from 0, those columns that have a kind: "number", "time" or "text".

        Numbers are an array with NaN where missing, and text a pandas Categorical. Times are numbers, which are
        seconds if the cells are a clock's.
        """
        import pandas as pd  # It takes a quarter of a second, which a recording's report can do without.

        parts: dict[int, list[Any]] = {index: [] for index in kinds}
        numbers, rows = _Numbers(self.path, names), 0
        for chunk in self._chunks(first_line, separator, len(names), kinds):
            check_size(self.path, (rows := rows + len(chunk)) * len(kinds))
            for index, kind in kinds.items():
                cells = chunk[index].set_axis(chunk.index + first_line)
                parts[index].append(
                    pd.Categorical(cells.fillna("").astype("string").str.strip())
                    if kind == "text"
                    else numbers.read(cells, index, kind == "time")
                )
        join: Any = {"text": pd.api.types.union_categoricals}
        return {index: join.get(kind, np.concatenate)(parts.pop(index)) for index, kind in kinds.items()}

    def _chunks(self, first_line: int, separator: str, width: int, kinds: Mapping[int, str]) -> Iterator[Any]:
        import pandas as pd

        with self.open() as file:
            for _ in range(first_line):
                file.readline()
            options: dict[str, Any] = {
                "sep": r"\s+" if separator == " " else separator,
                "dtype": {index: "string" for index, kind in kinds.items() if kind == "text"},
                "na_values": {index: MISSING for index, kind in kinds.items() if kind != "text"},
                "chunksize": CHUNK_CELLS // (width + 1),
            }
            try:
                # One column more than is named takes a trailing separator, and shows up a row with too many fields.
                for chunk in pd.read_csv(
                    file,
                    names=range(width + 1),
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                    **options,
                ):
                    if chunk[width].notna().any() or not isinstance(chunk.index, pd.RangeIndex):
                        raise pd.errors.ParserError
                    yield chunk
            except pd.errors.ParserError:
                raise RigtrackError(
                    f"{self.path} has a row with more fields than column names, or an open quote. If commas mark "
                    "decimals, divide the fields by semicolons."
                ) from None


def split(line: str, separator: str) -> list[str]:
    if separator == " ":  # A unit in brackets belongs to the word before it.
        return [one.strip('"') for one in re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', line)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+\N{MINUS SIGN}]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?", cell) is not None


class _Numbers:
    """A comma marks decimals only in a table in which no point does, since else one of them marks thousands."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self._path, self._names, self._has_point = path, names, False
        self._comma: tuple[int, str, int] | None = None
        self._origin: Any = None

    def read(self, cells: Any, column: int, is_time: bool) -> np.ndarray:
        import pandas as pd

        if pd.api.types.is_any_real_numeric_dtype(cells):
            values = cells.to_numpy(float)
            self._has_point = self._has_point or bool(np.any(np.modf(values)[0] > 0))
        else:
            text = cells.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-").fillna("")
            text = text.mask(text.isin(MISSING), "")
            if is_time and text.str.contains(":", regex=False).any():
                values = self._seconds(text.str.replace(",", "."))
            else:
                if (has_comma := text.str.contains(",", regex=False)).any() and not self._comma:
                    self._comma = has_comma.idxmax(), text[has_comma.idxmax()], column
                self._has_point = self._has_point or text.str.contains(".", regex=False).any()
                parsed: Any = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
                values = parsed.to_numpy(float, na_value=np.nan)
            if len(bad := np.flatnonzero(np.isnan(values) & (text != "").to_numpy(bool))):
                raise self._error(
                    text.index[bad[0]], text.iloc[bad[0]], column, "is no number. Correct it, or leave it empty"
                )
        if self._has_point and self._comma:
            raise self._error(
                *self._comma, "has a comma, and other numbers a point. Save it with no mark for thousands"
            )
        return values

    def _seconds(self, text: Any) -> np.ndarray:
        """From hours, minutes and seconds, or an ISO date and time, counted from the first."""
        import pandas as pd

        if not text.str.match(r"\d{4}-").any():
            spans = pd.to_timedelta(text.str.replace(r"^(\d+:\d+(\.\d*)?)$", r"0:\1", regex=True), errors="coerce")
            return spans.dt.total_seconds().to_numpy(float, na_value=np.nan)
        moments = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        self._origin = moments.min() if self._origin is None else self._origin
        return (moments - self._origin).dt.total_seconds().to_numpy(float, na_value=np.nan)

    def _error(self, line: int, cell: str, column: int, problem: str) -> RigtrackError:
        return RigtrackError(f"{self._path}, line {line + 1}: {cell[:50]!r} under {self._names[column]} {problem}.")


def _sheets_as_text(path: Path) -> Iterator[str]:
    """Cells that are merged down several rows hold for each."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            has_merges = path.suffix.lower() != ".ods"
            for sheet in (book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in book.sheet_names):
                rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                text = io.StringIO()
                for (top, left), (bottom, _) in (has_merges and sheet.merged_cell_ranges) or ():
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
                    [f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split()) for cell in row]
                    for row in rows
                )
                yield from [text.getvalue()] * bool(rows)
    except CalamineError as error:
        raise RigtrackError(f"Cannot open {path} as a spreadsheet: {error}. Save it afresh, or as CSV.") from None
