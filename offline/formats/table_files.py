"""Tables of positions, long or wide, as trackers and people save them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import RigtrackError
from ..kinematics import rows_by_track
from .animals import ReadOptions, TrackedAnimal, check_size
from .bodies import move_as_one
from .grids import MAX_TITLE_LINES, MISSING, SEPARATORS, Grid, in_first_sheet, is_number, split
from .headers import Layout, Pair, deeplabcut_pairs, layout_of, words_of
from .units import length_unit, size_of

DEEPLABCUT_MIN_SCORE = 0.6
"""It gives every point in every frame, seen or not. This is the cut-off of its own plots."""
MAX_UNIT_ROWS = 3
PLAUSIBLE_STEP_S = 1e-3, 0.99
"""Times with no unit are seconds if their steps lie within these, as a camera's milliseconds or frames do not."""


class _Header(NamedTuple):
    names: list[str]
    layout: Layout
    end: int
    """The number of lines above the rows."""
    min_score: float | None = None


def read_table_file(path: Path, options: ReadOptions) -> list[TrackedAnimal]:
    grid, (names, layout, end, min_score) = in_first_sheet(path, lambda grid: (grid, _find_header(grid, options)))
    if "inst0.track" in names:
        raise RigtrackError(
            f"The columns of {path} are places in a frame, not animals. Export it in SLEAP's own CSV format."
        )
    if layout.twice:
        raise RigtrackError(f"{path} has two columns called {layout.twice}. Keep one, or name them with --columns.")
    if layout.time is None and layout.frame is None:
        raise RigtrackError(
            f"{path} has no column of times or frames. Name it with --columns, as in --columns 1=frame for the first."
        )
    layout = layout._replace(pairs=_chosen_pairs(layout, options))
    if layout.frame is not None and options.fps and not layout.time_unit:
        layout = layout._replace(time=None)
    kinds = {index: "number" for pair in layout.pairs for index in pair[2:5] if index is not None}
    others = (layout.time, "time"), (layout.frame, "number"), (layout.animal, "text"), (layout.point, "text")
    kinds |= {index: kind for index, kind in others if index is not None}
    rows = [(number, line) for number, line in enumerate(grid.lines[end:], end) if any(map(str.isdigit, line))]
    if not rows:
        raise RigtrackError(f"{path} has no row with a time and a position. Check that it holds the tracks.")
    separator = next((mark for mark in SEPARATORS if len(split(rows[0][1], mark)) > max(kinds)), None)
    separator = separator or next((mark for mark in SEPARATORS if mark in rows[0][1]), ",")
    if layout.time is not None and ":" in "".join(split(rows[0][1], separator)[layout.time :][:1]):
        layout = layout._replace(time_unit="s")
    columns = grid.columns(rows[0][0], separator, names, kinds)
    return animals_of(path, layout, columns, options, min_score, is_explicit=min_score is not None)


def animals_of(
    path: Path,
    layout: Layout,
    columns: Mapping[int, Any],
    options: ReadOptions,
    min_score: float | None,
    is_explicit: bool,
) -> list[TrackedAnimal]:
    """`is_explicit` says that the pairs are known to be whose and what they are called."""
    frame = None if layout.frame is None else columns[layout.frame]
    if frame is not None and np.any(np.modf(frame)[0] > 0):
        raise RigtrackError(f"{path} has frame numbers that are not whole. Name its columns with --columns.")
    time_s, (unit, scale), notes = _times_s(path, layout, columns, options), *_unit(path, layout.pairs[0], options)
    min_score, animals = min_score if options.min_score is None else options.min_score, []
    owners = {pair.animal: [one for one in layout.pairs if one.animal == pair.animal] for pair in layout.pairs}
    for label, rows in _rows_by_animal(layout, columns):
        for owner, pairs in owners.items():
            points = np.empty((len(time_s[rows]), len(pairs), 2))
            for index, pair in enumerate(pairs):
                points[:, index, 0], points[:, index, 1] = columns[pair.x][rows] * scale, columns[pair.y][rows] * scale
            scored = [columns[pair.score][rows] for pair in pairs if pair.score is not None]
            scores = np.column_stack(scored).astype(np.float32) if len(scored) == len(pairs) else None
            animal = TrackedAnimal(
                " ".join(filter(None, (label, owner))),
                time_s[rows],
                points,
                unit,
                [pair.point or "centre" for pair in pairs],
                None if frame is None else frame[rows],
                scores,
                notes=notes,
            )
            if scores is not None and min_score:
                points[scores < min_score] = np.nan
            animals.append(animal if layout.point is None else _by_point(path, animal, columns[layout.point][rows]))
    if not (is_explicit or options.pairs or options.keypoints) and layout.animal is None and len(layout.pairs) > 1:
        _check_pairs(path, animals)
    return animals


