"""Showing how far a recording has come, and how it went."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from ..core.config.rig import Rig
from ..core.net.commands import Start, check_command
from ..core.process.batch import Workers, usable_cores
from ..core.recording.manifest import RESULTS
from ..core.wire import Status
from .logs import log_to_terminal

_STARTING = "Starting (the first run compiles for about a minute)"


def record_with_progress(rig: Rig, folder: Path, order: Start) -> None:
    from ..daemon.service import record

    check_command(order)
    print(f"Stream: {rig.stream.address}", flush=True)
    with showing_status("Writing the report") as show:
        report = record(rig, folder, order, show)
    sum_up(report)


@contextmanager
def showing_status(afterwards: str) -> Iterator[Callable[[Status], None]]:
    log_to_terminal(logging.WARNING)
    with _bar() as bar:
        task = bar.add_task(_STARTING, total=None)

        def show(status: Status) -> None:
            facts = (
                f"{status.starts_in_s or status.time_s:.0f} s, {status.fps:.0f} Hz, {status.animals} tracked, "
                f"{status.frames_dropped} dropped" + f", {status.frames_skipped} skipped" * bool(status.frames_skipped)
            )
            text = afterwards if status.state == "ended" else f"{status.state.capitalize()}: {facts}"
            done_s = status.time_s if status.recording else 0
            bar.update(task, description=text, total=status.duration_s, completed=done_s)

        yield show


def track_with_progress(rig: Rig, folder: Path) -> None:
    from ..daemon.batch.track_file import track_file

    with _bar() as bar:
        task = bar.add_task(_STARTING, total=None)
        report = track_file(
            rig,
            folder,
            lambda done, total: bar.update(task, description=f"Frame {done:,}", completed=done, total=total),
        )
    sum_up(report)


@contextmanager
def workers_with_progress(count: int | None, scheduler: str | None) -> Iterator[Workers]:
    with _bar() as bar:
        task = bar.add_task("Working", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, description=f"{done:,} of {total:,} inputs", completed=done, total=total)

        yield Workers(count or usable_cores(), scheduler, show)


def _bar() -> Progress:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal)


def sum_up(report: Path) -> None:
    results = msgspec.json.decode(report.with_name(RESULTS).read_bytes())
    quality, tracks = results["quality"], len(results["trials"])
    counts = {"skipped": quality["frames_skipped"], "filled in": quality["frames_filled"]}
    skipped = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    print(
        f"{quality['frames_seen']:,} frames in {quality['duration_s']:.1f} s, {quality['frames_dropped']:,} dropped"
        f"{skipped}; {tracks} track{'s' * (tracks != 1)}, "
        f"{quality['share_tracked']:.1%} tracked."
    )
    for sentence in quality["missing"]:
        print(f"Incomplete: {sentence}")
    for sentence in quality["notes"]:
        print(f"Note: {sentence}")
    print(f"Report: {report.absolute()}", flush=True)
