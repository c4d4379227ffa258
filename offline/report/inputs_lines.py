"""The lines that tell a terminal of the verdicts on a written report's inputs."""

from pathlib import Path

import msgspec

from ...core.recording.manifest import RESULTS
from ..input_records import INCLUDING_UNRELIABLE, InputRecord, doubtful_inputs, unreliable_inputs


class _Results(msgspec.Struct):
    inputs: list[InputRecord] = []


def verdicts_of_inputs(report: Path) -> list[str]:
    """A line for each input that is in doubt or left out as unreliable, for the report whose page is at this path."""
    records = msgspec.json.decode(report.with_name(RESULTS).read_bytes(), type=_Results).inputs
    lines = [f"Used, but in doubt: {line}" for line in doubtful_inputs(records)]
    if unreliable := unreliable_inputs(records):
        lines += [*(f"Left out as unreliable: {line}" for line in unreliable), INCLUDING_UNRELIABLE]
    return lines
