"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("give a number above 0")
    return value


Duration = Annotated[
    float | None, typer.Option("--duration", metavar="S", callback=positive, help="Seconds to record.")
]
NewRecording = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, which becomes the recording.")]
Scale = Annotated[
    float | None, typer.Option(metavar="X", callback=positive, help="Scale; without it, lengths are pixels.")
]
RecordingArgument = Annotated[Path, typer.Argument(help="A recording's folder, finished or cut off.")]
