"""Reading WCON, the Worm tracker Commons Object Notation."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..behaviour.posture import centerlines_of
from ..core.errors import RigtrackError
from .worm_trial import WormTrial, has_extent

SUFFIXES = ".wcon", ".json", ".zip"
MAX_WCON_BYTES = 1_000_000_000
MAX_VALUE = 1e12
_PREFIXES = {
    "": 1.0,
    "c": 1e-2,
    "m": 1e-3,
    "u": 1e-6,
    "µ": 1e-6,
    "μ": 1e-6,
    "n": 1e-9,
    "k": 1e3,
    "K": 1e3,
    "M": 1e6,
    "G": 1e9,
}
_LONG_PREFIXES = {
    "": 1.0,
    "centi": 1e-2,
    "milli": 1e-3,
    "micro": 1e-6,
    "nano": 1e-9,
    "kilo": 1e3,
    "mega": 1e6,
    "giga": 1e9,
}


def _prefixed(symbols: tuple[str, ...], words: tuple[str, ...], size: float) -> dict[str, float]:
    return {prefix + symbol: size * factor for prefix, factor in _PREFIXES.items() for symbol in symbols} | {
        prefix + word: size * factor for prefix, factor in _LONG_PREFIXES.items() for word in words
    }


_LONG_TIMES = {"min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_OTHER_LENGTHS = {"micron": 1e-3, "in": 25.4, "inch": 25.4, "inches": 25.4, "ft": 304.8, "foot": 304.8, "feet": 304.8}
_UNITS = {
    "s": _prefixed(("s", "sec"), ("second",), 1) | _LONG_TIMES,
    "mm": _prefixed(("m",), ("meter", "metre"), 1000) | _OTHER_LENGTHS,
    "px": {"px": 1.0, "pixel": 1.0},
}

Numbers = float | list[float | None] | None


class _Record(msgspec.Struct):
    id: str | int | float
    t: float | list[float | None]
    x: float | list[Numbers] | None
    y: float | list[Numbers] | None
    ox: Numbers = 0.0
    oy: Numbers = 0.0
    head: str | list[str | None] | None = None


class _Chunks(msgspec.Struct):
    prev: str | list[str] | None = None
    next: str | list[str] | None = None


class _Document(msgspec.Struct):
    units: dict[str, Any]
    data: _Record | list[_Record]
    files: _Chunks | None = None


class _Piece(NamedTuple):
    time_s: np.ndarray
    points: np.ndarray
    is_head_known: bool
    unit: str


def read_wcon(path: Path | str, done: set[Path] | None = None) -> list[WormTrial]:
    """A trial for each worm of a file, of the chunks that it names, or of all the files in a zip archive.

    The files that are read are added to `done`, and one that is already in it gives nothing.
    """
    path, pieces = Path(path), defaultdict[str, list[_Piece]](list)
    for document in _documents(path, set() if done is None else done):
        for record in document.data if isinstance(document.data, list) else [document.data]:
            try:
                pieces[str(record.id)] += _pieces(record, document.units)
            except ValueError as error:
                raise RigtrackError(f"{path}, worm {record.id}: {error}. Export it afresh, or correct it.") from None
    stem = path.stem.removesuffix(".wcon")
    return [_trial(f"{stem}, worm {worm}" if len(pieces) > 1 else stem, own) for worm, own in pieces.items() if own]


def _documents(path: Path, done: set[Path]) -> Iterator[_Document]:
    waiting = [path]
    while waiting:
        if (one := waiting.pop()).resolve() in done:
            continue
        done.add(one.resolve())
        if one.suffix.lower() == ".zip":
            yield from _unzipped(one)
            continue
        _check_size(one, one.stat().st_size)
        yield (document := _decoded(one, one.read_bytes()))
        for names in filter(None, (document.files.prev, document.files.next) if document.files else ()):
            for name in filter(None, [names] if isinstance(names, str) else names):
                if Path(name).name != name or not one.with_name(name).is_file():
                    raise RigtrackError(f"{one} goes on in {name!r}, which is not beside it. Put it there.")
                waiting.append(one.with_name(name))


def _unzipped(path: Path) -> Iterator[_Document]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                one for one in archive.infolist() if re.search(r"(?i)(^|/)[^./][^/]*\.(wcon|json)$", one.filename)
            ]
            if not members:
                raise RigtrackError(f"{path} holds no .wcon or .json file. Give one that does.")
            _check_size(path, sum(member.file_size for member in members))
            for member in members:
                yield _decoded(path, archive.read(member))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise RigtrackError(f"{path} cannot be unzipped: {error}. Give the .wcon file itself.") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_WCON_BYTES:
        raise RigtrackError(f"{path} holds over 1 GB of WCON. Split it into chunks, or a file for each worm.")


def _decoded(path: Path, content: bytes) -> _Document:
    try:
        return msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=_Document)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise RigtrackError(
            f"{path} is not valid WCON: {error}. It must be JSON in UTF-8 with units and data, and null for NaN."
        ) from None


def _factor(units: dict[str, Any], key: str, *bases: str) -> tuple[float, str]:
    """What a quantity is multiplied by to be in one of the base units, and which that is."""
    text = str(units.get(key, ""))
    for base in bases:
        factor, named, table = 1.0, 0, _UNITS[base]
        for sign, term in re.findall(r"([*/]?)([^*/]+)", text.replace(" ", "")):
            # Letter case tells mm from Mm, but means nothing in a word.
            word = term if term in table or len(term) <= 2 else term.lower()
            if word in table or (len(word) > 3 and (word := word.removesuffix("s")) in table):
                factor, named = factor * table[word], named + (1 if sign != "/" else 2)
            elif re.fullmatch(r"[\d.]*\d\.?([eE][-+]?\d{1,2})?", term) and float(term):
                factor *= float(term) ** (-1 if sign == "/" else 1)
            else:
                named += 2
        if named == 1:
            return factor, base
    raise ValueError(f"under units, {key} is {text!r}, which is no {'time' if 's' in bases else 'length'}")


def _pieces(record: _Record, units: dict[str, Any]) -> Iterator[_Piece]:
    """A record's samples, divided by their number of points."""
    time_s = np.array(record.t, float).reshape(-1) * _factor(units, "t", "s")[0]
    x, y = (
        [[value] if not isinstance(value, list) else value for value in _each(one, record.t)]
        for one in (record.x, record.y)
    )
    counts = np.array([len(row) for row in x])
    if not len(time_s) == len(x) == len(y) or any(
        len(a) != len(b) and min(len(a), len(b)) > 1 for a, b in zip(x, y, strict=True)
    ):
        raise ValueError("t, x and y differ in length")
    (scale_x, unit), (scale_y, _) = (
        _factor(units, "x", "mm", "px"),
        _factor(units, "y", _factor(units, "x", "mm", "px")[1]),
    )
    origins = np.zeros((len(time_s), 2))
    for axis, (key, values, scale) in enumerate((("ox", record.ox, scale_x), ("oy", record.oy, scale_y))):
        if isinstance(values, list) and len(values) not in (1, len(time_s)):
            raise ValueError(f"t and {key} differ in length")
        origins[:, axis] = np.array(values, float) * (_factor(units, key, unit)[0] if key in units else scale)
    heads = [(one or "?")[:1].upper() for one in (record.head if isinstance(record.head, list) else [record.head])]
    if len(heads) not in (1, len(time_s)):
        raise ValueError("t and head differ in length")
    head = np.broadcast_to(np.array(heads), time_s.shape)
    is_sample = np.isfinite(time_s) & (counts == [len(row) for row in y]) & (counts >= 3)
    for count in np.unique(counts[is_sample]).tolist():
        rows = np.flatnonzero(is_sample & (counts == count))
        points = np.stack([np.array([axis[row] for row in rows.tolist()], float) for axis in (x, y)], axis=2)
        points = points * (scale_x, scale_y) + origins[rows, None]
        if np.any(np.abs(points) > MAX_VALUE) or np.any(np.abs(time_s[rows]) > MAX_VALUE):
            raise ValueError(f"a time or a position is over {MAX_VALUE:.0e}")
        points[head[rows] == "R"] = points[head[rows] == "R", ::-1]
        yield _Piece(time_s[rows], centerlines_of(points), bool(np.isin(head[rows], ("L", "R")).all()), unit)
    if not is_sample.any():
        yield _Piece(np.empty(0), centerlines_of(np.empty((0, 3, 2))), True, unit)


def _each(values: float | list[Numbers] | None, times: float | list[float | None]) -> list[Any]:
    """An entry for each time."""
    return values if isinstance(times, list) and isinstance(values, list) else [values]


def _trial(name: str, pieces: list[_Piece]) -> WormTrial:
    time_s, lines = (np.concatenate([piece[field] for piece in pieces]) for field in (0, 1))
    rows = np.flatnonzero(has_extent(lines))
    rows = rows[np.argsort(time_s[rows], kind="stable")]
    twice = np.flatnonzero(np.diff(time_s[rows]) == 0)
    if len(clashes := twice[(lines[rows[twice]] != lines[rows[twice + 1]]).any(axis=(1, 2))]):
        raise RigtrackError(
            f"{name} has two different centerlines at {time_s[rows[clashes[0]]]:g} s. Give each worm its own id, or "
            "save times with more decimals."
        )
    rows, is_head_first = np.delete(rows, twice), all(piece.is_head_known for piece in pieces)
    return WormTrial.of_points(name, time_s[rows], lines[rows], is_head_first=is_head_first, unit=pieces[0].unit)
