"""`rigtrack edit`."""

import math
from typing import Annotated

import typer

from ..core.errors import RigtrackError
from .options import RecordingArgument, pairs, positive


def edit(
    recording: RecordingArgument,
    flip: Annotated[list[int] | None, typer.Option(metavar="TRACK", help="Exchange its head and tail.")] = None,
    from_s: Annotated[float | None, typer.Option("--from", metavar="S", help="Flip from this time on.")] = None,
    to_s: Annotated[float | None, typer.Option("--to", metavar="S", help="Flip up to this time.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(metavar="X", callback=positive, help="Correct the scale.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Add or correct a fact, such as strain=N2.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TRACK=REASON", help="Leave a track out of every analysis.")
    ] = None,
    include: Annotated[list[int] | None, typer.Option(metavar="TRACK", help="Take it in again.")] = None,
) -> None:
    """Correct a recording and report again; with no option, list its edits. What was recorded never changes."""
    from ..core.recording.edits import Edit, Exclude, Flip, Metadata, Scale
    from ..offline.editing import add_edits
    from ..offline.recordings import open_recording
    from ..offline.reporting import report_again

    limits_s = [time_s for time_s in (from_s, to_s) if time_s is not None]
    if limits_s and not (flip and all(map(math.isfinite, limits_s))):
        raise RigtrackError("--from and --to are times in seconds, and limit a flip. Give --flip TRACK with them.")
    reasons = pairs(exclude, "--exclude")
    if not all(track.isdecimal() for track in reasons):
        raise RigtrackError('--exclude takes a track\'s number and a reason, as in "0=left the agar".')
    edits: list[Edit] = [
        *(Flip(track=track, from_s=from_s, to_s=to_s) for track in dict.fromkeys(flip or ())),
        *([Scale(mm_per_px=mm_per_px)] if mm_per_px else []),
        *(Metadata(key=key, value=value) for key, value in pairs(metadata, "--metadata").items()),
        *(Exclude(track=int(track), reason=reason) for track, reason in reasons.items()),
        *(Exclude(track=track, reason=None) for track in include or ()),
    ]
    opened = open_recording(recording)
    if edits:
        add_edits(opened, edits)
    print("\n".join(one.describe() for one in edits or opened.edits) or "It has no edits.")
    if edits:
        print(f"Report: {report_again(recording)}")