def _find_header(grid: Grid, options: ReadOptions) -> _Header:
    if options.columns and not any("=" in name for name in options.columns):
        return _given_header(grid, list(options.columns))
    found = []
    for number, line in enumerate(grid.lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            rows = [
                split(one.lstrip("#% ") if one is line else one, separator) for one in grid.lines[number : number + 8]
            ]
            if header := _deeplabcut_header(rows, number) or _plain_header(rows, number, options):
                found.append(header)
        if timed := [header for header in found if (header.layout.time, header.layout.frame) != (None, None)]:
            return max(timed, key=lambda header: len(header.layout.pairs))
    if found:
        return found[-1]
    raise RigtrackError(
        f"{grid.path} is no recording, and has no header that names x and y. Name its columns in order with --columns, "
        "as in --columns time_s,x_mm,y_mm or --columns frame,track,x_px,y_px."
    )


def _given_header(grid: Grid, names: list[str]) -> _Header:
    if not (layout := layout_of(names)).pairs:
        raise RigtrackError("--columns names no x and y. Give them with their unit, as in time_s,x_mm,y_mm.")
    for number, line in enumerate(grid.lines):
        for cells in (split(line, separator) for separator in SEPARATORS):
            if _is_row(cells, layout.pairs) and len(cells) >= len(names):
                return _Header([*names, *[""] * (len(cells) - len(names))], layout, number)
    raise RigtrackError(f"{grid.path} has no row of numbers that fits the {len(names)} names of --columns. Check them.")


def _deeplabcut_header(rows: list[list[str]], number: int) -> _Header | None:
    filled = [(index, row) for index, row in enumerate(rows, 1) if any(row)]
    heads = [row[0].lower() for _, row in filled]
    if not (any(rows[0]) and heads[0] == "scorer" and "coords" in heads[2:4]):
        return None
    ends, levels = zip(*filled[: heads.index("coords") + 1], strict=True)
    columns = list(zip(*levels, strict=False))
    layout = Layout(deeplabcut_pairs(columns[1:], 1), frame=0)
    names = ["the frames", *(" ".join(column[1:]) for column in columns[1:])]
    return _Header(names, layout, number + ends[-1], DEEPLABCUT_MIN_SCORE) if layout.pairs else None


def _plain_header(rows: list[list[str]], number: int, options: ReadOptions) -> _Header | None:
    """Further rows of text may follow it, with other names or the units."""
    renamed = {tuple(words_of(old)): new for old, _, new in (one.rpartition("=") for one in options.columns)}
    names = [
        renamed.get((str(place),), renamed.get(tuple(words_of(name)), name)) for place, name in enumerate(rows[0], 1)
    ]
    if all(map(is_number, rows[0])) or not (layout := layout_of(names)).pairs:
        return None
    end, lacking = 1, [index for pair in layout.pairs if not pair.unit for index in (pair.x, pair.y)]
    lacking += [] if layout.time_unit else [layout.time]
    for row in rows[1 : 1 + MAX_UNIT_ROWS]:
        if re.search(r"\b[0-9]", " ".join(row)):
            break
        end, units = end + 1, [cell.strip("()[] ").lower() for cell in row]
        for index, unit in enumerate(units[: len(names)]):
            if index in lacking and names[index] == rows[0][index]:
                names[index] += f" ({unit})" * bool(length_unit(unit) or size_of(unit, "s") or "\ufffd" in unit)
    return _Header(names, layout_of(names), number + end)


def _is_row(cells: list[str], pairs: list[Pair]) -> bool:
    own = [cells[index] if index < len(cells) else "no" for index in pairs[0][2:4]]
    return all(is_number(cell) or cell in MISSING for cell in own) and any(map(is_number, cells))


def _chosen_pairs(layout: Layout, options: ReadOptions) -> list[Pair]:
    """A table may have the same point in two units, and keypoints beside the centre."""
    pairs = layout.pairs
    for is_preferred in (
        lambda pair: bool(pair.point) if options.keypoints else not (pair.animal or pair.point),
        lambda pair: (length_unit(pair.unit) or ("px",))[0] == ("px" if options.mm_per_px else "mm"),
    ):
        pairs = list(filter(is_preferred, pairs)) or pairs
    pairs = [pair for pair in pairs if pair.unit == pairs[0].unit]
    if options.pairs == "animals":
        return [pair._replace(animal=pair.animal + pair.point, point="") for pair in pairs]
    if options.pairs == "keypoints":
        return [pair._replace(animal="", point=pair.animal + pair.point) for pair in pairs]
    return pairs


def _times_s(path: Path, layout: Layout, columns: Mapping[int, Any], options: ReadOptions) -> np.ndarray:
    if layout.time is None:
        assert layout.frame is not None
        return options.times_s(path, columns[layout.frame])
    times = columns[layout.time]
    if size := size_of(layout.time_unit, "s"):
        return times * size if size != 1 else times
    steps = np.diff(np.unique(times[:100_000])).astype(float)
    if not layout.time_unit and (not len(steps) or PLAUSIBLE_STEP_S[0] < np.nanmedian(steps) < PLAUSIBLE_STEP_S[1]):
        return times
    raise RigtrackError(
        f"The times of {path} have no known unit. Give it with --columns {layout.time + 1}=time_s, or time_ms, "
        "time_min, or frame with --fps."
    )


def _unit(path: Path, pair: Pair, options: ReadOptions) -> tuple[tuple[str, float], tuple[str, ...]]:
    if known := length_unit(pair.unit) or length_unit(options.unit or ""):
        return known, ()
    if pair.unit or options.unit:
        raise RigtrackError(
            f"The unit {options.unit or pair.unit!r} of {path} is not known. Give --unit px, mm, cm, um or m."
        )
    note = "Its positions have no unit, and were taken for pixels. If they are not, give --unit."
    return ("px", 1.0), () if options.mm_per_px or pair.score is not None else (note,)


def _rows_by_animal(layout: Layout, columns: Mapping[int, Any]) -> Iterator[tuple[str, np.ndarray | slice]]:
    ids = None if layout.animal is None else columns[layout.animal]
    # A column called id may just count the rows.
    if ids is None or (len(ids.categories) > 20 and np.bincount(ids.codes)[ids.categories != ""].max() == 1):
        yield "", slice(None)
        return
    labels = [label.removesuffix(".0").removesuffix(",0") for label in ids.categories]
    names, codes = np.unique(labels, return_inverse=True)
    codes = codes[ids.codes]
    for rows in rows_by_track(codes, np.arange(len(codes))):
        if (label := str(names[codes[rows[0]]])) or len(names) == 1:  # Points that belong to no track are no animal.
            yield label, rows


def _by_point(path: Path, animal: TrackedAnimal, names: Any) -> TrackedAnimal:
    """From a row for each keypoint to one for each time."""
    import pandas as pd

    animal, names = animal.at(known := np.flatnonzero(np.isfinite(animal.time_s))), names[known]
    (node, point_names), (time_s, first, sample) = pd.factorize(names), np.unique(animal.time_s, True, True)
    check_size(path, 2 * len(time_s) * len(point_names))
    if np.bincount(sample * len(point_names) + node).max(initial=0) > 1:
        raise RigtrackError(f"{path} has a keypoint twice at one time. Name its animals' column: --columns NAME=track.")
    points, scores = (
        np.full((len(time_s), len(point_names), 2), np.nan),
        np.zeros((len(time_s), len(point_names)), "f4"),
    )
    points[sample, node], scores[sample, node] = (
        animal.points[:, 0],
        1 if animal.scores is None else animal.scores[:, 0],
    )
    return replace(animal.at(first), points=points, scores=scores, point_names=list(point_names))


def _check_pairs(path: Path, animals: list[TrackedAnimal]) -> None:
    """The names suggest animals or keypoints, but the one taken for the other would give a wrong number."""
    is_apart = len(animals) > 1
    if is_apart and any(len(animal.point_names) > 1 for animal in animals):
        return
    if move_as_one(np.concatenate([animal.points for animal in animals], axis=1)) is is_apart:
        raise RigtrackError(
            f"The pairs of x and y in {path} are named like {'animals' if is_apart else 'keypoints'}, but do not move "
            "like them. Say what they are with --pairs animals or --pairs keypoints."
        )
