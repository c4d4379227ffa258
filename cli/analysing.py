"""Commands that read recordings and tables."""

import math
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import RigtrackError
from .options import ArenaDiameter, ArenaPolygons, ArenaSize, RecordingArgument, Scale, pairs, positive, walls_from


def report(
    inputs: Annotated[list[Path], typer.Argument(help="Recordings, time_s,x_mm,y_mm tables and WCON files.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write; else into the one recording.")
    ] = None,
    analysis: Annotated[
        Literal["run-tumble", "head-swing"] | None,
        typer.Option(case_sensitive=False, help="By default, the one that suits the animal."),
    ] = None,
    arena_mm: ArenaSize = None,
    circle_mm: ArenaDiameter = None,
    polygon_mm: ArenaPolygons = None,
    wall_margin_mm: Annotated[
        float | None, typer.Option(metavar="X", help="Fit beyond this from the walls (15). 0 fits everything.")
    ] = None,
    mm_per_px: Scale = None,
    stage: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="time_s,x_mm,y_mm of the picture's origin on the plate.")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the analysis.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TRIAL=REASON", help="Leave a trial out, and say why.")
    ] = None,
) -> None:
    """Report on one recording, or analyse many trials together."""
    from ..offline.plate import Stage
    from ..offline.reporting import ReportOptions, report_inputs

    if out is None and not (len(inputs) == 1 and inputs[0].is_dir()):
        raise RigtrackError("Only a single recording has a place for its report. Give a folder with --out.")
    settings: dict[str, object] = {
        key.lower().replace("-", "_"): value for key, value in pairs(changes, "--set").items()
    }
    if wall_margin_mm is not None:
        settings["wall_margin_mm"] = wall_margin_mm
    walls, excluded = walls_from(arena_mm, circle_mm, polygon_mm), pairs(exclude, "--exclude")
    options = ReportOptions(analysis, mm_per_px, walls, settings, excluded, Stage.read(stage) if stage else None)
    print(f"Report: {report_inputs(inputs, out or inputs[0], options)}")


def export(
    recording: RecordingArgument,
    to: Annotated[Literal["csv", "mp4"], typer.Option(case_sensitive=False, help="mp4 is the video with its tracks.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    from_s: Annotated[float, typer.Option("--from", metavar="S", min=0, help="For mp4: begin at this time.")] = 0,
    duration_s: Annotated[
        float | None, typer.Option("--duration", metavar="S", callback=positive, help="For mp4: only this much.")
    ] = None,
) -> None:
    """Write a recording's tracks for other tools, or draw them on its video."""
    from ..offline.recordings import open_recording

    opened = open_recording(recording)
    if to == "mp4":
        from ..acquisition.camera import open_file
        from ..acquisition.recorded_film import RecordedFilm
        from ..core.config import FileSettings
        from ..offline.overlay_video import export_mp4

        with closing(RecordedFilm(FileSettings(path=recording), open_file)) as film:
            frames = takewhile(lambda frame: frame.time_s < from_s + (duration_s or math.inf), film.frames(from_s))
            return print(f"Wrote {export_mp4(opened, frames, out):,} frames to {out}")
    from ..offline.export import export_csv

    if from_s or duration_s:
        raise RigtrackError("--from and --duration are for mp4. Leave them out.")
    export_csv(opened, out)
    print(f"Wrote {len(opened.tracks):,} rows to {out}")
