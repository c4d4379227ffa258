"""What a reader must know before quoting an analysis's numbers."""

import re
from collections import defaultdict
from typing import Any

from ..summaries import NO_TRIALS

MOST_INPUT_NOTES = 20


def grouped_notes(results: dict[str, Any]) -> list[str]:
    """The trials' notes, and the exclusions. Trials with the same trouble share a line, whatever its numbers."""
    entries = results["trials"]
    groups: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for entry in entries:
        for note in entry["notes"]:
            groups[re.sub(r"[\d.]+", "", note)].append((entry["name"], note))
    notes = [f"{name} could not be used: {error}" for name, error in results["failed"].items()]
    notes += results["input_notes"][:MOST_INPUT_NOTES]
    if not entries:
        notes.append(NO_TRIALS)
    if len(results["input_notes"]) > MOST_INPUT_NOTES:
        notes.append("results.json has more such notes, under input_notes.")
    for (name, note), *others in groups.values():
        whose = f"{name} (and likewise {len(others)} more): " if others else f"{name}: "
        notes.append((whose if len(entries) > 1 else "") + note)
    by_reason = defaultdict(list)
    for name, reason in results["excluded"].items():
        by_reason[reason].append(name)
    return notes + [
        f"{'; '.join(names)} {'is' if len(names) == 1 else 'are'} excluded: {reason}"
        for reason, names in by_reason.items()
    ]
