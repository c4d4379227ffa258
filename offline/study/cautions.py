"""What a referee would ask about a study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..wording import some_of
from .design import Design, Entry, Group
from .measuring import ByAnimal, Measuring

FEW_ANIMALS = 5


class Pairing(NamedTuple):
    """Two groups, and how they are compared."""

    first: Group
    second: Group
    is_pooled: bool
    """Whether the test is Student's, and not Welch's."""
    first_s: float | None
    """If only the beginning of each trial is used, its duration."""


def cautions(
    design: Design,
    entries: list[Entry],
    measuring: Measuring,
    by_animal: Mapping[str, ByAnimal],
    pairings: Sequence[Pairing],
) -> Iterator[str]:
    if not design.pairs:
        yield f"No two groups differ in {design.factor} alone, so nothing was tested."
    if len(pairings) < len(design.pairs):
        yield "Groups that were watched for unlike times were not compared. Cut their trials to one length."
    if small := [group.name for group in design.groups if len(group.animals) < FEW_ANIMALS]:
        yield f"These groups have under {FEW_ANIMALS} animals, so their tests can show little: {some_of(small)}."
    if shared := [group.name for group in design.groups if count_inputs(entries, group) < len(group.animals)]:
        yield (
            "Animals of one recording share its plate, light and day, and the tests take them as "
            f"independent: {some_of(shared)}."
        )
    if measuring.region == "whole arena" and measuring.own_measures:
        yield "No arena is known, so these estimates include the turns at the walls. Give --arena-mm."
    if lacking := _without_own_measures(design, measuring.own_measures, by_animal):
        yield (
            "Some animals moved too little, or were seen too briefly, for any measure but their activity. The other "
            f"tests are of the rest, and so may understate a difference: {some_of(lacking)}."
        )
    if cut := [f"{_name(design, one)}, {one.first_s:,.0f} s" for one in pairings if one.first_s is not None]:
        yield (
            "The estimates depend on a trial's length, so groups that were watched for unlike times are tested over "
            f"the shorter time, from each trial's start: {some_of(cut)}."
        )
    if measuring.region is None and (welch := [_name(design, one) for one in pairings if not one.is_pooled]):
        yield (
            "Worms that are watched for a shorter time scatter more, so these pairs have Welch's test in place of "
            f"Student's: {some_of(welch)}."
        )


def count_inputs(entries: list[Entry], group: Group) -> int:
    return len({entries[index].get("input", index) for index in group.trials})


def _without_own_measures(design: Design, measures: Sequence[str], by_animal: Mapping[str, ByAnimal]) -> list[str]:
    """How many animals of each group have none of the analysis's measures, where any animal has one."""
    counts = []
    for group in design.groups if measures else ():
        values = np.array([by_animal[group.name][measure] for measure in measures])
        if count := np.count_nonzero(np.isnan(values).all(axis=0)):
            counts.append(f"{count} of {len(group.animals)} in {group.name}")
    return counts


def _name(design: Design, pairing: Pairing) -> str:
    name = f"{pairing.first.level} and {pairing.second.level}"
    return f"{name} at {design.title(pairing.first.stratum)}" if pairing.first.stratum else name
