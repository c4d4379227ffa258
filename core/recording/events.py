"""Reading `events.jsonl`."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from .checksums import is_as_written
from .manifest import EVENTS, Ending, Manifest

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_Sighting = tuple[float, float, float, float, float, float, float]
_DETAILS = {
    "frames_dropped": msgspec.defstruct("Dropped", [("count", _Count)]),
    "frames_lost": msgspec.defstruct("Lost", [("count", _Count), ("error", str)]),
    "track_withdrawn": msgspec.defstruct("Withdrawn", [("track", _Count)]),
    "track_backdated": msgspec.defstruct("Backdated", [("track", _Count), ("sightings", list[_Sighting])]),
    "mark": msgspec.defstruct("Mark", [("text", str)]),
    "alert": msgspec.defstruct("Alert", [("alert", str)]),
    "alert_over": msgspec.defstruct("AlertOver", [("alert", str)]),
    "end": msgspec.defstruct("End", [("ending", Ending)]),
}
"""What opening and reporting a recording rely on."""
_AT_STAKE = "Marks, alerts and moves of the camera may be missing or wrong."


class LoggedEvent(msgspec.Struct):
    frame: Annotated[int, msgspec.Meta(ge=0, lt=2**40)]
    time_s: float
    kind: str
    details: dict[str, Any]


def read_events(folder: Path, manifest: Manifest) -> list[LoggedEvent]:
    """The events that can be read. If that is not all of them, the manifest's losses then say so."""
    path = folder / EVENTS
    if not path.exists():
        manifest.note_loss(f"{EVENTS} is missing. {_AT_STAKE}")
        return []
    # Whatever follows the last line break is half a line, from a crash or from a writer that is still at it.
    *lines, rest = path.read_bytes().split(b"\n")
    parsed = [_parse(line) for line in lines if line.strip()]
    if None in parsed or not is_as_written(path, manifest.checksums.get(EVENTS)):
        manifest.note_loss(f"{EVENTS} is damaged or has been changed. {_AT_STAKE}")
    return [event for event in (*parsed, _parse(rest)) if event]


def _parse(line: bytes) -> LoggedEvent | None:
    try:
        event = msgspec.json.decode(line, type=LoggedEvent)
        msgspec.convert(event.details, _DETAILS.get(event.kind, Any))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return event
