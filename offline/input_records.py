"""What became of everything that a joint report was given, and the sentences that say so on its page and terminal."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import msgspec

from .wording import some_of

Use = Literal["used", "failed", "excluded", "duplicate", "passed_over"]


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
