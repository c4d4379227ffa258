"""What a reader must know before quoting an analysis's numbers."""

import re
from collections import defaultdict
from typing import Any

from ..summaries import NO_TRIALS


def grouped_notes(results: dict[str, Any]) -> list[str]:
    """The trials' notes, and the exclusions. Trials with the same trouble share a line, whatever its numbers."""
    entries = results["trials"]
    groups: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for entry in entries:
        for note in entry["notes"]:
            groups[re.sub(r"[\d.]+", "", note)].append((entry["name"], note))
    notes = [] if entries else [NO_TRIALS]
    for (name, note), *others in groups.values():
        whose = f"{name} (and likewise {len(others)} more): " if others else f"{name}: "
        notes.append((whose if len(entries) > 1 else "") + note)
    return notes + [f"{name} is excluded: {reason}" for name, reason in results["excluded"].items()]
