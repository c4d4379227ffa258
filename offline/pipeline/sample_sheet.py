"""The sheet that a user keeps: a row for each input or animal, with its facts and any reason to leave it out."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import RigtrackError
from ..formats.grids import MAX_TITLE_LINES, SEPARATORS, in_first_sheet, split
from ..formats.reading import SUFFIXES
from ..metadata import key_of, same_as, tidy, tidy_metadata
from .inputs import Input
from .sheet_numbers import RATE, SCALE, conversion_of, converted

MAX_SHEET_BYTES = 20_000_000
_NAMES = (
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
_EXCLUDE, _INCLUDE = ("exclude", "excluded", "exclusion", "outlier"), ("include", "included", "use", "keep")
_REASONS = "reason", "exclusion_reason", "exclude_reason", "reason_for_exclusion", "why"
_NUMBERS = RATE, SCALE
_SAME_NUMBER = 0.01
"""Two columns give one scale or rate if they agree within this share, since one is rounded from the other."""
_YES, _NO = {"yes", "y", "true", "x", "1", "ok", "✓"}, {"no", "n", "false", "0"}
_NOTHING = {"", "-", "na", "n/a", "nan", "#n/a"}
_SUFFIX = re.compile(
    f"({'|'.join(map(re.escape, (*SUFFIXES, '.analysis', '.mp4', '.avi', '.mkv', '.mov', '.cine', '.tif')))})+$"
)


class Row(NamedTuple):
    line: int
    name: str
    track: str
    """Empty if the row is for all of its input."""
    facts: dict[str, str]
    excluded: str | None


class _Header(NamedTuple):
    line: int
    """Counted from 0."""
    separator: str
    keys: list[str]
    """For each column; empty for one that has no name, or gives a scale or a rate."""
    name_key: str
    number_columns: dict[int, str]
    """The headings of those that give a scale or a rate."""


@dataclass(frozen=True)
class Listing:
    """What a sheet says of one input."""

    rows: list[Row] = field(default_factory=list)

    @property
    def excluded(self) -> str | None:
        return next((row.excluded for row in self.rows if row.excluded and not row.track), None)

    @property
    def keys(self) -> list[str]:
        return [key for row in self.rows for key in row.facts if key not in _NUMBERS]

    def number(self, key: str) -> float | None:
        return next((float(row.facts[key]) for row in self.rows if key in row.facts), None)

    def apply(self, analyses: Sequence[Any]) -> list[str]:
        """Put its facts over the trials' own, and return where the two differ."""
        notes, unused = [], {row.line: row for row in self.rows if row.track}
        for entry in (one.entry for one in analyses):
            own = facts = tidy_metadata(entry["metadata"])
            for row in sorted(self.rows, key=lambda row: bool(row.track)):
                if not row.track or same_as(row.track) == same_as(tidy(entry["label"])):
                    facts, entry["excluded"] = facts | row.facts, row.excluded or entry["excluded"]
                    unused.pop(row.line, None)
            entry["metadata"] = facts
            notes += [
                f"{entry['name']} has {key} {value} in its file, and {facts[key]} in the sheet, which was used."
                for key, value in own.items()
                if same_as(value) != same_as(facts[key])
            ]
        return notes + [
            f"Line {line} of the sheet names track {row.track}, which {row.name} lacks." for line, row in unused.items()
        ]


