"""`rigtrack edit`."""

import math
from typing import Annotated, TypeVar

import typer

from ..core.errors import RigtrackError
from .options import RecordingArgument, key_value, positive

Value = TypeVar("Value")


def edit(
    recording: RecordingArgument,
    flip: Annotated[list[int] | None, typer.Option(metavar="TRACK", help="Exchange its head and tail.")] = None,
    from_s: Annotated[float | None, typer.Option("--from", metavar="S", help="Flip from this time on.")] = None,
    to_s: Annotated[float | None, typer.Option("--to", metavar="S", help="Flip up to this time.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(metavar="X", callback=positive, help="Correct the scale.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Add or correct metadata, such as strain=N2.")
    ] = None,
    remove_metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Remove a key and its value from the metadata.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TRACK=REASON", help="Leave a track out of every analysis.")
    ] = None,
    include: Annotated[
        list[int] | None, typer.Option(metavar="TRACK", help="Take a track in again, or count one that never moved.")
    ] = None,
) -> None:
    """Correct a recording and report again; with no option, list its edits. What was recorded never changes."""
    from ..core.recording.edits import Edit, Exclude, Flip, Metadata, RemoveMetadata, Scale
    from ..offline.editing import add_edits
    from ..offline.pipeline.reporting import report_again
    from ..offline.recordings import open_recording

    limits_s = [time_s for time_s in (from_s, to_s) if time_s is not None]
    if limits_s and not (flip and all(map(math.isfinite, limits_s))):
        raise RigtrackError("--from and --to are times in seconds, and limit a flip. Give --flip TRACK with them.")
    reasons = _every_pair(exclude, "--exclude")
    if not all(track.isdecimal() for track, _ in reasons):
        raise RigtrackError('--exclude takes a track\'s number and a reason, as in "0=left the agar".')
    edits: list[Edit] = [Flip(track=track, from_s=from_s, to_s=to_s) for track in _without_repeats(flip)]
    if mm_per_px:
        edits.append(Scale(mm_per_px=mm_per_px))
    edits += [RemoveMetadata(key=key.strip()) for key in _without_repeats(remove_metadata)]
    edits += [Metadata(key=key, value=value) for key, value in _every_pair(metadata, "--metadata")]
    edits += [Exclude(track=int(track), reason=reason) for track, reason in reasons]
    edits += [Exclude(track=track, reason=None) for track in _without_repeats(include)]

    opened = open_recording(recording)
    if not edits:
        print("\n".join(one.describe() for one in opened.edits) or "It has no edits.")
        return
    saved = add_edits(opened, edits)
    print("\n".join(one.describe() for one in saved) or "It is so already, and nothing was changed.", flush=True)
    print(f"Report: {report_again(recording)}")


def _every_pair(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    """The values of a repeated KEY=VALUE option. A key with two values is kept twice, for `add_edits` to refuse."""
    return [key_value(text, option) for text in _without_repeats(texts)]


def _without_repeats(values: list[Value] | None) -> list[Value]:
    return list(dict.fromkeys(values or ()))
