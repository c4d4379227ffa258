"""Wording that many notes and warnings share."""

from collections.abc import Sequence

MOST_NAMES = 6
"""A longer list would bury the sentence that it is in."""


def some_of(names: Sequence[str], most: int = MOST_NAMES) -> str:
    """The first few names, and the number of the others."""
    listed = "; ".join(names[:most])
    if len(names) > most:
        return f"{listed}; and {len(names) - most} more"
    return listed
