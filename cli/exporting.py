"""`rigtrack export`."""

import math
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import RigtrackError
from .options import (
    Columns,
    Fps,
    Keypoints,
    MinScore,
    Pairs,
    Scale,
    Unit,
    names_in,
    positive,
)


def export(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A recording, or another tracker's file.")],
    to: Annotated[
        Literal["csv", "wcon", "slp", "nwb", "mp4"],
        typer.Option(case_sensitive=False, help="mp4 is a recording's video with its tracks."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    mm_per_px: Scale = None,
    from_s: Annotated[float, typer.Option("--from", metavar="S", min=0, help="For mp4: begin at this time.")] = 0,
    duration_s: Annotated[
        float | None, typer.Option("--duration", metavar="S", callback=positive, help="For mp4: only this much.")
    ] = None,
    fps: Fps = None,
    columns: Columns = None,
    unit: Unit = None,
    wide_pairs: Pairs = None,
    keypoints: Keypoints = None,
    min_score: MinScore = None,
) -> None:
    """Write tracks for other tools, or draw a recording's on its video."""
    if to == "mp4":
        return _export_video(source, out, from_s, from_s + (duration_s or math.inf))
    from ..offline import export as exporting
    from ..offline.formats.animals import ReadOptions

    if from_s or duration_s:
        raise RigtrackError("--from and --duration are for mp4. Leave them out.")
    reading = ReadOptions(fps, mm_per_px, unit, names_in(columns), wide_pairs, names_in(keypoints), min_score)
    print(*exporting.export(source, to, out, reading), f"Wrote {out}", sep="\n")


def _export_video(recording: Path, out: Path, from_s: float, to_s: float) -> None:
    from ..acquisition.camera import open_file
    from ..acquisition.recorded_film import RecordedFilm
    from ..core.config import FileSettings
    from ..offline.overlay_video import export_mp4
    from ..offline.recordings import open_recording

    opened = open_recording(recording)
    with closing(RecordedFilm(FileSettings(path=recording), open_file)) as film:
        frames = takewhile(lambda frame: frame.time_s < to_s, film.frames(from_s))
        print(f"Wrote {export_mp4(opened, frames, out):,} frames to {out}")
