"""Commands that read a recording."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import RigtrackError
from .options import RecordingArgument, Scale


def report(
    recording: RecordingArgument,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write it; else into the recording.")] = None,
    mm_per_px: Scale = None,
) -> None:
    """Make a recording's report again, or for the first time if it was cut off."""
    from ..core.recording.manifest import MANIFEST
    from ..offline.overview import overview
    from ..offline.recordings import open_recording
    from ..offline.report.page import write_report

    opened = open_recording(recording)
    if out and (out / MANIFEST).exists() and not out.samefile(recording):
        raise RigtrackError(f"{out} is another recording, and its report is not overwritten. Choose another --out.")
    print(f"Report: {write_report(overview(opened, mm_per_px), out or recording)}")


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
