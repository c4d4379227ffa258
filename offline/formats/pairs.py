"""Which of a table's pairs of x and y are read, and whether they are several animals or the points of one."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...core.errors import RigtrackError
from .anatomy import are_numbered_points, are_parts_of_a_body
from .animals import ReadOptions, TrackedAnimal
from .bodies import are_landmarks, move_as_one
from .headers import Pair
from .names import comparable, words_of
from .units import length_unit

MAX_BODIES_CHECKED = 5
"""A table's animals share its columns, so the longest few tracks show what those are."""
MAX_NAMES_LISTED = 8
_REMEDY = "Say what they are with --pairs animals or --pairs keypoints, or choose some with --keypoints."


def chosen_pairs(pairs: list[Pair], options: ReadOptions) -> list[Pair]:
    """The pairs to read. A table may have the same point in two units, and keypoints beside the centre."""
    if options.keypoints:
        pairs = [_as_keypoint_if_named(pair, options.keypoints) for pair in pairs]
        pairs = _preferring(pairs, lambda pair: bool(pair.point))
    elif options.pairs != "animals":
        pairs = _preferring(pairs, lambda pair: not (pair.animal or pair.point))
    wanted_unit = "px" if options.mm_per_px else "mm"
    pairs = _preferring(pairs, lambda pair: (length_unit(pair.unit) or ("px",))[0] == wanted_unit)
    pairs = [pair for pair in pairs if pair.unit == pairs[0].unit]
    if options.pairs == "animals":
        return [pair._replace(animal="_".join(filter(None, (pair.animal, pair.point))), point="") for pair in pairs]
    if options.pairs == "keypoints":
        return [pair if pair.point else pair._replace(animal="", point=pair.animal) for pair in pairs]
    return pairs


def passed_over_notes(pairs: list[Pair], chosen: list[Pair]) -> tuple[str, ...]:
    """A note if a plain x and y were read beside numbered ones, which may be further animals."""
    if any(pair.animal for pair in pairs) and not any(pair.animal or pair.point for pair in chosen):
        return ("Only its plain x and y were read. If the numbered pairs are more animals, give --pairs animals.",)
    return ()


def check_bodies(path: Path, animals: list[TrackedAnimal]) -> None:
    """Refuse to make one position of several points unless their names and motion say that they are one body."""
    bodies = [animal for animal in animals if len(animal.point_names) > 1]
    for animal in sorted(bodies, key=lambda one: -len(one.time_s))[:MAX_BODIES_CHECKED]:
        is_landmark = are_landmarks(animal.points)
        names = [name for name, is_still in zip(animal.point_names, is_landmark, strict=True) if not is_still]
        is_one = move_as_one(animal.points)
        if are_parts_of_a_body(names) and is_one is False:
            raise RigtrackError(
                f"The pairs of x and y in {path} are named like keypoints, but do not move like them. {_REMEDY}"
            )
        if not (are_parts_of_a_body(names) or (are_numbered_points(names) and is_one)):
            listed = ", ".join(animal.point_names[:MAX_NAMES_LISTED])
            raise RigtrackError(
                f"The pairs of x and y in {path} ({listed}) may be several animals, or points on one. {_REMEDY}"
            )


def check_apart(path: Path, animals: list[TrackedAnimal]) -> None:
    """Refuse to take numbered pairs for animals if others are not numbered, or if they move as one body does."""
    if len(animals) < 2 or any(len(animal.point_names) > 1 for animal in animals):
        return
    if not all(animal.label for animal in animals):
        raise RigtrackError(f"Some pairs of x and y in {path} are numbered like animals, and some are not. {_REMEDY}")
    if move_as_one(np.concatenate([animal.points for animal in animals], axis=1)):
        raise RigtrackError(
            f"The pairs of x and y in {path} are named like animals, but do not move like them. {_REMEDY}"
        )


def check_one_kind_of_id(path: Path, pairs: list[Pair]) -> None:
    """Refuse numbered pairs in a table that has a column of animals too. They are often the corners of a box."""
    if len({pair.animal for pair in pairs}) > 1:
        raise RigtrackError(f"{path} has a column of animals, and numbered pairs of x and y as well. {_REMEDY}")


def _as_keypoint_if_named(pair: Pair, keypoints: tuple[str, ...]) -> Pair:
    """A name such as `bristle1` is taken for an animal's, unless the user asks for it as a keypoint."""
    for name in keypoints:
        if not pair.point and comparable("".join(words_of(name))) == comparable(pair.animal):
            return pair._replace(animal="", point=name)
    return pair


def _preferring(pairs: list[Pair], is_preferred: Callable[[Pair], bool]) -> list[Pair]:
    return list(filter(is_preferred, pairs)) or pairs
