"""What the name of a pair of x and y says: whose position it is, and of which part of the body."""

import re
from collections import defaultdict
from collections.abc import Sequence

from .names import words_of

ANIMALS = (
    "track", "trajectory", "individual", "individuals", "ind", "animal", "identity", "particle", "subject", "ant",
    "worm", "fly", "fish", "mouse", "rat", "termite", "larva", "object", "id",
)  # fmt: skip
"""In the order in which they are trusted to tell animals apart."""
_ENCLOSURES = "arena", "well", "roi", "dish", "chamber", "tank", "tube", "cage"
_POINTS = (
    "point", "pt", "p", "node", "kp", "keypoint", "part", "bodypart", "marker", "landmark", "segment", "seg", "spine",
    "skeleton", "midline", "centerline", "centreline",
)  # fmt: skip
"""Words that number points without saying whose they are."""
_PARTS = (
    "head", "nose", "snout", "mouth", "jaw", "chin", "beak", "bill", "eye", "ear", "whisker", "antenna", "antennae",
    "mandible", "proboscis", "pharynx", "neck", "throat", "shoulder", "chest", "thorax", "trunk", "torso", "body",
    "back", "spine", "skeleton", "midline", "centerline", "centreline", "belly", "abdomen", "petiole", "gaster",
    "vulva", "bladder", "hip", "pelvis", "rump", "tail", "wing", "fin", "limb", "arm", "elbow", "wrist", "hand", "paw",
    "leg", "knee", "ankle", "foot", "toe", "coxa", "femur", "tibia", "tarsus", "anterior", "posterior", "middle", "mid",
)  # fmt: skip
_QUALIFIERS = (
    "left", "right", "l", "r", "fore", "front", "hind", "rear", "upper", "lower", "top", "inner", "outer", "lateral",
    "lat", "dorsal", "ventral", "caudal", "pectoral", "proximal", "distal", "base", "tip", "start", "end", "center",
    "centre", "point",
)  # fmt: skip
_ANATOMICAL = re.compile(f"(?:{'|'.join(_PARTS + _QUALIFIERS)}){{1,4}}")
"""One word, such as `tail` or `lefthindpaw`."""
_PART = re.compile("|".join(_PARTS))


def owner_and_point(words: list[str]) -> tuple[str, list[str]]:
    """The numbered animal that a name's words begin with or hold, as in `2`, `ant2` or `arena0_ind1`, and the rest."""
    if words and words[0].isdecimal():
        return words[0], words[1:]
    is_one_numbered_word = len(words) == 2 and words[1].isdecimal()
    if is_one_numbered_word and words[0] not in _POINTS and not _ANATOMICAL.fullmatch(words[0]):
        return "".join(words), []
    owners = []
    rest = []
    for word in words:
        if word.isdecimal() and rest and rest[-1] in ANIMALS + _ENCLOSURES:
            owners.append(rest.pop() + word)
        else:
            rest.append(word)
    return "_".join(owners), rest


def are_parts_of_a_body(names: Sequence[str]) -> bool:
    """Whether the names are all anatomy. If every one is numbered, the numbers may as well count animals."""
    every_word = [words_of(name) for name in names]
    if all(any(map(str.isdecimal, words)) for words in every_word):
        return False
    return all(_is_part(words) for words in every_word)


def are_numbered_points(names: Sequence[str]) -> bool:
    """Whether the names are like `point_0` or `spine3`, which may or may not lie on one body."""
    for words in map(words_of, names):
        is_numbered = any(map(str.isdecimal, words))
        is_point = words[0] in _POINTS if is_numbered else _is_part(words)
        if not is_point:
            return False
    return True


def owners_of_parts(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The owner and the part for each name like `male_head` or `mouse2_nose`, if several owners have the same parts.

    It is empty for the points of one body. Names with no part in them, such as a maze's corners, are not listed.
    """
    found = {}
    parts_by_owner = defaultdict(set)
    for name in names:
        owner = []
        part = []
        latest = owner
        for word in words_of(name):
            if not word.isdecimal():  # A number goes with the word before it.
                latest = part if _ANATOMICAL.fullmatch(word) else owner
            latest.append(word)
        if _is_part(part):
            found[name] = ("".join(owner), "_".join(part))
            parts_by_owner["".join(owner)].add("_".join(part))
    has_like_bodies = len(set(map(frozenset, parts_by_owner.values()))) == 1
    if len(parts_by_owner) > 1 and has_like_bodies and "" not in parts_by_owner:
        return found
    return {}


def _is_part(words: list[str]) -> bool:
    letters = [word for word in words if not word.isdecimal()]
    return all(map(_ANATOMICAL.fullmatch, letters)) and any(map(_PART.search, letters))
