"""Commands that read recordings and tables."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import RigtrackError
from .options import ArenaDiameter, ArenaPolygons, ArenaSize, RecordingArgument, Scale, pairs, walls_from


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
    to: Annotated[Literal["csv"], typer.Option(case_sensitive=False, help="The format.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
) -> None:
    """Write a recording's tracks for other tools."""
    from ..offline.export import export_csv
    from ..offline.recordings import open_recording

    opened = open_recording(recording)
    {"csv": export_csv}[to](opened, out)
    print(f"Wrote {len(opened.tracks):,} rows to {out}")