class Sheet:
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
        """What it says of each input, and notes on the rows that name none."""
        by_name, listings, strays = defaultdict(list), {one: Listing() for one in inputs}, []
        for one in inputs:
            by_name[_steps(one.part or one.path.absolute().name)[-1]].append(one)
        for row in self._rows:
            steps = _steps(row.name)
            found = [
                one for one in by_name[steps[-1]] if _steps(str(one.path.absolute()))[-len(steps) : -1] == steps[:-1]
            ]
            # A path from another machine, and a name that differs only in its suffix.
            found = found or (by_name[steps[-1]] if re.match(r"[/\\]|\w:", row.name) else [])
            found = [one for one in found if row.name.lower().endswith(one.path.name.lower())] or found
            if len(found) > 1:
                raise RigtrackError(
                    f"{self._path}, line {row.line}: {row.name} may be {found[0]} or {found[1]}. Give its folder too."
                )
            for one in found:
                self._check_agrees(row, listings[one].rows)
                listings[one].rows.append(row)
            strays += [f"{row.name or '(no name)'} (line {row.line})"] * (not found and not row.excluded)
        if not any(listing.rows for listing in listings.values()):
            example = inputs[0].part or inputs[0].path.name if inputs else "trial1"
            raise RigtrackError(f"No row of {self._path} names an input. Write their names, such as {example}.")
        listed = ", ".join(strays[:20]) + ", and more" * (len(strays) > 20)
        return listings, [f"The sheet has {len(strays)} row(s) for which there is no input: {listed}."] * bool(strays)

    def _find_header(self, lines: list[str]) -> _Header:
        """Of the lines that may be it, the one with the most names, since a title may be called Name too."""
        found = []
        for number, line in enumerate(lines[:MAX_TITLE_LINES]):
            for separator in SEPARATORS[:-1]:
                keys = list(map(key_of, split(line, separator)))
                if len(keys) > 1 and any(name in keys for name in _NAMES):
                    found.append((sum(map(bool, keys)), number, separator))
        if not found:
            raise RigtrackError(
                f"{self._path} has no column that names the inputs. Call that one file, and give it others."
            )
        _, number, separator = max(found, key=lambda one: one[0])
        headings = split(lines[number], separator)
        number_columns = {index: heading for index, heading in enumerate(headings) if conversion_of(heading)}
        keys = ["" if index in number_columns else key_of(heading) for index, heading in enumerate(headings)]
        if twice := next((key for key in keys if key and keys.count(key) > 1), None):
            raise RigtrackError(f"{self._path} has two columns called {twice}. Rename one.")
        name_key = next((name for name in _NAMES if name in keys), "")
        return _Header(number, separator, keys, name_key, number_columns)

    def _row(self, line: int, header: _Header, cells: list[str]) -> Row:
        keys = header.keys
        name_key = header.name_key
        if any(map(str.strip, cells[len(keys) :])):
            raise RigtrackError(
                f"{self._path}, line {line} has more cells than the header. Put text with commas in quotes."
            )
        facts = {
            key: tidy(cell)
            for key, cell in zip(keys, cells, strict=False)
            if key and cell.strip().lower() not in _NOTHING
        }
        name = dict(zip(keys, cells, strict=False)).get(name_key, "").strip()
        reason = " ".join(filter(None, (facts.pop(key, "") for key in _REASONS)))
        out, taken = ([facts.pop(key).rstrip(".!") for key in names if key in facts] for names in (_EXCLUDE, _INCLUDE))
        if unclear := [text for text in taken if text.lower() not in _YES | _NO]:
            raise RigtrackError(
                f"{self._path}, line {line}: {unclear[0]!r} does not say whether to use it. Write yes or no."
            )
        out = [text for text in out if text.lower() not in _NO | {"none"}]
        is_out = out or any(text.lower() in _NO for text in taken)
        reason = " ".join(filter(None, [*(text for text in out if text.lower() not in _YES), reason]))
        facts |= {key: f"{number:.12g}" for key, number in self._numbers(line, header, cells).items()}
        facts.pop(name_key, None)
        return Row(
            line, name, facts.pop("track", ""), facts, (reason or "The sheet gives no reason.") if is_out else None
        )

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

    def _check_agrees(self, row: Row, others: list[Row]) -> None:
        for other in others:
            keys = set(row.facts) & set(other.facts) & (set(row.facts) if other.track == row.track else set(_NUMBERS))
            if differing := [key for key in keys if same_as(row.facts[key]) != same_as(other.facts[key])]:
                raise RigtrackError(
                    f"{self._path}: lines {other.line} and {row.line} give {row.name} a different {min(differing)}. "
                    "Remove one, or tell its animals apart in a column called track."
                )


def _steps(name: str) -> list[str]:
    """A path's parts, without what a sheet may lose or add: letter case, the suffix, and zeros before a number."""
    parts = [part for part in re.split(r"[/\\]+", _SUFFIX.sub("", name.strip().lower())) if part not in ("", ".", "..")]
    return [tidy(part) for part in parts] or [""]
