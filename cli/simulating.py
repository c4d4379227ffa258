"""`rigtrack simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ArenaDiameter, ArenaPolygons, ArenaSize, key_values, positive, walls_from
from .plurals import counted


def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for a CSV table of each trial.")],
    trials: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="Animals to simulate.")] = 1,
    duration_s: Annotated[
        float, typer.Option("--duration", metavar="S", callback=positive, help="Seconds in each trial.")
    ] = 1200,
    fps: Annotated[float, typer.Option(metavar="F", callback=positive, help="Positions a second.")] = 60,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same walks.")] = 0,
    arena_mm: ArenaSize = None,
    circle_mm: ArenaDiameter = None,
    polygon_mm: ArenaPolygons = None,
    fitted: Annotated[
        Path | None, typer.Option("--from", metavar="REPORT", help="Take the model that a report's folder fitted.")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter, such as run_time_s=0.9.")
    ] = None,
) -> None:
    """Simulate run-and-tumble walks, by default the paper's ants with no walls."""
    from ..behaviour.walk import Walls
    from ..offline.simulated_files import read_parameters, write_trials

    parameters = read_parameters(fitted, key_values(changes, "--set"))
    walls = walls_from(arena_mm, circle_mm, polygon_mm) or Walls()
    write_trials(out, parameters, walls, trials=trials, duration_s=duration_s, fps=fps, seed=seed)
    print(f"Wrote {counted(trials, 'trial')} to {out}")
