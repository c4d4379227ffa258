"""Reading WCON, the Worm tracker Commons Object Notation."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from ...behaviour.posture import centerlines_of
from ...core.errors import RigtrackError
from .animals import TrackedAnimal
from .clocks import kept_times_notes, usual_rate_hz
from .units import size_of

SUFFIXES = ".wcon", ".json", ".zip"
MAX_WCON_BYTES = 1_000_000_000
OWN_KEY = "@rigtrack"
"""Under it, the metadata that the format has no place for."""
MISSING_KEY = "@rigtrack_missing"
"""Under it, the sentences in which an export says what it lacks."""
BATCH_TIMES = 1000
"""Coordinates are decoded for so many times at once, since Python's floats take four times the room of an array's."""

Numbers = float | list[float | None] | None
_ENTRIES, _ROWS = msgspec.json.Decoder(list[msgspec.Raw]), msgspec.json.Decoder(list[Numbers])


class _Record(msgspec.Struct):
    id: str | int | float
    t: float | list[float | None]
    x: msgspec.Raw
    y: msgspec.Raw
    ox: Numbers = 0.0
    oy: Numbers = 0.0
    head: str | list[str | None] | None = None


class _Chunks(msgspec.Struct):
    prev: str | list[str] | None = None
    next: str | list[str] | None = None


class _Links(msgspec.Struct):
    files: _Chunks | None = None


class _Document(msgspec.Struct):
    units: dict[str, Any]
    data: _Record | list[_Record]
    metadata: dict[str, Any] = {}


Kind = TypeVar("Kind", _Links, _Document)


class _Piece(NamedTuple):
    time_s: np.ndarray
    points: np.ndarray
    is_head_known: bool
    unit: str


def read_wcon_file(path: Path, fps: float | None) -> list[TrackedAnimal]:
    """Each worm of a file, of the chunks that it names, or of all the files in a zip archive."""
    pieces = defaultdict[str, list[_Piece]](list)
    metadata = defaultdict[str, dict[str, str]](dict)
    missing = defaultdict[str, list[str]](list)
    for document in (one for chunk in chunks_of(path) for one in _documents(chunk)):
        sentences = document.metadata.get(MISSING_KEY)
        for record in document.data if isinstance(document.data, list) else [document.data]:
            worm = str(record.id)
            try:
                pieces[worm] += _pieces(record, document.units)
                metadata[worm] |= _facts(document)
            except ValueError as error:
                raise RigtrackError(f"{path}, worm {worm}: {error}. Export it afresh, or correct it.") from None
            if isinstance(sentences, list):
                missing[worm] += map(str, sentences)
    animals = [_animal(worm, own, metadata[worm]) for worm, own in pieces.items() if own]
    notes = kept_times_notes(fps, usual_rate_hz(animals[0].time_s)) if fps and animals else ()
    return [replace(animal, missing=tuple(dict.fromkeys(missing[animal.label])), notes=notes) for animal in animals]


def chunks_of(path: Path) -> list[Path]:
    """The file, and those that it goes on in."""
    found, waiting = {}, [path]
    while waiting:
        if (one := waiting.pop()).resolve() in found:
            continue
        found[one.resolve()] = one
        content = b"" if one.suffix.lower() == ".zip" else _content(one)
        files = _decoded(one, content, _Links).files if b'"files"' in content else None
        for names in filter(None, (files.prev, files.next) if files else ()):
            for name in filter(None, [names] if isinstance(names, str) else names):
                if Path(name).name != name or not one.with_name(name).is_file():
                    raise RigtrackError(f"{one} goes on in {name!r}, which is not beside it. Put it there.")
                waiting.append(one.with_name(name))
    return sorted(found.values())


def _documents(path: Path) -> Iterator[_Document]:
    return _unzipped(path) if path.suffix.lower() == ".zip" else iter([_decoded(path, _content(path), _Document)])


def _content(path: Path) -> bytes:
    _check_size(path, path.stat().st_size)
    return path.read_bytes()


def _facts(document: _Document) -> dict[str, str]:
    """An age is given in days, so that files in different units agree."""
    facts = document.metadata.copy()
    if isinstance(facts.get("age"), int | float) and (size := size_of(str(document.units.get("age")), "s")):
        facts["age"] = f"{facts['age'] * size / 86400:.6g}"
    facts |= own if isinstance(own := facts.get(OWN_KEY), dict) else {}
    return {key: str(value) for key, value in facts.items() if isinstance(value, str | int | float)}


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
                yield _decoded(path, archive.read(member), _Document)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise RigtrackError(f"{path} cannot be unzipped: {error}. Give the .wcon file itself.") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_WCON_BYTES:
        raise RigtrackError(f"{path} holds over 1 GB of WCON. Split it into chunks, or a file for each worm.")


def _decoded(path: Path, content: bytes, kind: type[Kind]) -> Kind:
    try:
        return msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise RigtrackError(
            f"{path} is not valid WCON: {error}. It must be whole, and JSON in UTF-8 with units and data, and null "
            "for NaN."
        ) from None


def _factor(units: dict[str, Any], key: str, *bases: str) -> tuple[float, str]:
    """What a quantity is multiplied by to be in one of the base units, and which that is."""
    text = str(units.get(key, ""))
    for base in bases:
        factor, named = 1.0, 0
        for sign, term in re.findall(r"([*/]?)([^*/]+)", text.replace(" ", "")):
            if size := size_of(term, base):
                factor, named = factor * size, named + (1 if sign != "/" else 2)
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
    (x, counts), (y, y_counts) = (_rows(one, isinstance(record.t, list)) for one in (record.x, record.y))
    if not len(time_s) == len(counts) == len(y_counts) or np.any(
        (counts != y_counts) & (np.minimum(counts, y_counts) > 1)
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
    is_sample = np.isfinite(time_s) & (counts == y_counts) & (counts > 0)
    for count in np.unique(counts[is_sample]).tolist():
        is_taken = is_sample & (counts == count)
        points = np.stack([x[is_taken.repeat(counts)], y[is_taken.repeat(y_counts)]], axis=1).reshape(-1, count, 2)
        points *= scale_x, scale_y
        points += origins[rows := np.flatnonzero(is_taken), None]
        if count > 1:  # A spine that is all in one place stands for none.
            points[(points == points[:, :1]).all(axis=(1, 2))] = np.nan
        points[head[rows] == "R"] = points[head[rows] == "R", ::-1]
        yield _Piece(time_s[rows], points, bool(np.isin(head[rows], ("L", "R")).all()), unit)


def _rows(text: msgspec.Raw, has_many_times: bool) -> tuple[np.ndarray, np.ndarray]:
    """All the coordinates end to end, and how many of them each time has."""
    is_by_time = re.match(rb"\[" if has_many_times else rb"\[\s*\[", text)
    entries, batches, counts = _ENTRIES.decode(text) if is_by_time else [text], [np.empty(0)], []
    for start in range(0, len(entries), BATCH_TIMES):
        try:
            rows = _ROWS.decode(b"[%b]" % b",".join(entries[start : start + BATCH_TIMES]))
        except msgspec.DecodeError:
            raise ValueError("x and y must have a number, a list of numbers or null for each time") from None
        rows = [row if isinstance(row, list) else [row] for row in rows]
        counts += map(len, rows)
        batches.append(np.array(list(chain.from_iterable(rows)), float))
    return np.concatenate(batches), np.array(counts, int)


def _animal(label: str, pieces: list[_Piece], metadata: dict[str, str]) -> TrackedAnimal:
    """Spines of different numbers of points are put on one number, and then samples without a spine are left out."""
    pieces = [piece for piece in pieces if np.isfinite(piece.points).any()] or pieces
    if len({piece.points.shape[1] for piece in pieces}) > 1:
        spines = [one._replace(points=centerlines_of(one.points)) for one in pieces if one.points.shape[1] >= 3]
        pieces = spines or [one._replace(points=one.points.mean(axis=1, keepdims=True)) for one in pieces]
    time_s, points = (np.concatenate([piece[field] for piece in pieces]) for field in (0, 1))
    is_spine = points.shape[1] > 1
    names = [f"point_{index}" for index in range(points.shape[1])] if is_spine else ["centre"]
    is_head_first = all(piece.is_head_known for piece in pieces)
    return TrackedAnimal(
        label, time_s, points, pieces[0].unit, names, is_spine=is_spine, is_head_first=is_head_first, metadata=metadata
    )
