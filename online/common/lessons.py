"""What a tracker learnt on its way through a file, for a second pass that knows it from the first frame."""

from typing import Any, NamedTuple

from .looks import KnownScene


class Lesson(NamedTuple):
    """How the animals of one arena were found. A file has several if its arena is replaced."""

    since_s: float
    """When the arena came into view."""
    result: Any
    """That of a survey. Only the tracker that made it can use it."""
    scene: KnownScene | None
    is_late: bool
    """Whether frames of the arena had been tracked before it was learnt."""
