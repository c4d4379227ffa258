"""What the columns of a table of positions hold, going by their names."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .units import length_unit, size_of

_FILLERS = {"pos", "position", "coord", "coordinate", "coords", "center", "centre", "centroid", "location", "loc", "of"}
_SCORES = {"score", "likelihood", "confidence"}
_RATES = {"v", "vel", "velocity", "speed", "acc", "acceleration", "d", "delta", "size", "error", "std", "sd"}
_ANIMALS = (
    "track", "trajectory", "individual", "individuals", "animal", "identity", "particle", "subject", "ant", "worm",
    "fly", "fish", "mouse", "termite", "larva", "object", "id",
)  # fmt: skip
"""In the order in which they are trusted to tell animals apart."""
_KEYPOINTS = "node", "keypoint", "keypoints", "bodypart", "bodyparts"
_COUNTERS = {"id", "idx", "index", "number", "num", "no", "nr", "n", "name"}
_TIMES = {"time", "t", "timestamp", "times"}
_TIME_FILLERS = {"elapsed", "trial", "recording", "position", "stamp", "date", "in"}


class Pair(NamedTuple):
    """The columns of one point."""

    animal: str
    point: str
    x: int
    y: int
    score: int | None = None
    unit: str = ""
    """As it is spelt; empty if there is none."""


class Layout(NamedTuple):
    pairs: list[Pair]
    time: int | None = None
    time_unit: str = ""
    frame: int | None = None
    animal: int | None = None
    point: int | None = None
    """The column that names each row's keypoint."""
    twice: str | None = None
    """A name that matters, and that two columns have."""


def words_of(name: str) -> list[str]:
    """A character that could not be decoded stays in its word, so that a garbled µm is never taken for m."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^[XY])(?=[A-Z][a-z])", " ", name).lower()
    name = re.sub(r"^c([xy])$", r"\1", re.sub(r"^([xy])(?=pos|coord|cent)|(?<=^pos)([xy])", r" \1\2 ", name))
    return re.findall(r"(?:[^\W\d_]|\ufffd)+|\d+", name)


def layout_of(names: Sequence[str]) -> Layout:
    words = [words_of(name) for name in names]
    bare = [" ".join(word for word in own if word not in _COUNTERS) or " ".join(own) for own in words]

    def first(*wanted: str) -> int | None:
        return next((bare.index(one) for one in wanted if one in bare), None)

    times = {index: unit for index, own in enumerate(words) if (unit := _time_unit(own)) is not None}
    time = min(times, key=lambda index: (words[index] != ["time", "s"], not times[index]), default=None)
    layout = Layout(
        _pairs(names, words, first(*_KEYPOINTS) is not None),
        time,
        "" if time is None else times[time],
        first("frame", "frames", "slice"),
        first(*_ANIMALS),
        first(*_KEYPOINTS),
    )
    used = {layout.time, layout.frame, layout.animal, *(index for pair in layout.pairs for index in pair[2:4])}
    counts = Counter(map(tuple, words))
    return layout._replace(
        twice=next((names[index] for index in used if index is not None and counts[tuple(words[index])] > 1), None)
    )


def _time_unit(words: list[str]) -> str | None:
    """None if it is no time, and empty if it has no unit."""
    rest = [word for word in words if word not in _TIMES | _TIME_FILLERS]
    if _TIMES & set(words):
        return (
            "" if not rest else rest[0] if len(rest) == 1 and (size_of(rest[0], "s") or "\ufffd" in rest[0]) else None
        )
    return words[0] if len(words) == 1 and len(words[0]) > 2 and "sec" in words[0] and size_of(words[0], "s") else None


def _pairs(names: Sequence[str], words: list[list[str]], is_by_point: bool) -> list[Pair]:
    axes: dict[tuple[str, tuple[str, ...], str], int] = {}
    scores: dict[tuple[str, ...], int] = {}
    for index, own in enumerate(words):
        marks = [word for word in own if word in ("x", "y")]
        rest = [word for word in own if word not in _FILLERS | _SCORES | {"x", "y"}]
        if _SCORES & set(own) and not marks:
            scores.setdefault(tuple(rest), index)
        elif len(marks) == 1 and not _RATES & set(rest):
            # Whatever stands in brackets at the end is meant as the unit, even if it is none that is known.
            bracket = re.search(r"[(\[]\s*([^\d\s)\]][^)\]]*)[)\]]\s*$", names[index])
            unit = (
                words_of(bracket[1])
                if bracket
                else rest[-1:] * bool(rest and own[-1] == rest[-1] and _is_unit(rest[-1]))
            )
            key = [word for word in rest if word not in unit and not (unit and word == "in")]
            axes.setdefault((marks[0], tuple(key), " ".join(unit)), index)
    pairs = []
    for (axis, key, unit), x in axes.items():
        if axis == "x" and (y := axes.get(("y", key, unit))) is not None:
            count = (
                2 if len(key) > 1 and key[0] in _ANIMALS and key[1].isdecimal() else int("".join(key[:1]).isdecimal())
            )
            point = _spelt(names[x], key[count:]) if key[count:] else ""
            pairs.append(Pair("".join(key[:count]), point, x, y, scores.get(key) if key or is_by_point else None, unit))
    return pairs


def _is_unit(word: str) -> bool:
    return length_unit(word) is not None or "\ufffd" in word


def _spelt(name: str, words: tuple[str, ...]) -> str:
    found = re.search(r"[\W_]*".join(map(re.escape, words)), name, re.IGNORECASE)
    return found[0] if found else "_".join(words)


def deeplabcut_pairs(columns: Sequence[Sequence[str]], first: int) -> list[Pair]:
    """Each column is its scorer, its individual if there are several, its body part, and x, y or likelihood."""
    places = {(tuple(column[1:-1]), column[-1].lower()): index for index, column in enumerate(columns, first)}
    pairs = [
        Pair(
            key[0] if len(key) > 1 else "",
            "".join(key[-1:]),
            x,
            places[key, "y"],
            places.get((key, "likelihood")),
            "px",
        )
        for (key, axis), x in places.items()
        if axis == "x" and (key, "y") in places
    ]
    # The individual that it calls "single" has the parts that belong to no animal.
    return [pair for pair in pairs if pair.animal != "single"] or pairs
