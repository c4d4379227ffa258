"""Finding the inputs that show the same animals, so that no animal counts twice.

Likeness is never enough. Two inputs must be copies, hold the very same numbers, or come from one piece of footage.
"""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import RigtrackError
from ..metadata import same_as, tidy_metadata
from .footprints import Footage, Footprint, SampledPath, SeenTrack
from .inputs import Input

ROUNDING = {"px": 2e-3, "mm": 2e-6}
"""How far a position may differ between a recording and its exports."""
LEAST_SAMPLES = 4
"""Fewer sampled positions could agree by chance."""
SAME_PLACE_LENGTHS = 0.25
SAME_PLACE_PX = 2.0
SAME_SHARE = 0.8
"""Two trackings follow one animal if they are within so many body lengths, or pixels, in this share of the frames."""

Metadata = Mapping[str, Any]


class Duplicate(NamedTuple):
    original: Input
    relation: str
    """The words that join the two in a sentence."""
    labels: set[str] | None = None
    """If only some of a file's tracks are in other inputs too, their labels."""

    @property
    def reason(self) -> str:
        """Why an input whose animals are all in the original is left out."""
        return f"It {self._predicate}"

    @property
    def track_notes(self) -> list[str]:
        """Why each of the `labels` is left out."""
        return [f"Track {label} {self._predicate}" for label in sorted(self.labels or ())]

    def covers(self, label: str) -> bool:
        return self.labels is None or label in self.labels

    def group_conflict(self, keys: Iterable[str], own: Sequence[Metadata], originals: Sequence[Metadata]) -> str | None:
        """The rest of a sentence about the copy, if the animals' metadata put one animal into two groups."""
        for key in dict.fromkeys(keys):
            own_groups = _groups_of(own, key)
            other_groups = _groups_of(originals, key)
            if own_groups and other_groups and own_groups.isdisjoint(other_groups):
                groups = f"{min(own_groups)} and {min(other_groups)}"
                return f"{self.relation} {self.original}, but their {key} differs: {groups}."
        return None

    @property
    def _predicate(self) -> str:
        return f"{self.relation} {self.original}, which counts in its place."


def _groups_of(animals: Sequence[Metadata], key: str) -> set[str]:
    values = (tidy_metadata(metadata).get(key) for metadata in animals)
    return {same_as(value) for value in values if value}


def duplicates_among(footprints: Mapping[Input, Footprint], preferred: Container[Input] = ()) -> dict[Input, Duplicate]:
    """Each input whose animals are in a better one.

    Better is one that is `preferred`, then a recording, then the more complete, the later tracked and the more edited.
    """
    ranked = sorted(footprints, key=lambda one: len(str(one)))  # Of equals, a copy tends to have the longer path.
    ranked.sort(key=lambda one: (one in preferred, *_merit(footprints[one])), reverse=True)
    maybe_footage = {one: footprints[one].footage for one in ranked}
    footage = {one: own for one, own in maybe_footage.items() if own}
    found: dict[Input, Duplicate] = {}
    for original, *copies in _grouped((own.identity, one) for one, own in footage.items()):
        for copy in copies:
            _check_edits(original, copy, footage)
            found[copy] = Duplicate(original, "is a copy of")
    for original, *copies in _identical_files([one for one in ranked if one not in footage]):
        found |= dict.fromkeys(copies, Duplicate(original, "is a copy of"))
    distinct = [one for one in ranked if one not in found]
    found |= _same_positions({one: footprints[one] for one in distinct})
    found |= _other_trackings({one: footage[one] for one in distinct if one in footage})
    return {one: duplicate._replace(original=_counted(duplicate.original, found)) for one, duplicate in found.items()}


class _Merit(NamedTuple):
    """What makes one input better than another, from the weightiest."""

    is_recording: bool
    samples: int
    started_utc: str = ""
    edits: int = 0
    is_finished: bool = True


def _merit(footprint: Footprint) -> _Merit:
    footage = footprint.footage
    if footage is None:
        return _Merit(is_recording=False, samples=sum(path.samples for path in footprint.paths))
    return _Merit(
        is_recording=True,
        samples=footage.frames_tracked,
        started_utc=footage.started_utc,
        edits=len(footage.edits),
        is_finished=footage.is_finished,
    )


def _counted(original: Input, found: Mapping[Input, Duplicate]) -> Input:
    """The input that counts in the end, where an original is itself the duplicate of another."""
    while original in found and found[original].labels is None:
        original = found[original].original
    return original


def _grouped(keyed: Iterable[tuple[object, Input]]) -> list[list[Input]]:
    """The inputs that share a key with another, in their order."""
    groups = defaultdict(list)
    for key, one in keyed:
        groups[key].append(one)
    return [group for group in groups.values() if len(group) > 1]


def _check_edits(original: Input, copy: Input, footage: Mapping[Input, Footage]) -> None:
    if set(footage[copy].edits) - set(footage[original].edits):
        raise RigtrackError(
            f"{original} and {copy} are copies of one recording that were edited differently, and would count as "
            "two. Give only the right one."
        )


