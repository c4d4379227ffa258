"""The part of a joint report that accounts for its inputs: a table, and what its template needs."""

from collections.abc import Sequence

from ..analysis import Row
from ..input_records import (
    INCLUDING_UNRELIABLE,
    InputRecord,
    doubtful_inputs,
    incomplete_inputs,
    left_out_inputs,
    notes_on_inputs,
    unreliable_inputs,
)

TABLE = "inputs"


def rows(records: Sequence[InputRecord]) -> list[Row]:
    return [
        {
            "input": record.input,
            "use": record.use,
            "reason": record.reason,
            "animals": record.animals,
            "missing": " ".join(record.missing),
            "notes": " ".join(record.notes),
            "verdict": record.verdict,
            "verdict_reasons": record.doubts,
            "unreliable_animals": record.unreliable_animals,
        }
        for record in records
    ]


def context(records: Sequence[InputRecord]) -> dict[str, object]:
    return {
        "used": len([record for record in records if record.use == "used"]),
        "unreliable": unreliable_inputs(records),
        "including_unreliable": INCLUDING_UNRELIABLE,
        "doubtful": doubtful_inputs(records),
        "incomplete": incomplete_inputs(records),
        "notes": notes_on_inputs(records),
        "left_out": left_out_inputs(records),
    }
