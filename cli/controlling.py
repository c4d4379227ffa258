"""Commands that tell a running daemon what to do."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from ..core.errors import RigtrackError
from ..core.wire import DEFAULT_CONTROL, Status
from .options import Delay, Duration, KeyFile, Metadata, pairs

if TYPE_CHECKING:
    from ..core.controller import Controller

RigFile = Annotated[
    Path | None, typer.Option("--rig", metavar="RIG.toml", help="Take the address and the key from its rig file.")
]
RigAddress = Annotated[
    str | None, typer.Option("--address", metavar="ADDRESS", help=f"Either of its two; else {DEFAULT_CONTROL}.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Return only when the report is made.")]


def start(
    name: Annotated[str | None, typer.Argument(help="Of its folder; else the date and time.")] = None,
    metadata: Metadata = None,
    delay_s: Delay = 0,
    duration_s: Duration = None,
    wait: Wait = False,
    rig: RigFile = None,
    address: RigAddress = None,
    key: KeyFile = None,
) -> None:
    """Have the daemon make a recording."""
    with _controller(rig, address, key) as daemon:
        begun = daemon.start(name, metadata=pairs(metadata, "--metadata"), delay_s=delay_s, duration_s=duration_s)
        when = f"in {delay_s:g} s" if delay_s else "now"
        _say(
            f"{begun.name} starts {when}, and runs {f'for {duration_s:g} s' if duration_s else 'until it is stopped'}."
        )
        _sum_up(daemon.wait() if wait else begun, wait)


def stop(wait: Wait = False, rig: RigFile = None, address: RigAddress = None, key: KeyFile = None) -> None:
    """End the daemon's recording, or cancel one that it waits for. The daemon stays up."""
    with _controller(rig, address, key) as daemon:
        stopped = daemon.stop()
        _say("Stopped." if stopped.report else "Cancelled before its first frame.")
        _sum_up(daemon.wait() if wait else stopped, wait)


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print all of it, for a script.")] = False,
    rig: RigFile = None,
    address: RigAddress = None,
    key: KeyFile = None,
) -> None:
    """Show what the daemon is doing, and its alerts."""
    with _controller(rig, address, key) as daemon:
        now = daemon.status()
    if as_json:
        return print(msgspec.json.encode(now).decode())
    length = f" of {now.duration_s:g}" if now.duration_s else ""
    doing = {
        "recording": f"recording {now.name}, {now.time_s:.0f}{length} s",
        "waiting": f"waiting {now.starts_in_s or 0:.0f} s to record {now.name}",
    }
    _say(f"{now.rig}: {doing.get(now.state, now.state)}")
    _say(f"{now.fps:.1f} Hz, {now.animals} tracked, latency {now.latency_ms:.2f} ms")
    if now.state == "recording":
        _say(f"{now.frames_dropped:,} frames dropped, {now.frames_skipped:,} skipped, video: {now.video}")
    _say(f"{now.disk_free_gb or 0:.1f} GB free, {now.reports_pending} report{'s' * (now.reports_pending != 1)} pending")
    _tell_alerts(now)


def mark(
    text: Annotated[str, typer.Argument(help="What happened, such as: odour on.")],
    rig: RigFile = None,
    address: RigAddress = None,
    key: KeyFile = None,
) -> None:
    """Note something at this moment of the daemon's recording."""
    with _controller(rig, address, key) as daemon:
        noted = daemon.mark(text)
    _say(f"Marked at {noted.time_s:.3f} s of {noted.recording}.")


def change(
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as threshold=25; auto is the default.")
    ] = None,
    save: Annotated[bool, typer.Option("--save", help="Write all that has been changed to its rig file.")] = False,
    rig: RigFile = None,
    address: RigAddress = None,
    key: KeyFile = None,
) -> None:
    """Change the daemon's settings, and list them."""
    wanted = {name: _value(text) for name, text in pairs(changes, "A setting").items()}
    with _controller(rig, address, key) as daemon:
        for name, value in (daemon.change(wanted) if wanted else daemon.settings()).items():
            _say(f"{name} = {'auto' if value is None else msgspec.json.encode(value).decode()}")
        if save:
            daemon.save()


def _value(text: str) -> Any:
    """As it would be written in a rig file, where a word needs no quotes."""
    try:
        return None if text.lower() == "auto" else tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text


def _controller(rig_file: Path | None, address: str | None, key: Path | None) -> "Controller":
    from ..core.controller import Controller

    if rig_file is None:
        return Controller(address or DEFAULT_CONTROL, key)
    if address:
        raise RigtrackError("--rig and --address both say where the daemon is. Give one of them.")
    from ..core.config.loading import load_rig

    stream = load_rig(rig_file).stream
    return Controller(stream.control, key or stream.keys)


def _sum_up(now: Status, has_waited: bool) -> None:
    _tell_alerts(now)
    for sentence in now.missing:
        _say(f"Incomplete: {sentence}")
    if now.report:
        _say(f"Report: {now.report}" if has_waited else f"The report will be {now.report}")
    if has_waited and now.failure:
        raise RigtrackError(_printable(now.failure))


def _tell_alerts(now: Status) -> None:
    for alert in now.alerts:
        _say(f"{'Earlier' if alert.is_over else 'ALERT'} ({alert.since_utc[11:19]} UTC) {alert.kind}: {alert.text}")


def _say(line: str) -> None:
    print(_printable(line), flush=True)


def _printable(text: str) -> str:
    """What came over the wire cannot command the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