def _identical_files(files: list[Input]) -> Iterator[list[Input]]:
    """Only files of one size are read."""
    for alike in _grouped(((one.part, one.path.stat().st_size), one) for one in files):
        yield from _grouped((tuple(map(_checksum, one.files)), one) for one in alike)


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _other_trackings(footage: Mapping[Input, Footage]) -> dict[Input, Duplicate]:
    """The recordings, which come best first, that follow an animal of a better one in the same footage.

    The footage is surely the same if the pictures are, or if one recording is the other's source. A video's path may
    have been used again for another video, so there only an animal that moved is proof. Trackings of different arenas
    of one video share no animal, and all count.
    """
    place = {one: index for index, one in enumerate(footage)}
    is_certain: dict[tuple[Input, Input], bool] = {}
    for group in _grouped((own.source, one) for one, own in footage.items() if own.source):
        for better, worse in combinations(group, 2):
            if not _are_pictures_comparable(footage[better], footage[worse]):
                is_certain[better, worse] = False
    for group in _grouped((own.picture, one) for one, own in footage.items() if own.picture and own.source):
        is_certain |= dict.fromkeys(combinations(group, 2), True)
    by_name = defaultdict(set)
    for one, own in footage.items():
        by_name[own.name].add(one)
        by_name[one.path.name].add(one)
    for one, own in footage.items():
        for source in by_name[own.source_name] - {one}:
            better, worse = sorted((one, source), key=place.__getitem__)
            is_certain[better, worse] = True
    found = {}
    for better, worse in sorted(is_certain, key=lambda pair: place[pair[0]]):
        tracks = [track for track in footage[worse].tracks if track.has_moved or is_certain[better, worse]]
        if worse not in found and any(_is_followed(track, footage[better]) for track in tracks):
            found[worse] = Duplicate(better, "is tracked from the same footage as")
    return found


def _are_pictures_comparable(one: Footage, other: Footage) -> bool:
    return bool(one.picture and other.picture) and one.reading == other.reading


def _is_followed(track: SeenTrack, footage: Footage) -> bool:
    """Whether some track of the footage is where this one is, nearly all the time."""
    is_shared = track.frames <= footage.last_frame
    if np.count_nonzero(is_shared) < LEAST_SAMPLES:
        return False
    reach_px = max(SAME_PLACE_LENGTHS * track.length_px, SAME_PLACE_PX)
    is_near = np.zeros(len(track.frames), bool)
    for other in footage.tracks:
        _, own_rows, other_rows = np.intersect1d(track.frames, other.frames, assume_unique=True, return_indices=True)
        is_near[own_rows] |= np.linalg.norm(track.xy_px[own_rows] - other.xy_px[other_rows], axis=1) <= reach_px
    return bool(is_near[is_shared].mean() >= SAME_SHARE)


def _same_positions(footprints: Mapping[Input, Footprint]) -> dict[Input, Duplicate]:
    """The files, among inputs that come best first, with tracks that are number for number a better input's."""
    owned = [(one, path) for one, own in footprints.items() for path in own.paths if len(path.xy) >= LEAST_SAMPLES]
    originals: dict[Input, Input] = {}
    labels = defaultdict[Input, set[str]](set)
    for first, second in _alike_beginnings([path for _, path in owned]):
        better, better_path = owned[first]
        worse, worse_path = owned[second]
        if better == worse or (footprints[better].footage and footprints[worse].footage):
            continue
        is_export = bool(footprints[better].footage or footprints[worse].footage)
        if _are_same(better_path, worse_path, is_export):
            originals.setdefault(worse, better)
            labels[worse].add(worse_path.label)
    found = {}
    for one, original in originals.items():
        others = {path.label for path in footprints[one].paths if len(path.xy) >= LEAST_SAMPLES} - labels[one]
        found[one] = Duplicate(original, "has the same positions as", labels[one] if others else None)
    return found


def _alike_beginnings(paths: list[SampledPath]) -> list[tuple[int, int]]:
    """The pairs of indices whose paths may be the same at some scale, found without trying every pair."""
    if not paths:
        return []
    beginnings = np.array([path.xy[:LEAST_SAMPLES].ravel() for path in paths])
    rounding = np.array([ROUNDING[path.unit] for path in paths])
    sizes = np.maximum(np.linalg.norm(beginnings, axis=1), rounding)
    # The sum of the x's over the size is the same at any scale, so like paths are near each other in its order.
    keys = beginnings[:, 0::2].sum(axis=1) / sizes
    leeway = 4 * LEAST_SAMPLES * rounding / sizes
    order = np.argsort(keys)
    starts = np.searchsorted(keys[order], keys - leeway)
    ends = np.searchsorted(keys[order], keys + leeway, "right")
    pairs = set()
    for index in range(len(paths)):
        pairs |= {(min(index, other), max(index, other)) for other in order[starts[index] : ends[index]].tolist()}
    return sorted(pair for pair in pairs if pair[0] != pair[1])


def _are_same(one: SampledPath, other: SampledPath, is_export: bool) -> bool:
    """Whether the shorter path is the other's beginning. `is_export` says that one of them is a recording's."""
    shared = min(len(one.xy), len(other.xy))
    if one.samples != other.samples and shared > LEAST_SAMPLES:
        shared -= 1  # A file that was cut off may end in half a number.
    first = one.xy[:shared]
    second = other.xy[:shared]
    is_constant = np.ptp(second, axis=0).max() <= 10 * ROUNDING[other.unit]
    if is_constant and not (is_export and one.samples == other.samples):
        return False
    scale = 1.0
    if one.unit != other.unit and first.any():
        scale = float(np.vdot(first, second) / np.vdot(first, first))
    return bool(np.abs(scale * first - second).max() <= ROUNDING[other.unit] + scale * ROUNDING[one.unit])
