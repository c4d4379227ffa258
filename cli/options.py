"""Options that several commands share, and the reading of their values."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..core.errors import RigtrackError

if TYPE_CHECKING:
    import numpy as np

    from ..behaviour.walk import Walls

MAX_CORNERS = 1000
_FILES = "Other trackers' files"


def positive(value: float | None) -> float | None:
    """Check that an option's value, if one is given, is finite and above 0."""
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
Fps = Annotated[
    float | None,
    typer.Option(
        metavar="F",
        callback=positive,
        rich_help_panel=_FILES,
        help="The rate of files that count frames. Times are kept.",
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(metavar="NAMES", rich_help_panel=_FILES, help="Name a table's columns: time_s,x_mm,y_mm, or OLD=NEW."),
]
Unit = Annotated[
    str | None, typer.Option(metavar="U", rich_help_panel=_FILES, help="Of a file's positions: px, mm, cm, um or m.")
]
Pairs = Annotated[
    Literal["animals", "keypoints"] | None,
    typer.Option(
        "--pairs", case_sensitive=False, rich_help_panel=_FILES, help="What a wide table's pairs of x and y are."
    ),
]
Keypoints = Annotated[
    str | None,
    typer.Option(metavar="NAMES", rich_help_panel=_FILES, help="Use only these, given from the head: a,b,c."),
]
MinScore = Annotated[
    float | None,
    typer.Option(
        metavar="X", min=0, rich_help_panel=_FILES, help="Points that score less are missing (DeepLabCut: 0.6)."
    ),
]
WorkerCount = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, max=1024, help="Processes for many inputs; else one a core."),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")]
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


def names_in(text: str | None) -> tuple[str, ...]:
    """The names in a list that was typed with commas."""
    if not text:
        return ()
    return tuple(name.strip() for name in text.split(","))


def key_value(text: str, option: str) -> tuple[str, str]:
    """Split KEY=VALUE. `option` is what an error message calls it."""
    key, _, value = text.partition("=")
    if not key.strip() or not value.strip():
        raise RigtrackError(f"{option} takes two parts with = between them. See --help.")
    return key.strip(), value.strip()


def key_values(texts: list[str] | None, option: str) -> dict[str, str]:
    """The values of a repeated KEY=VALUE option. A key that is given twice has its last value."""
    return dict(key_value(text, option) for text in texts or ())


def walls_from(
    size_mm: tuple[float, float] | None, diameter_mm: float | None, polygons_mm: list[str] | None
) -> "Walls | None":
    """The arena that the three options describe, if any. Polygons that follow a rectangle are obstacles in it."""
    import numpy as np

    from ..behaviour.walk import Walls

    if diameter_mm:
        if size_mm or polygons_mm:
            raise RigtrackError("A round arena takes no other shape. Give --circle-mm alone.")
        radius_mm = diameter_mm / 2
        return Walls(circle_mm=(radius_mm, radius_mm, radius_mm))
    polygons = []
    if size_mm:
        if not all(0 < side_mm < math.inf for side_mm in size_mm):
            raise RigtrackError("The arena is empty. Give --arena-mm a width and a height above 0.")
        unit_square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        polygons.append(unit_square * size_mm)
    polygons += [_corners_in(text) for text in polygons_mm or ()]
    return Walls(tuple(polygons)) if polygons else None


def _corners_in(text: str) -> "np.ndarray":
    """The corners of a polygon that was typed as "X,Y X,Y ...", as rows of x and y."""
    import numpy as np

    try:
        corners = np.array(text.replace(",", " ").split(), float).reshape(-1, 2)
    except ValueError:
        corners = np.empty((0, 2))
    if not (3 <= len(corners) <= MAX_CORNERS and np.isfinite(corners).all()):
        raise RigtrackError(f'{text!r} is no polygon. Give 3 to {MAX_CORNERS:,} corners, as in "0,0 100,0 50,80".')
    return corners
