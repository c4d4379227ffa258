"""The part of a joint report that accounts for its inputs: a table, and what its template needs."""

from collections.abc import Sequence
from typing import Any

from ..input_records import InputRecord, incomplete_inputs, left_out_inputs, notes_on_inputs

TABLE = "inputs"


def rows(records: Sequence[InputRecord]) -> list[dict[str, Any]]:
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


def context(records: Sequence[InputRecord]) -> dict[str, Any]:
    return {
        "used": sum(record.use == "used" for record in records),
        "incomplete": incomplete_inputs(records),
        "notes": notes_on_inputs(records),
        "left_out": left_out_inputs(records),
    }
