"""`rigtrack doctor`: a trial recording, which tells whether this machine, camera and disk sustain a rig."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import psutil

from ..core.config.rig import AlertSettings, Rig
from ..core.net.commands import Start
from ..core.recording.manifest import JOURNAL
from ..core.recording.reader import Recording
from ..core.video.index import VIDEO
from ..core.wire import Status
from .health.monitor import bytes_in, free_bytes
from .health.notifying import apprise_services
from .service import OnStatus, Service

PROBE_BYTES = 64_000_000
HEADROOM = 2.0
"""The disk should take this many times what the rig writes."""


class Finding(NamedTuple):
    grade: Literal["ok", "warning", "fault"]
    subject: str
    text: str


def examine(rig: Rig, root: Path, trial_s: float, planned_s: float, on_status: OnStatus = None) -> list[Finding]:
    """Nothing is left in `root`. What keeps the rig from starting at all is raised."""
    root.mkdir(parents=True, exist_ok=True)
    statuses: list[Status] = []
    loads: list[float] = []

    def watch(status: Status) -> None:
        statuses.append(status)
        if status.state == "recording":
            loads.append(psutil.cpu_percent())
        if on_status:
            on_status(status)

    services = apprise_services(rig.alerts.apprise)
    quiet = rig.model_copy(update={"alerts": AlertSettings(lost_after_s=rig.alerts.lost_after_s)})
    with tempfile.TemporaryDirectory(prefix=".doctor-", dir=root) as scratch:
        folder = Path(scratch) / "trial"
        with Service(quiet, Path(scratch), folder) as station:
            take = station.record(folder, Start(duration_s=trial_s), watch)
        recording = Recording.read(folder)
        findings = [
            *_camera(recording),
            *_tracking(recording, take.least_animals),
            *_machine(loads[1:] or loads),
            _video(recording, rig.recording.video),
            *_disk(folder, max(take.time_s, 1e-3), planned_s, 1e9 * rig.recording.reserve_gb),
            *(Finding("fault", alert.kind, alert.text) for alert in statuses[-1].alerts if "disk" not in alert.kind),
        ]
    if services:
        sent = [one.notify("rigtrack doctor is trying the alerts.", rig.name, body_format="text") for one in services]
        is_sent = all(sent)
        text = "A trial message was sent." if is_sent else "A trial message failed. Check the URLs and the network."
        findings.append(Finding("ok" if is_sent else "fault", "alerts", text))
    return findings


def _camera(recording: Recording) -> Iterator[Finding]:
    manifest, times = recording.manifest, recording.frames.select(["frame", "time_s"]).drop_null()
    camera, (number, time_s) = manifest.camera, (column[-1].as_py() for column in times.columns)
    fps, asked = number / time_s if time_s else 0.0, manifest.rig["camera"].get("fps") or camera.fps
    text = f"{camera.name}, {camera.width}×{camera.height} px, {camera.bits} bits, at {fps:.1f} Hz"
    if asked and fps < 0.97 * asked:
        yield Finding("fault", "camera", f"{text}, not {asked:g}. Shorten the exposure, or check the link's bandwidth.")
    else:
        yield Finding("ok", "camera", f"{text}.")
    if manifest.clock == "host":
        yield Finding("warning", "clock", "The camera has no timestamps, so times are the computer's, with its jitter.")
    remedy = " Lower the rate or the size, close other programs, or check the link." * bool(manifest.frames_dropped)
    text = f"{manifest.frames_dropped:,} of {len(recording.frames):,} were dropped.{remedy}"
    yield Finding("fault" if remedy else "ok", "frames", text)


def _tracking(recording: Recording, least_animals: int) -> Iterator[Finding]:
    manifest, frames = recording.manifest, recording.frames.to_pandas().query("status == 'tracked'")
    if len(latency_ms := frames["latency_ms"].to_numpy()):
        median_ms, worst_ms = np.percentile(latency_ms, (50, 99))
        is_behind = not manifest.skeleton and float(median_ms) > 2000 / (manifest.camera.fps or 1)
        remedy = " The tracker is behind the camera. Lower the rate, the size or the number of animals." * is_behind
        text = f"{median_ms:.2f} ms at the median, and under {worst_ms:.2f} ms in 99% of frames.{remedy}"
        yield Finding("fault" if remedy else "ok", "latency", text)
    if (skipped := manifest.frames_skipped / manifest.frames_seen) > 0.01:
        yield Finding("warning", "model", f"It skips {skipped:.0%} of the frames. Filling them in will delay reports.")
    share = float(np.mean(frames["animals"] >= least_animals)) if len(frames) else 0.0
    remedy = " If there are animals in view, see the dashboard for why they are turned down." * (share < 0.95)
    yield Finding(
        "warning" if remedy else "ok", "animals", f"{least_animals} or more in {share:.0%} of frames.{remedy}"
    )
    if not manifest.mm_per_px:
        yield Finding("warning", "scale", "There is none, so lengths will be in pixels. See rigtrack calibrate.")


def _machine(loads_percent: list[float]) -> Iterator[Finding]:
    load, free_gb = float(np.mean(loads_percent or [0])), psutil.virtual_memory().available / 1e9
    remedy = " That leaves little for a dashboard or a report." * (load > 85 or free_gb < 1)
    text = f"{os.cpu_count()} cores were {load:.0f}% busy, and {free_gb:.1f} GB of memory is free.{remedy}"
    yield Finding("warning" if remedy else "ok", "machine", text)


def _video(recording: Recording, wanted: str) -> Finding:
    if wanted == "none":
        return Finding("warning", "video", "It is turned off, so recordings cannot be checked or tracked again.")
    whole, patches = (
        np.count_nonzero(recording.frames["video"].to_numpy() == kind) / recording.manifest.frames_seen
        for kind in ("whole", "patches")
    )
    text = f"{whole:.0%} of the frames were kept whole, and {patches:.0%} as lossless patches around the animals."
    return Finding("ok" if whole + patches > 0.99 else "warning", "video", text)


def _disk(folder: Path, trial_s: float, planned_s: float, reserve_bytes: float) -> Iterator[Finding]:
    rate = (2 * bytes_in(folder / JOURNAL) + bytes_in(folder / VIDEO)) / trial_s
    free = free_bytes(folder)
    lasts_s = max(free - reserve_bytes, 0) / rate
    remedy = f" That is less than {planned_s / 60:.0f} min. Free some space." * (lasts_s < planned_s)
    text = f"{rate * 3600 / 1e9:.2f} GB an hour, so the {free / 1e9:.1f} GB that are free last {lasts_s / 3600:,.1f} h."
    yield Finding("fault" if remedy else "ok", "disk space", text + remedy)
    content = np.random.default_rng().bytes(min(PROBE_BYTES, free // 4))
    began_s = time.perf_counter()
    with (folder / "probe").open("wb") as probe:
        probe.write(content)
        probe.flush()
        os.fsync(probe.fileno())
    speed = len(content) / (time.perf_counter() - began_s)
    remedy = " Record to a faster disk, or keep less video." * (speed < HEADROOM * rate)
    text = f"It took {speed / 1e6:,.0f} MB/s, and the rig writes {rate / 1e6:.1f}.{remedy}"
    yield Finding("fault" if remedy else "ok", "disk speed", text)
