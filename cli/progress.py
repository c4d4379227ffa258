"""Showing how far a recording has come, and how it went."""

from pathlib import Path

import msgspec
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from ..core.config import Rig
from ..core.recording.manifest import RESULTS
from ..core.wire import Status

_STARTING = "Starting (the first run compiles for about a minute)"


def record_with_progress(rig: Rig, folder: Path, duration_s: float | None) -> None:
    from ..daemon.record import record

    print(f"Stream: {rig.stream.address}", flush=True)
    with _bar() as bar:
        task = bar.add_task(_STARTING, total=None)

        def show(status: Status) -> None:
            facts = (
                f"{status.time_s:.0f} s, {status.fps:.0f} Hz, {status.animals} tracked, {status.frames_dropped} dropped"
                + f", {status.frames_skipped} skipped" * bool(status.frames_skipped)
            )
            text = "Writing the report" if status.state == "ended" else f"{status.state.capitalize()}: {facts}"
            bar.update(task, description=text, total=duration_s, completed=status.time_s if status.recording else 0)

        report = record(rig, folder, duration_s, show)
    _sum_up(report)


def track_with_progress(rig: Rig, folder: Path) -> None:
    from ..daemon.track_file import track_file

    with _bar() as bar:
        task = bar.add_task(_STARTING, total=None)
        report = track_file(
            rig,
            folder,
            lambda done, total: bar.update(task, description=f"Frame {done:,}", completed=done, total=total),
        )
    _sum_up(report)


def _bar() -> Progress:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal)


def _sum_up(report: Path) -> None:
    results = msgspec.json.decode(report.with_name(RESULTS).read_bytes())
    quality, tracks = results["quality"], len(results["trials"])
    skipped = f", {quality['frames_skipped']:,} skipped" if quality["frames_skipped"] else ""
    print(
        f"{quality['frames_seen']:,} frames in {quality['duration_s']:.1f} s, {quality['frames_dropped']:,} dropped"
        f"{skipped}; {tracks} track{'s' * (tracks != 1)}, "
        f"{quality['share_tracked']:.1%} tracked.\nReport: {report.absolute()}",
        flush=True,
    )
