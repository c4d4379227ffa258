"""SIGKILL at random moments, to the daemon, to one of its children, or to all of them at once. Linux only."""

import os
import random
import signal
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from common import Results
from rig import daemon

from rigtrack.core.client import Subscriber
from rigtrack.core.controller import Controller
from rigtrack.core.video.reader import StoredVideo
from rigtrack.core.wire import Tracks
from rigtrack.offline.recordings import open_recording

VICTIMS = "daemon", "all", "camera", "encoder", "report", "daemon", "all"
DURATION_S = 3.0


def kill_one(process: psutil.Process, rig: Controller, address: str, name: str, victim: str, after_s: float) -> int:
    """Returns the last frame that was streamed before the kill, or before the end if the daemon lives."""
    last = -1
    with Subscriber(address, [Tracks]) as subscriber:
        rig.start(name, duration_s=DURATION_S + (after_s if victim in ("camera", "encoder") else 0))
        deadline_s = time.monotonic() + after_s
        while time.monotonic() < deadline_s or (victim == "report" and not children(process, victim)):
            tracks = subscriber.receive(0.01)
            last = tracks.frame if tracks and tracks.recording == name else last
        family = process.children()
        if victim in ("daemon", "all"):
            (os.kill if victim == "daemon" else os.killpg)(process.pid, signal.SIGKILL)
            time.sleep(2)
            if any(map(is_alive, family)):
                raise SystemExit(f"{name} left an orphan")
            return last
        children(process, victim)[0].kill()
    rig.wait()
    return last


def children(process: psutil.Process, job: str) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [child for child in process.children() if child.name() == f"rig-{job}"]
    return []


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != "zombie"
    return False


def losses_s(folder: Path, last_streamed: int) -> tuple[float, float]:
    """Of tracks and of video. Every stored frame is decoded."""
    recording = open_recording(folder)
    if not (recording.manifest.ended_utc and (folder / "report.html").is_file()):
        raise SystemExit(f"{folder.name} was not finished")
    stored = [number for number, _ in StoredVideo(folder, recording.manifest.camera.format).images()]
    frames = max(len(recording.frames), last_streamed + 1)
    return (frames - recording.manifest.frames_seen) / 60, (frames - np.less(stored, frames).sum()) / 60


if __name__ == "__main__":
    results, count, rng = Results(), int(sys.argv[1]) if sys.argv[1:] else 50, random.Random()
    shared_before, last_frames = set(Path("/dev/shm").iterdir()), {}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for index in range(count):
            victim = VICTIMS[index % len(VICTIMS)]
            with daemon(work) as (process, rig, address):
                # From the wait for the first frame to the middle of the report.
                after_s = rng.uniform(0, 6) if victim in ("daemon", "all") else rng.uniform(1.2, 4.5)
                last_frames[victim, index] = kill_one(process, rig, address, f"{victim} {index}", victim, after_s)
        with daemon(work) as (_, rig, _):
            rig.wait()
        lost = defaultdict(list)
        for (victim, index), last in last_frames.items():
            lost[victim].append(losses_s(work / "recordings" / f"{victim} {index}", last))
        results.add("readable, finished and reported", f"{sum(map(len, lost.values()))} of {count}")
        results.add("tracebacks", str(found := (work / "log").read_text().count("Traceback")), not found)
    for victim, losses in lost.items():
        tracks_s, video_s = np.max(losses, axis=0)
        figure = f"at worst {tracks_s:.2f} s of tracks (1) and {video_s:.2f} s of video (2) lost"
        results.add(f"{len(losses)} kills of {victim}", figure, tracks_s <= 1 and video_s <= 2)
    left = set(Path("/dev/shm").iterdir()) - shared_before
    results.add("shared memory left behind", str(len(left)), not left)
    results.exit()
