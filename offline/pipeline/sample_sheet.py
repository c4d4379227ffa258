"""The sample sheet that a user keeps: a row for each input or animal, with its metadata and any exclusion."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RigtrackError
from ..formats.grids import MAX_TITLE_LINES, SEPARATORS, in_first_sheet, split
from ..formats.reading import SUFFIXES
from ..metadata import key_of, same_as, tidy
from .inputs import Input
from .listing import Listing, SheetRow
from .sheet_numbers import RATE, SCALE, conversion_of, converted

MOST_UNMATCHED_LISTED = 20
MAX_SHEET_BYTES = 20_000_000
_NAME_KEYS = (
    "file",
    "filename",
    "file_name",
    "path",
    "recording",
    "recording_name",
    "input",
    "folder",
    "video",
    "trial",
    "name",
)
"""The headings of a column that names the inputs. If there are several, the first of these is the one."""
_EXCLUDE_KEYS = "exclude", "excluded", "exclusion", "outlier"
_INCLUDE_KEYS = "include", "included", "use", "keep"
_REASON_KEYS = "reason", "exclusion_reason", "exclude_reason", "reason_for_exclusion", "why"
_SAME_NUMBER = 0.01
"""Two columns give one scale or rate if they agree within this share, since one is rounded from the other."""
_YES = {"yes", "y", "true", "x", "1", "ok", "✓"}
_NO = {"no", "n", "false", "0"}
_NOTHING = {"", "-", "na", "n/a", "nan", "#n/a"}
_ANY_SUFFIX = *SUFFIXES, ".analysis", ".mp4", ".avi", ".mkv", ".mov", ".cine", ".tif"
_SUFFIXES = re.compile(f"({'|'.join(map(re.escape, _ANY_SUFFIX))})+$")
_ABSOLUTE_PATH = re.compile(r"[/\\]|\w:")


class _Header(NamedTuple):
    line: int
    """Counted from 0."""
    separator: str
    keys: list[str]
    """For each column; empty for one that has no name, or gives a scale or a rate."""
    name_key: str
    number_columns: dict[int, str]
    """The headings of those that give a scale or a rate."""


class Sheet:
    """A sample sheet, as CSV or xlsx. It is read and checked at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if path.stat().st_size > MAX_SHEET_BYTES:
            raise RigtrackError(f"{path} is over 20 MB, so it is no sheet of animals. Check its path.")
        try:
            grid, header = in_first_sheet(path, lambda grid: (grid, self._find_header(grid.lines)), "strict")
            with grid.open() as file:
                for _ in range(header.line + 1):
                    file.readline()
                reader = csv.reader(file, delimiter=header.separator, skipinitialspace=True, strict=True)
                lines = [(header.line + 1 + reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
        except UnicodeDecodeError:
            raise RigtrackError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from None
        except csv.Error as error:
            raise RigtrackError(f"{path} has a stray quote: {error}. Save it afresh from a spreadsheet.") from None
        self._rows = [self._row(line, header, cells) for line, cells in lines]

    def match(self, inputs: Sequence[Input]) -> tuple[dict[Input, Listing], list[str]]:
        """What the sheet says of each input, and a note on the rows that name none."""
        by_name = defaultdict(list)
        for one in inputs:
            by_name[_path_parts(one.part or one.path.absolute().name)[-1]].append(one)
        listings = {one: Listing() for one in inputs}
        unmatched = []
        for row in self._rows:
            if named := self._input_named(row, by_name[_path_parts(row.name)[-1]]):
                self._check_agrees(row, listings[named].rows)
                listings[named].rows.append(row)
            elif not row.excluded:
                unmatched.append(row)
        if not any(listing.rows for listing in listings.values()):
            example = "trial1"
            if inputs:
                example = inputs[0].part or inputs[0].path.name
            raise RigtrackError(f"No row of {self._path} names an input. Write their names, such as {example}.")
        return listings, _unmatched_notes(unmatched)

    def _input_named(self, row: SheetRow, namesakes: list[Input]) -> Input | None:
        """Which of the inputs with the row's name it means, by any folders and suffix that it gives."""
        parts = _path_parts(row.name)
        found = [one for one in namesakes if _path_parts(str(one.path.absolute()))[-len(parts) : -1] == parts[:-1]]
        if not found and _ABSOLUTE_PATH.match(row.name):  # It is a path on another machine.
            found = namesakes
        if with_suffix := [one for one in found if row.name.lower().endswith(one.path.name.lower())]:
            found = with_suffix
        if len(found) > 1:
            raise RigtrackError(
                f"{self._path}, line {row.line}: {row.name} may be {found[0]} or {found[1]}. Give its folder too."
            )
        return found[0] if found else None

    def _find_header(self, lines: list[str]) -> _Header:
        """Of the lines that may be the header, the one with the most names, since a title may be called Name too."""
        best = None
        most_names = 0
        for number, line in enumerate(lines[:MAX_TITLE_LINES]):
            for separator in SEPARATORS[:-1]:
                keys = [key_of(cell) for cell in split(line, separator)]
                names = [key for key in keys if key]
                if len(keys) > 1 and len(names) > most_names and any(key in _NAME_KEYS for key in keys):
                    best = number, separator
                    most_names = len(names)
        if best is None:
            raise RigtrackError(
                f"{self._path} has no column that names the inputs. Call that one file, and give it others."
            )
        number, separator = best
        headings = split(lines[number], separator)
        number_columns = {index: heading for index, heading in enumerate(headings) if conversion_of(heading)}
        keys = ["" if index in number_columns else key_of(heading) for index, heading in enumerate(headings)]
        if twice := [key for key in keys if key and keys.count(key) > 1]:
            raise RigtrackError(f"{self._path} has two columns called {twice[0]}. Rename one.")
        name_key = next((name for name in _NAME_KEYS if name in keys), "")
        return _Header(number, separator, keys, name_key, number_columns)

    def _row(self, line: int, header: _Header, cells: list[str]) -> SheetRow:
        if any(cell.strip() for cell in cells[len(header.keys) :]):
            raise RigtrackError(
                f"{self._path}, line {line} has more cells than the header. Put text with commas in quotes."
            )
        by_key = dict(zip(header.keys, cells, strict=False))
        values = {key: tidy(cell) for key, cell in by_key.items() if key and cell.strip().lower() not in _NOTHING}
        excluded = self._exclusion(line, values)
        other_keys = header.name_key, "track", *_EXCLUDE_KEYS, *_INCLUDE_KEYS, *_REASON_KEYS
        metadata = {key: value for key, value in values.items() if key not in other_keys}
        metadata |= {key: f"{number:.12g}" for key, number in self._numbers(line, header, cells).items()}
        name = by_key.get(header.name_key, "").strip()
        return SheetRow(line=line, name=name, track=values.get("track", ""), metadata=metadata, excluded=excluded)

    def _exclusion(self, line: int, values: dict[str, str]) -> str | None:
        """Why a row's animals are left out, or None if they are not. Text under "exclude" is both yes and a reason."""
        includes = [values[key].rstrip(".!") for key in _INCLUDE_KEYS if key in values]
        if unclear := [text for text in includes if text.lower() not in _YES | _NO]:
            raise RigtrackError(
                f"{self._path}, line {line}: {unclear[0]!r} does not say whether to use it. Write yes or no."
            )
        excludes = [values[key].rstrip(".!") for key in _EXCLUDE_KEYS if key in values]
        excludes = [text for text in excludes if text.lower() not in _NO | {"none"}]
        if not excludes and not any(text.lower() in _NO for text in includes):
            return None
        reasons = [text for text in excludes if text.lower() not in _YES]
        reasons += [values[key] for key in _REASON_KEYS if key in values]
        return " ".join(reason for reason in reasons if reason) or "The sheet gives no reason."

    def _numbers(self, line: int, header: _Header, cells: list[str]) -> dict[str, float]:
        """The row's scale and rate, as far as it gives them."""
        numbers: dict[str, float] = {}
        for index, heading in header.number_columns.items():
            if index >= len(cells) or cells[index].strip().lower() in _NOTHING:
                continue
            try:
                key, number = converted(heading, cells[index].strip())
            except ValueError as error:
                raise RigtrackError(f"{self._path}, line {line}: {error}.") from None
            if abs(numbers.setdefault(key, number) / number - 1) > _SAME_NUMBER:
                raise RigtrackError(
                    f"{self._path}, line {line}: {heading} makes {key} {number:g}, and an earlier column makes it "
                    f"{numbers[key]:g}. Correct or remove one."
                )
        return numbers

    def _check_agrees(self, row: SheetRow, others: list[SheetRow]) -> None:
        """Rows for one animal must agree in everything, and rows for one input in the scale and the rate."""
        for other in others:
            keys = set(row.metadata) & set(other.metadata)
            if other.track != row.track:
                keys &= {RATE, SCALE}
            if differing := [key for key in keys if same_as(row.metadata[key]) != same_as(other.metadata[key])]:
                raise RigtrackError(
                    f"{self._path}: lines {other.line} and {row.line} give {row.name} a different {min(differing)}. "
                    "Remove one, or tell its animals apart in a column called track."
                )


def _unmatched_notes(rows: list[SheetRow]) -> list[str]:
    if not rows:
        return []
    listed = ", ".join(f"{row.name or '(no name)'} (line {row.line})" for row in rows[:MOST_UNMATCHED_LISTED])
    if len(rows) > MOST_UNMATCHED_LISTED:
        listed += ", and more"
    return [f"The sheet has {len(rows)} row(s) for which there is no input: {listed}."]


def _path_parts(name: str) -> list[str]:
    """A path's parts, without what a sheet may lose or add: letter case, the suffix, and zeros before a number."""
    bare = _SUFFIXES.sub("", name.strip().lower())
    parts = [part for part in re.split(r"[/\\]+", bare) if part not in ("", ".", "..")]
    return [tidy(part) for part in parts] or [""]
