"""Commands that track, or watch a rig."""

import itertools
import os
import sys
import threading
import time
import webbrowser
from contextlib import ExitStack, suppress
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import RigtrackError
from ..core.net.commands import Start
from ..core.wire import DEFAULT_ADDRESS
from ..dashboard.server.launching import DEFAULT_PORT, Setup, serving
from .options import (
    Delay,
    Duration,
    Metadata,
    NewRecording,
    RigArgument,
    Scale,
    Scheduler,
    WorkerCount,
    pairs,
    positive,
)


def demo(
    animal: Annotated[Literal["ant", "worm"], typer.Argument(case_sensitive=False, help="What to simulate.")] = "ant",
    duration_s: Annotated[
        float | None,
        typer.Option(
            "--duration", metavar="S", callback=positive, help="Seconds to record: 30 for an ant, 60 for a worm."
        ),
    ] = None,
    keypoints: Annotated[bool, typer.Option("--keypoints", help="Track the ant with a small SLEAP model.")] = False,
    dashboard: Annotated[bool, typer.Option(help="Open the live page in a browser.")] = True,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The recording's folder; else a new one in recordings/.")
    ] = None,
) -> None:
    """Record a simulated animal, watch it live, and get its report."""
    from ..core.config.loading import load_rig
    from ..core.net.ports import free_port
    from ..core.recording.writer import check_unused
    from .progress import record_with_progress

    if keypoints and animal != "ant":
        raise RigtrackError("The demo's model knows only the simulated ant. Leave out --keypoints, or simulate an ant.")
    model = resources.files("rigtrack.online.keypoints") / "simulated_ant"
    tracking = {"animal": animal, "count": 1} | ({"model": str(model), "model_zoom": 1} if keypoints else {})
    out = out or Path("recordings") / time.strftime("demo-%Y%m%d-%H%M%S")
    check_unused(out)
    stream = {key: f"tcp://127.0.0.1:{free_port(port)}" for key, port in (("address", 5555), ("control", 5556))}
    rig = load_rig(None, camera={"kind": "simulated"}, tracking=tracking, stream=stream)
    with ExitStack() as stack:
        if dashboard:
            setup = Setup(str(out.absolute().parent), {rig.stream.address: None}, free_port(DEFAULT_PORT))
            _open(f"{stack.enter_context(serving(setup))}/live")
        record_with_progress(
            rig.model_copy(update={"name": "demo"}),
            out,
            Start(duration_s=duration_s or (30 if animal == "ant" else 60)),
        )
        if dashboard and _is_attended():
            with suppress(EOFError, KeyboardInterrupt):
                input("Press Enter to close the dashboard.")


def record(
    rig_file: RigArgument,
    out: NewRecording,
    duration_s: Duration = None,
    delay_s: Delay = 0,
    metadata: Metadata = None,
) -> None:
    """Track live, stream and record until the duration is up or Ctrl-C, then report."""
    from ..core.config.loading import load_rig
    from .progress import record_with_progress

    record_with_progress(load_rig(rig_file), out, Start(None, pairs(metadata, "--metadata"), delay_s, duration_s))


def track(
    films: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO...", help="Videos, .cine, TIFF stacks, folders of pictures, recordings."),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="A new folder for the recording; for several films, the folder of theirs."),
    ],
    animal: Annotated[
        Literal["ant", "worm", "blob"] | None,
        typer.Option(case_sensitive=False, help="blob is any animal, and the default."),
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
    from ..daemon.batch.track_many import Order, track_many
    from ..daemon.interrupting import interruptible
    from .progress import track_with_progress, workers_with_progress

    tracking = {"animal": animal, "count": count, "polarity": polarity, "threshold": threshold, "area_px": area_px}
    tracking["model"] = [folder.absolute() for folder in model] if model else None
    camera = {"fps": fps, "pixel_aspect": pixel_aspect, "interlaced": interlaced}
    overrides = {"camera": camera, "tracking": tracking, "calibration": {"mm_per_px": mm_per_px}}
    order = Order(rig.absolute() if rig else None, overrides)
    if len(films) == 1 and not scheduler:
        with interruptible("Nothing was recorded."):
            track_with_progress(order.rig_for(films[0]), out)
        return
    with (
        interruptible(f"The films that were finished are in {out}. Run the same command again to track the others."),
        workers_with_progress(workers, scheduler) as pool,
    ):
        batch = track_many(films, order, out, pool)
    for line in batch.remarks():
        print(line, flush=True)
    batch.check(out)
    reused = f", and {len(batch.reused)} had been already" if batch.reused else ""
    print(f"Tracked {len(batch.tracked)}{reused}. Next: rigtrack report {out} --out DIR")


def dashboard(
    recordings: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of recordings. No file outside it is read.")
    ] = Path("recordings"),
    address: Annotated[
        list[str] | None, typer.Option(help=f"A rig's stream; repeat it for others. Else {DEFAULT_ADDRESS}.")
    ] = None,
    key: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", envvar="RIGTRACK_KEY", help="One for all rigs, or one for each."),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="The pages' port.")] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="Any other than this needs RIGTRACK_PASSWORD.")] = "127.0.0.1",
) -> None:
    """Set up, run and watch rigs, and browse recordings, in a browser until Ctrl-C."""
    from ..core.net.addresses import Address
    from ..core.net.keys import read_key

    try:
        addresses = [str(Address.parse(one).from_here) for one in address or [DEFAULT_ADDRESS]]
    except ValueError as error:
        raise RigtrackError(f"That is no address: {error}.") from None
    keys = [read_key(path) and str(path.absolute()) for path in key or ()] or [None]
    if len(keys) not in (1, len(addresses)):
        raise RigtrackError("The keys do not match the addresses. Give one --key for all, or one for each --address.")
    rigs = dict(zip(addresses, itertools.cycle(keys)))
    with serving(Setup(str(recordings.absolute()), rigs, port, host)) as url, suppress(KeyboardInterrupt):
        _open(url)
        while True:
            time.sleep(3600)


def _open(url: str) -> None:
    print(f"Dashboard: {url}", flush=True)
    # With no display, Linux would start a text browser in this very terminal.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _is_attended() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
