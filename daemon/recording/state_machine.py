"""What a rig is told to do: start and stop recordings, mark moments, and change settings."""

import hashlib
import itertools
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import CameraInfo
from ...core.net.commands import Action, Command, Mark, RecordingAction, Set, SettingsAction, Start, check_name
from ...core.recording.manifest import Ending
from ...core.tracks import Event
from ...core.wire import Notice
from ..health.alerts import Alerts
from ..network.publisher import Publisher
from ..rig_file_watch import RigFileWatch
from ..tracking import Tracking
from ..video.encoder import Encoder
from ..video.sink import VideoFeed
from .active_recording import Take

LISTED_MARKS = 500
"""A script may set any number of marks. The recording has them all, and this many can be asked for."""


class Recorder:
    """On the live loop's thread. What it refuses it raises as a `RigtrackError`, with nothing changed."""

    def __init__(
        self,
        tracking: Tracking,
        encoder: Encoder | None,
        publisher: Publisher,
        alerts: Alerts,
        on_end: Callable[[Take], None],
        rig_file: Path | None,
    ) -> None:
        self.tracking, self.encoder = tracking, encoder
        self.take: Take | None = None
        self.rig_file = RigFileWatch(rig_file, tracking)
        self.settings_version = _fingerprint(tracking.settings)
        self.latest: Take | None = None
        """The present recording, or else the last, unless that was cancelled before its first frame."""
        self.recording_id: str | None = None
        self.marks: deque[Notice] = deque(maxlen=LISTED_MARKS)
        self.mark_count = 0
        self.now = 0, 0.0
        """The latest frame's number and time, in the recording or else in the preview."""
        self._publisher, self._alerts, self._on_end = publisher, alerts, on_end

    def check_idle(self) -> None:
        if self.take:
            raise RigtrackError(f"The rig is busy with {self.take.name!r}. Wait for its end, or stop it.")

    def check_target(self, command: Command) -> None:
        """Refuse a command that names another rig, recording or version of the settings than the present one."""
        name = self.tracking.rig.name
        if isinstance(command, Action) and command.rig not in (None, name):
            raise RigtrackError(f"The rig at this address is {name!r}, not {command.rig!r}. Check which daemon runs.")
        running_id = self.recording_id if self.take else None
        if isinstance(command, RecordingAction) and command.recording_id not in (None, running_id):
            raise RigtrackError("That recording has already ended. Look at what the rig is doing now.")
        if isinstance(command, SettingsAction) and command.settings_version not in (None, self.settings_version):
            raise RigtrackError("Someone has changed the settings in the meantime. Look at them, and try again.")

    def start(self, order: Start, folder: Path | None = None) -> None:
        self.check_idle()
        folder, tracking = folder or self._folder_for(order.name), self.tracking
        wanted = tracking.rig.recording.video
        video = self.encoder and VideoFeed(
            self.encoder, folder, tracking.camera, "h264" if wanted == "auto" else wanted, self._alerts, self.announce
        )
        self.take = self.latest = Take(tracking, folder, order, video)
        self.recording_id = self.take.writer.manifest.identity
        self.marks.clear()
        self.mark_count = 0
        self._alerts.forget_past()

    def begin(self, take: Take, number: int, time_s: float) -> None:
        """The frame with this place in the timeline is the recording's first."""
        self.flush_alerts()
        take.origin, self._publisher.recording, self.now = (number, time_s), take.name, (0, 0.0)
        self._alerts.say(f"Recording {take.folder}")
        for alert in self._alerts.listed:
            if not alert.is_over:
                take.writer.note(0, 0.0, Event("alert", {"alert": alert.kind, "text": alert.text}))

    def end(self, ending: Ending, error: str | None = None) -> None:
        if (take := self.take) is None:
            raise RigtrackError("Nothing is being recorded or waited for.")
        self.flush_alerts()
        take.end(ending, error)
        if not take.origin:
            self.latest = None
            self.recording_id = None
        self._on_end(take)
        self.take = self._publisher.recording = None

    def mark(self, order: Mark, received_ns: int) -> Notice:
        if not (self.take and self.take.origin):
            raise RigtrackError("Nothing is being recorded yet, so the mark would be lost. Start a recording first.")
        notice = self.announce(Event("mark", {"text": order.text}), self.take.time_at(received_ns))
        self.marks.append(notice)
        self.mark_count += 1
        return notice

    def change(self, order: Set, reopen_camera: Callable[[Rig], CameraInfo]) -> dict[str, Any]:
        before = self.tracking.settings
        self.tracking = self.tracking.changed(order.settings, self.take is not None, reopen_camera)
        after = self.tracking.settings
        changes = {name: value for name, value in after.items() if value != before[name]}
        self.settings_version = _fingerprint(after)
        self.rig_file.note_change(self.tracking.rig, changes)
        self.announce(Event("settings", changes))
        return after

    def save(self) -> None:
        self.check_idle()
        self.rig_file.save()

    def announce(self, event: Event, time_s: float | None = None) -> Notice:
        """On the stream, and in the recording if one runs."""
        number, time_s = self.now[0], self.now[1] if time_s is None else time_s
        if self.take and self.take.origin:
            self.take.writer.note(number, time_s, event)
        return self._publisher.notice(number, time_s, event)

    def flush_alerts(self) -> None:
        while self._alerts.events:
            is_timed = self.take and self.take.writer.frames_seen
            time_s = self.take.time_at(time.perf_counter_ns()) if self.take and is_timed else None
            self.announce(self._alerts.events.popleft(), time_s)

    def _folder_for(self, name: str | None) -> Path:
        root = self.tracking.rig.recording.folder
        if name is None:
            stamp = time.strftime("%Y%m%d-%H%M%S")
            names = itertools.chain([stamp], (f"{stamp}-{count}" for count in itertools.count(2)))
            return next(root / one for one in names if not (root / one).exists())
        check_name(name)
        if (root / name).exists() and not ((root / name).is_dir() and not any((root / name).iterdir())):
            raise RigtrackError(
                f"There is a recording called {name!r}, and nothing is overwritten. Choose another name."
            )
        return root / name


def _fingerprint(settings: dict[str, Any]) -> str:
    return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()[:16]
