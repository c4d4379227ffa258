"""Options that several commands share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import RigtrackError

if TYPE_CHECKING:
    from ..behaviour.walk import Walls


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("give a number above 0")
    return value


Duration = Annotated[
    float | None, typer.Option("--duration", metavar="S", callback=positive, help="Seconds to record.")
]
Delay = Annotated[float, typer.Option("--delay", metavar="S", min=0, help="Seconds to wait before recording.")]
Metadata = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="A fact to keep with it, such as strain=N2; repeat it.")
]
KeyFile = Annotated[
    Path | None, typer.Option("--key", metavar="FILE", envvar="RIGTRACK_KEY", help="If the rig has keys, one of them.")
]
RigArgument = Annotated[Path, typer.Argument(metavar="RIG.toml", help="The rig: camera, tracking and stream.")]
NewRecording = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, which becomes the recording.")]
Scale = Annotated[
    float | None, typer.Option(metavar="X", callback=positive, help="Scale; without it, lengths are pixels.")
]
RecordingArgument = Annotated[Path, typer.Argument(help="A recording's folder, finished or cut off.")]
ArenaSize = Annotated[
    tuple[float, float] | None, typer.Option(metavar="W H", help="A rectangular arena from the origin.")
]
ArenaDiameter = Annotated[
    float | None, typer.Option(metavar="D", callback=positive, help="A round arena that touches both axes.")
]
ArenaPolygons = Annotated[
    list[str] | None, typer.Option(metavar='"X,Y X,Y ..."', help="The arena's corners; repeat for obstacles.")
]


def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    split = [[part.strip() for part in text.split("=", 1)] for text in texts or ()]
    if not all(len(parts) == 2 and all(parts) for parts in split):
        raise RigtrackError(f"{option} takes two parts with = between them. See --help.")
    return dict(split)


def walls_from(
    size_mm: tuple[float, float] | None, diameter_mm: float | None, polygons_mm: list[str] | None
) -> "Walls | None":
    """Polygons that follow a rectangle are obstacles in it."""
    import numpy as np

    from ..behaviour.walk import Walls

    if diameter_mm and (size_mm or polygons_mm):
        raise RigtrackError("A round arena takes no other shape. Give --circle-mm alone.")
    if diameter_mm:
        return Walls(circle_mm=(diameter_mm / 2, diameter_mm / 2, diameter_mm / 2))
    if size_mm and not 0 < min(size_mm) <= sum(size_mm) < math.inf:
        raise RigtrackError("The arena is empty. Give --arena-mm a width and a height above 0.")
    polygons = [np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size_mm] if size_mm else []
    for text in polygons_mm or ():
        try:
            corners = np.array(text.replace(",", " ").split(), float).reshape(-1, 2)
        except ValueError:
            corners = np.empty((0, 2))
        if not (3 <= len(corners) <= 1000 and np.isfinite(corners).all()):
            raise RigtrackError(f'{text!r} is no polygon. Give 3 to 1,000 corners, as in "0,0 100,0 50,80".')
        polygons.append(corners)
    return Walls(tuple(polygons)) if polygons else None
