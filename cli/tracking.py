"""`rigtrack track`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.animals import DEFAULT_ANIMAL
from .choices import AnimalName
from .options import Scale, Scheduler, WorkerCount


def track(
    videos: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO...", help="Videos, .cine, TIFF stacks, folders of pictures, recordings."),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="A new folder for the recording; for several films, the folder of theirs."),
    ],
    animal: Annotated[
        AnimalName | None,
        typer.Option(case_sensitive=False, help=f"{DEFAULT_ANIMAL} is any animal, and the default."),
    ] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A SLEAP model exported to ONNX; twice for a top-down pair."),
    ] = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="Animals in each arena; else they come and go.")
    ] = None,
    mm_per_px: Scale = None,
    fps: Annotated[
        float | None, typer.Option(metavar="F", help="The rate it was filmed at, instead of its timestamps.")
    ] = None,
    pixel_aspect: Annotated[
        float | None, typer.Option(metavar="X", help="A stored pixel's width over its height, instead of its tag.")
    ] = None,
    interlaced: Annotated[
        bool | None,
        typer.Option("--interlaced/--progressive", help="Whether to keep one field of each frame, instead of its tag."),
    ] = None,
    rig: Annotated[
        Path | None, typer.Option(metavar="RIG.toml", help="Take arenas, tracking and scale from a rig file.")
    ] = None,
    example: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y[,FRAME]", help="A place where there is an animal, in pixels. It may be repeated."),
    ] = None,
    polarity: Annotated[
        Literal["dark", "bright", "colour"] | None,
        typer.Option(case_sensitive=False, help="How animals differ from the floor."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="X", help="The least difference from the floor, in grey levels.")
    ] = None,
    area_px: Annotated[float | None, typer.Option(metavar="X", help="A typical animal's area.")] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Track each film into a recording, and report. Polarity, threshold and area are found unless given."""
    from ..daemon.batch.track_many import TrackingOptions, track_many
    from ..daemon.interrupting import interruptible
    from .progress import track_with_progress, workers_with_progress

    tracking = {
        "animal": animal,
        "count": count,
        "polarity": polarity,
        "threshold": threshold,
        "area_px": area_px,
        "examples": example or None,
        "model": [folder.absolute() for folder in model] if model else None,
    }
    camera = {"fps": fps, "pixel_aspect": pixel_aspect, "interlaced": interlaced}
    overrides = {"camera": camera, "tracking": tracking, "calibration": {"mm_per_px": mm_per_px}}
    order = TrackingOptions(rig.absolute() if rig else None, overrides)
    if len(videos) == 1 and not scheduler:
        with interruptible("Nothing was recorded."):
            track_with_progress(order.rig_for(videos[0]), out)
        return
    with (
        interruptible(f"The films that were finished are in {out}. Run the same command again to track the others."),
        workers_with_progress(workers, scheduler) as pool,
    ):
        batch = track_many(videos, order, out, pool)
    for line in batch.remarks():
        print(line, flush=True)
    batch.check(out)
    reused = f", and {len(batch.reused)} had been already" if batch.reused else ""
    print(f"Tracked {len(batch.tracked)}{reused}. Next: rigtrack report {out} --out DIR")
