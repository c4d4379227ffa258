"""The part of a joint report that accounts for its inputs: a table, and what its template needs."""

from collections.abc import Sequence

from ..analysis import Row
from ..input_records import InputRecord, incomplete_inputs, left_out_inputs, notes_on_inputs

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
        }
        for record in records
    ]


def context(records: Sequence[InputRecord]) -> dict[str, object]:
    return {
        "used": len([record for record in records if record.use == "used"]),
        "incomplete": incomplete_inputs(records),
        "notes": notes_on_inputs(records),
        "left_out": left_out_inputs(records),
    }
