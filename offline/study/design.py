"""Which animals are in which group. Each animal counts once, however many tracks or recordings it has."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import RigtrackError
from ..metadata import in_order, key_of, same_as, tidy, tidy_metadata

MAX_LEVELS, MAX_GROUPS = 50, 300
USUAL_FACTORS = "strain", "genotype", "condition", "treatment", "pretreatment", "group", "age"
_ANIMAL_KEYS = "animal", "animal_id"
_MAYBE_OF_THE_RIG = "magnification", "zoom", "objective", "dpi", "ppi", "ppmm", "ppcm", "interval", "rate"
"""These may stand for a scale or a frame rate, so they make groups only if that is asked for."""
_CONTROLS = "control", "n2", "wild type", "wild-type", "wildtype", "wt"

Entry = dict[str, Any]


class Group(NamedTuple):
    level: str
    stratum: str
    """Its values of the facts within which levels are compared; empty if there are none."""
    animals: list[list[int]]
    """The indices of each one's trials."""

    @property
    def name(self) -> str:
        return f"{self.level}, {self.stratum}" if self.stratum else self.level

    @property
    def trials(self) -> list[int]:
        return [index for animal in self.animals for index in animal]


@dataclass(frozen=True)
class Design:
    factor: str
    within: tuple[str, ...]
    levels: list[str]
    strata: list[str]
    groups: list[Group]
    """By stratum, and within one by level."""
    control: str | None
    left_out: dict[str, str]
    """Why a trial is in no group, by its name."""
    notes: list[str]

    def title(self, stratum: str) -> str:
        return f"{', '.join(self.within)} {stratum}".strip()

    def at(self, stratum: str) -> list[Group]:
        return [group for group in self.groups if group.stratum == stratum]

    @property
    def pairs(self) -> list[tuple[Group, Group]]:
        """The groups that are compared with each other."""
        pairs = [pair for stratum in self.strata for pair in combinations(self.at(stratum), 2)]
        return [pair for pair in pairs if self.control in (None, pair[0].level)]


def design_of(entries: list[Entry], by: Sequence[str], control: str | None, sheet_keys: Sequence[str]) -> Design | None:
    """None if nothing is asked for, and the usual facts do not divide the trials."""
    facts = [tidy_metadata(entry.get("metadata", {})) for entry in entries]
    notes = _unify_spellings(facts)
    counts = {
        key: len({one[key] for one in facts if key in one})
        for key in dict.fromkeys(key for one in facts for key in one)
    }
    keys = tuple(dict.fromkeys(map(key_of, by))) or _usual_keys(counts, sheet_keys)
    known = ", ".join(key for key, count in counts.items() if count > 1) or "none"
    if not keys and (control or sheet_keys):
        raise RigtrackError(
            f"It is not clear what makes the groups. Choose with --by, from the facts that vary: {known}."
        )
    if not keys:
        return None
    if unknown := [key for key in keys if key not in counts]:
        raise RigtrackError(
            f"No input has a fact called {unknown[0]!r}. Give a --sheet, or --by one of these: {known}."
        )
    left_out, members = _doubtful_tracks(entries, facts), defaultdict(lambda: defaultdict(list))
    for index, (entry, own) in enumerate(zip(entries, facts, strict=True)):
        if lacking := [key for key in keys if key not in own]:
            left_out[entry["name"]] = f"It has no {lacking[0]}."
        elif entry["name"] not in left_out:
            members[tuple(own[key] for key in keys[1:]), own[keys[0]]][_animal_of(own) or index].append(index)
    levels = sorted({level for _, level in members}, key=in_order)
    if not members or len(levels) > MAX_LEVELS or len(members) > MAX_GROUPS:
        raise RigtrackError(
            f"{', '.join(keys)} make {len(members)} groups, and a study takes 1 to {MAX_GROUPS}, with up to "
            f"{MAX_LEVELS} values of the first. Choose other facts with --by."
        )
    chosen = next((level for level in levels if control and same_as(level) == same_as(tidy(control))), None)
    if control and not chosen:
        raise RigtrackError(f"No group has the {keys[0]} {control!r}. Give --control one of: {', '.join(levels)}.")
    levels.sort(key=lambda level: (level != chosen, level.lower() not in _CONTROLS))
    order = sorted(members, key=lambda pair: (list(map(in_order, pair[0])), levels.index(pair[1])))
    groups = [Group(level, ", ".join(values), list(members[values, level].values())) for values, level in order]
    strata = list(dict.fromkeys(group.stratum for group in groups))
    notes = [note for key, note in notes if key in keys] + _repeat_notes(members)
    return Design(keys[0], keys[1:], levels, strata, groups, chosen, left_out, notes)


def _usual_keys(counts: dict[str, int], sheet_keys: Sequence[str]) -> tuple[str, ...]:
    factors = [key for key in USUAL_FACTORS if counts.get(key, 0) > 1]
    others = {key for key in sheet_keys if counts.get(key, 0) > 1 and key not in (*_ANIMAL_KEYS, *_MAYBE_OF_THE_RIG)}
    return tuple(factors) or (tuple(others) if len(others) == 1 else ())


def _animal_of(facts: dict[str, str]) -> str | None:
    return next((facts[key] for key in _ANIMAL_KEYS if key in facts), None)


def _unify_spellings(facts: list[dict[str, str]]) -> list[tuple[str, str]]:
    """Give each value its commonest spelling. Returns a note on each that had several, with its key."""
    spellings: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for own in facts:
        for key, value in own.items():
            spellings[key, same_as(value)][value] += 1
    for own in facts:
        own |= {key: spellings[key, same_as(value)].most_common(1)[0][0] for key, value in own.items()}
    return [
        (key, f"{' and '.join(found)} were taken for one {key}.")
        for (key, _), found in spellings.items()
        if len(found) > 1
    ]


def _doubtful_tracks(entries: list[Entry], facts: list[dict[str, str]]) -> dict[str, str]:
    """Tracks of one input are surely different animals only if they were seen at one moment. So of each input, those
    count that run through the moment which keeps the most data."""
    by_input, doubtful = defaultdict(list), {}
    for entry, own in zip(entries, facts, strict=True):
        if entry.get("span_s") and not _animal_of(own):
            by_input[entry["input"]].append(entry)
    for tracks in by_input.values():
        starts_s, ends_s, weights = np.array([(*one["span_s"], one["analysed_s"] + 1e-6) for one in tracks]).T
        order = np.argsort(times_s := np.r_[starts_s, ends_s], kind="stable")
        moment_s = times_s[order[np.cumsum(np.r_[weights, -weights][order]).argmax()]]
        for entry in (one for one in tracks if not one["span_s"][0] <= moment_s <= one["span_s"][1]):
            doubtful[entry["name"]] = (
                "It may be the same animal as another track of its input. If it is not, name each animal in the sheet."
            )
    return doubtful


def _repeat_notes(members: Mapping[Any, Mapping[str | int, list[int]]]) -> list[str]:
    notes = []
    if repeats := sum(len(trials) > 1 for animals in members.values() for trials in animals.values()):
        notes.append(f"{repeats} animal(s) have several trials in one group, and count once, with the mean of those.")
    seen = Counter(
        (values, animal) for (values, _), animals in members.items() for animal in animals if isinstance(animal, str)
    )
    if max(seen.values(), default=0) > 1:
        notes.append(
            "Some animals' names are in groups that are compared. If they are the same animals, a paired test on "
            "tables/animals.csv has more power than the unpaired ones here."
        )
    return notes
