"""What has gone wrong on the rig, told through the status, the events, the log and Apprise."""

import logging
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Self

import msgspec

from ..core.recording.manifest import now_utc
from ..core.tracks import Event
from ..core.wire import Alert
from .notifying import Channel, Message, apprise_services

REPEAT_S = 1.0
"""Something that keeps happening is told once in this time."""
MAX_WAITING_LINES = 1000
NOTIFYING_PATIENCE_S = 10.0
LOGGING_PATIENCE_S = 1.0

log = logging.getLogger("rigtrack")


class Alerts:
    """The rig's alerts, one of each kind. Any thread may use it, and nothing waits for a terminal or a network."""

    def __init__(self, rig_name: str, apprise_urls: Sequence[str] = ()) -> None:
        self.events: deque[Event] = deque(maxlen=MAX_WAITING_LINES)
        """For the live loop to publish and record."""
        services = apprise_services(apprise_urls)
        self._channels = [Channel(service, rig_name, self._say_undelivered) for service in services]
        self._alerts: dict[str, Alert] = {}
        self._happened_s: dict[str, float] = {}
        self._lock = threading.RLock()
        self._log_lines: queue.SimpleQueue[tuple[int, str] | None] = queue.SimpleQueue()
        self._log_thread = threading.Thread(target=self._write_log, name="log", daemon=True)
        self._log_thread.start()

    @property
    def listed(self) -> list[Alert]:
        with self._lock:
            return list(self._alerts.values())

    def holds(self, kind: str) -> bool:
        """Whether the alert has been raised, and is not over."""
        alert = self._alerts.get(kind)
        return alert is not None and not alert.is_over

    def hold(self, kind: str, text: str) -> None:
        """Raise an alert that lasts until it is cleared. If it holds already, only its text is brought up to date."""
        with self._lock:
            if self.holds(kind):
                self._alerts[kind] = msgspec.structs.replace(self._alerts[kind], text=text)
            else:
                self._raise(Alert(kind, text, now_utc()))

    def clear(self, kind: str) -> None:
        """Say that an alert is over, if it holds."""
        with self._lock:
            if self.holds(kind):
                self._alerts[kind] = msgspec.structs.replace(self._alerts[kind], is_over=True)
                self.events.append(Event("alert_over", {"alert": kind}))
                self.say(f"The alert {kind} is over.", logging.WARNING)
                self._notify(kind, Message("over", "This is over."))

    def hold_if(self, condition: bool, kind: str, text: str) -> None:
        """Hold the alert if the condition is true, and else clear it."""
        if condition:
            self.hold(kind, text)
        else:
            self.clear(kind)

    def happened(self, kind: str, text: str) -> None:
        """Raise an alert about something that is over as soon as it is told."""
        with self._lock:
            if time.monotonic() - self._happened_s.get(kind, -math.inf) > REPEAT_S:
                self._happened_s[kind] = time.monotonic()
                self.clear(kind)
                self._raise(Alert(kind, text, now_utc(), is_over=True))

    def forget_past(self) -> None:
        """Take the alerts that are over off the list."""
        with self._lock:
            self._alerts = {kind: alert for kind, alert in self._alerts.items() if not alert.is_over}

    def say(self, text: str, level: int = logging.INFO) -> None:
        """Write a line to the log, and nowhere else."""
        if self._log_lines.qsize() < MAX_WAITING_LINES:
            self._log_lines.put((level, text))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for channel in self._channels:
            channel.close(NOTIFYING_PATIENCE_S)
        self._log_lines.put(None)
        self._log_thread.join(LOGGING_PATIENCE_S)

    def _raise(self, alert: Alert) -> None:
        self._alerts[alert.kind] = alert
        self.events.append(Event("alert", {"alert": alert.kind, "text": alert.text}))
        self.say(f"ALERT {alert.kind}: {alert.text}", logging.WARNING)
        self._notify(alert.kind, Message("happened" if alert.is_over else "raised", alert.text))

    def _notify(self, kind: str, message: Message) -> None:
        for channel in self._channels:
            channel.send(kind, message)

    def _say_undelivered(self) -> None:
        self.say("Apprise could not deliver an alert yet. Check its URLs and the network.", logging.WARNING)

    def _write_log(self) -> None:
        while line := self._log_lines.get():
            level, text = line
            log.log(level, "%s", text)
