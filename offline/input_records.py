"""What became of everything that a joint report was given, and the sentences that say so on its page and terminal."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import msgspec

from .verdict.judgement import Verdict
from .wording import some_of

Use = Literal["used", "failed", "excluded", "unreliable", "duplicate", "passed_over"]

INCLUDING_UNRELIABLE = "To use them anyway, give --include-unreliable."


class InputRecord(msgspec.Struct, frozen=True):
    """One input, as under `inputs` in results.json."""

    input: str
    use: Use
    reason: str | None = None
    """Why it is not used."""
    animals: int = 0
    """How many of the report's trials are from it."""
    missing: list[str] = []
    """What it lacks, as from `missing_from`."""
    notes: list[str] = []
    """On the animals that it does not show or that do not count, and on how it was read."""
    verdict: Verdict | None = None
    """None for another tracker's file."""
    verdict_reasons: list[str] = []
    unreliable_animals: int = 0
    """How many of its animals were left out because their tracking is unreliable."""

    @property
    def doubts(self) -> str:
        return " ".join(self.verdict_reasons)


def unreliable_inputs(records: Iterable[InputRecord]) -> list[str]:
    """A line for each input of which all or a part is left out because its tracking is unreliable."""
    lines = []
    for one in records:
        if one.use == "unreliable":
            lines.append(f"{one.input}: {one.doubts}")
        elif one.unreliable_animals:
            all_animals = one.animals + one.unreliable_animals
            lines.append(f"{one.input}, {one.unreliable_animals} of its {all_animals} animals: {one.doubts}")
    return lines


def doubtful_inputs(records: Iterable[InputRecord]) -> list[str]:
    """A line for each input that is used as a whole, although its verdict is worse than good."""
    return [
        f"{one.input} ({one.verdict}): {one.doubts}"
        for one in records
        if one.use == "used" and one.verdict_reasons and not one.unreliable_animals
    ]


def incomplete_inputs(records: Iterable[InputRecord]) -> list[str]:
    """A line for each input that is used although it is less than the whole."""
    return [f"{one.input}: {' '.join(one.missing)}" for one in records if one.missing and one.use == "used"]


def notes_on_inputs(records: Iterable[InputRecord]) -> list[str]:
    """A line for each input that is used and has notes."""
    return [f"{one.input}: {' '.join(one.notes)}" for one in records if one.notes and one.use == "used"]


def left_out_inputs(records: Iterable[InputRecord]) -> list[str]:
    """A line for each reason for which rigtrack itself left something out."""
    by_reason = defaultdict(list)
    for record in records:
        if record.use in ("duplicate", "passed_over"):
            by_reason[record.reason].append(record.input)
    return [f"{some_of(names)}: {reason}" for reason, names in by_reason.items()]
