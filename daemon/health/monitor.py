"""Watching the disk, the computer's clock and the animals, and raising alerts about them."""

import math
import os
import shutil
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from ...core.config.rig import Rig
from ...core.recording.manifest import JOURNAL
from ...core.video.index import VIDEO
from ..recording.active_recording import Take
from .alerts import Alerts

SAMPLE_S, RATE_WINDOW_S, LEAST_WINDOW_S = 0.5, 30.0, 2.0
HORIZON_S = 1800.0
"""A recording without a duration is taken to have this long to go."""
SLOW_LAG_S, RECOVERY_S = 2.0, 5.0
RESUME_BYTES = 200_000_000
CLOCK_JUMP_S = 1.0


class Usage(NamedTuple):
    time_s: float
    journal_bytes: int
    video_bytes: int


class Health:
    """A thread measures the disk, since even that can hang. `check` judges, on the live loop's thread."""

    def __init__(self, rig: Rig, root: Path, alerts: Alerts) -> None:
        self._root, self._alerts = root, alerts
        self._reserve_bytes, self._lost_after_s = 1e9 * rig.recording.reserve_gb, rig.alerts.lost_after_s
        self.free_bytes = free_bytes(root)
        self._mount_point = next(filter(os.path.ismount, (root, *root.absolute().parents)), None)
        self._is_unmounted = False
        self._watched: tuple[Take, deque[Usage]] | None = None
        self._slow_s, self._clock_offset_s = -math.inf, time.time() - time.monotonic()
        self._writing: set[Take] = set()
        """The present recording, and those that have ended with rows still waiting for the disk."""
        self._closing = threading.Event()
        threading.Thread(target=self._measure, name="disk", daemon=True).start()

    def check(self, take: Take | None) -> None:
        now_s, alerts = time.monotonic(), self._alerts
        if abs(jump_s := time.time() - now_s - self._clock_offset_s) > CLOCK_JUMP_S:
            alerts.happened(
                "clock_jump",
                f"The computer's date and time jumped by {jump_s:+.0f} s. Frames' times do not depend on them.",
            )
        self._clock_offset_s += jump_s
        recording = take if take and take.origin else None
        if recording is None:
            self._watched = None
        elif self._watched is None or self._watched[0] is not recording:
            self._watched = recording, deque(maxlen=round(RATE_WINDOW_S / SAMPLE_S))
        lost_s = recording.time_s - recording.complete_s if recording else 0
        text = f"An animal has been missing for {lost_s:.0f} s. Check the arena, the light and the focus."
        alerts.set("animal_lost", text if lost_s > self._lost_after_s else None)
        self._check_writing(take, now_s)
        self._check_recording(take)
        self._check_room(take)
        text = f"The disk at {self._mount_point} is no longer mounted. Mount it again before the next recording."
        alerts.set("disk_gone", text if self._is_unmounted else None)
        if take and take.video:
            take.video.is_paused = any(map(alerts.holds, ("disk_failed", "disk_slow", "disk_full")))

    def _check_writing(self, take: Take | None, now_s: float) -> None:
        self._writing = {one for one in self._writing if one.writer.failure} | ({take} if take else set())
        failure = next(filter(None, (one.writer.failure for one in self._writing)), None)
        self._alerts.set(
            "disk_failed",
            failure
            and f"Cannot write: {failure}. Video has stopped, and tracks wait in memory. Free some space or "
            "mend the disk before you end the program.",
        )
        if take and not failure and take.writer.lag_s > SLOW_LAG_S:
            self._slow_s = now_s
        text = "The disk is too slow, so video has stopped for now. Tracks go on. Stop whatever else uses it."
        self._alerts.set("disk_slow", text if now_s - self._slow_s < RECOVERY_S else None)

    def _check_recording(self, take: Take | None) -> None:
        """These alerts hold until the recording ends."""
        if take:
            take.follow_folder()
        self._alerts.set("folder_gone", take.relocation if take else None)
        if take and take.writer.fault:
            text = f"A fault kept something out of the recording: {take.writer.fault}. Please report this."
            self._alerts.hold("journal_fault", text)
        else:
            self._alerts.clear("journal_fault")

    def _check_room(self, take: Take | None) -> None:
        usage = list(self._watched[1]) if self._watched else []
        left_s = take.duration_s - take.time_s if take and take.duration_s else HORIZON_S
        journal_bytes = journal_rate = video_rate = 0.0
        if usage and (span_s := usage[-1].time_s - usage[0].time_s) >= LEAST_WINDOW_S:
            journal_bytes = usage[-1].journal_bytes
            journal_rate, video_rate = (
                (last - first) / span_s for first, last in zip(usage[0][1:], usage[-1][1:], strict=True)
            )
        # The tables are written while the journal is still there.
        room = self.free_bytes - self._reserve_bytes - journal_bytes - 2 * journal_rate * left_s
        free = f"The disk has {self.free_bytes / 1e9:.1f} GB left"
        is_full = room < RESUME_BYTES * self._alerts.holds("disk_full")
        is_low = room < max(self._reserve_bytes, video_rate * left_s) * (1.2 if self._alerts.holds("disk_low") else 1)
        soon = f", so video will stop in about {room / video_rate / 60:.0f} min" if video_rate > 0 and room > 0 else ""
        self._alerts.set("disk_low", f"{free}{soon}. Free some space." if is_low or is_full else None)
        self._alerts.set(
            "disk_full", f"{free}, so no video is kept. Tracks go on. Free some space." if is_full else None
        )

    def _measure(self) -> None:
        while not self._closing.wait(SAMPLE_S):
            self._is_unmounted = self._mount_point is not None and not os.path.ismount(self._mount_point)
            with suppress(OSError):  # A disk that has gone is noticed by the journal.
                if (watched := self._watched) is None:
                    self.free_bytes = free_bytes(self._root)
                    continue
                take, usage = watched
                self.free_bytes = free_bytes(take.folder)
                usage.append(Usage(time.monotonic(), bytes_in(take.folder / JOURNAL), bytes_in(take.folder / VIDEO)))
                take.open_video.hold_newest(take.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()


def free_bytes(folder: Path) -> int:
    """On the disk that holds it, or will."""
    return shutil.disk_usage(next(filter(Path.exists, (folder, *folder.absolute().parents)))).free


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*"))
