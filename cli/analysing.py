"""`rigtrack report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import RigtrackError
from .options import (
    ArenaDiameter,
    ArenaPolygons,
    ArenaSize,
    Columns,
    Fps,
    Keypoints,
    MinScore,
    Pairs,
    Scale,
    Scheduler,
    Unit,
    WorkerCount,
    names_in,
    pairs,
    walls_from,
)


def report(
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Recordings, other trackers' files, and folders of them.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write; else into the one recording.")
    ] = None,
    analysis: Annotated[
        Literal["run-tumble", "head-swing"] | None,
        typer.Option(case_sensitive=False, help="By default, the one that suits the animal."),
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV or xlsx with a row for each input: its facts, and exclusions."),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="FACTS", help="Compare the first within the others, as in strain,age.")
    ] = None,
    control: Annotated[str | None, typer.Option(metavar="GROUP", help="Compare each group with this one only.")] = None,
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
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    fps: Fps = None,
    columns: Columns = None,
    unit: Unit = None,
    wide_pairs: Pairs = None,
    keypoints: Keypoints = None,
    min_score: MinScore = None,
) -> None:
    """Report on one recording, or analyse many trials together and compare their groups."""
    from ..offline.formats.animals import ReadOptions
    from ..offline.pipeline.inputs import is_recording
    from ..offline.pipeline.joint_report import InputsFailedError
    from ..offline.pipeline.reporting import ReportOptions, report_inputs
    from ..offline.plate import Stage
    from .progress import workers_with_progress

    if not (inputs := inputs or []) and not sheet:
        raise RigtrackError("There is nothing to report on. Give recordings or files, or a --sheet that names them.")
    if out is None and not (len(inputs) == 1 and is_recording(inputs[0]) and not (sheet or by)):
        raise RigtrackError("Only a single recording has a place for its report. Give a folder with --out.")
    settings: dict[str, object] = {
        key.lower().replace("-", "_"): value for key, value in pairs(changes, "--set").items()
    }
    if wall_margin_mm is not None:
        settings["wall_margin_mm"] = wall_margin_mm
    walls, excluded = walls_from(arena_mm, circle_mm, polygon_mm), pairs(exclude, "--exclude")
    reading = ReadOptions(fps, mm_per_px, unit, names_in(columns), wide_pairs, names_in(keypoints), min_score)
    facts, placed = names_in(",".join(by or ())), Stage.read(stage) if stage else None
    options = ReportOptions(analysis, mm_per_px, walls, settings, excluded, placed, reading, sheet, facts, control)
    try:
        with workers_with_progress(workers, scheduler) as pool:
            written = report_inputs(inputs, out or inputs[0], options, pool)
    except InputsFailedError as error:
        _say_what_is_lacking(error.report)
        raise
    _say_what_is_lacking(written)
    print(f"Report: {written}")


def _say_what_is_lacking(report: Path) -> None:
    from ..offline.report.lacking import lacking_lines

    for line in lacking_lines(report):
        print(line, flush=True)
