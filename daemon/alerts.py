"""What has gone wrong on the rig, told through the status, the events, the log and Apprise."""

import logging
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Self

import msgspec

from ..core.errors import RigtrackError
from ..core.recording.manifest import now_utc
from ..core.tracks import Event
from ..core.wire import Alert

REPEAT_S = 1.0
"""Something that keeps happening is told once in this time."""
NOTIFY_INTERVAL_S = 300.0
"""Apprise is given each kind of alert at most this often."""

log = logging.getLogger("rigtrack")


class Alerts:
    """For any thread. Nothing here waits for a terminal or a network."""

    def __init__(self, rig_name: str, apprise_urls: Sequence[str] = ()) -> None:
        self.events: deque[Event] = deque(maxlen=1000)
        """For the live loop to publish and record."""
        self._rig_name, self._notifier = rig_name, notifier(apprise_urls)
        self._alerts: dict[str, Alert] = {}
        self._happened_s: dict[str, float] = {}
        self._notified_s: dict[str, float] = {}
        self._awaits_all_clear: set[str] = set()
        self._lock = threading.RLock()
        self._logging, self._notifying = _Courier(), _Courier()

    @property
    def listed(self) -> list[Alert]:
        with self._lock:
            return list(self._alerts.values())

    def holds(self, kind: str) -> bool:
        return (alert := self._alerts.get(kind)) is not None and not alert.is_over

    def hold(self, kind: str, text: str) -> None:
        """Raise it, or just bring its text up to date."""
        with self._lock:
            if self.holds(kind):
                self._alerts[kind] = msgspec.structs.replace(self._alerts[kind], text=text)
                return
            self._alerts[kind] = Alert(kind, text, now_utc())
            self.events.append(Event("alert", {"alert": kind, "text": text}))
            self.say(f"ALERT {kind}: {text}", logging.WARNING)
            if time.monotonic() - self._notified_s.get(kind, -math.inf) > NOTIFY_INTERVAL_S:
                self._notified_s[kind] = time.monotonic()
                self._awaits_all_clear.add(kind)
                self._notify(kind, text, "failure")

    def clear(self, kind: str) -> None:
        with self._lock:
            if self.holds(kind):
                self._alerts[kind] = msgspec.structs.replace(self._alerts[kind], is_over=True)
                self.events.append(Event("alert_over", {"alert": kind}))
                self.say(f"The alert {kind} is over.", logging.WARNING)
                if kind in self._awaits_all_clear:
                    self._awaits_all_clear.remove(kind)
                    self._notify(kind, "This is over.", "success")

    def set(self, kind: str, text: str | None) -> None:
        self.hold(kind, text) if text else self.clear(kind)

    def happened(self, kind: str, text: str) -> None:
        """Something that is over as soon as it is told."""
        with self._lock:
            if time.monotonic() - self._happened_s.get(kind, -math.inf) > REPEAT_S:
                self._happened_s[kind] = time.monotonic()
                self.hold(kind, text)
                self._alerts[kind] = msgspec.structs.replace(self._alerts[kind], is_over=True)

    def forget_past(self) -> None:
        with self._lock:
            self._alerts = {kind: alert for kind, alert in self._alerts.items() if not alert.is_over}

    def say(self, text: str, level: int = logging.INFO) -> None:
        """Only to the log."""
        self._logging.send(lambda: log.log(level, "%s", text))

    def _notify(self, kind: str, text: str, tone: str) -> None:
        def deliver() -> None:
            if not self._notifier.notify(text, f"{self._rig_name}: {kind}", tone, body_format="text"):
                self.say("Apprise could not deliver an alert. Check its URLs and the network.", logging.WARNING)

        if self._notifier:
            self._notifying.send(deliver)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._notifying.close(10)
        self._logging.close(1)


def notifier(urls: Sequence[str]) -> Any:
    """Apprise with these URLs, or None if there are none."""
    if not urls:
        return None
    try:
        import apprise
    except ImportError:
        raise RigtrackError("Alerts need Apprise. Install it with: pip install 'rigtrack[alerts]'") from None
    logging.getLogger("apprise").disabled = True  # Its lines may quote a URL.
    made = apprise.Apprise()
    for index, url in enumerate(urls):
        if not made.add(url):
            raise RigtrackError(
                f"Apprise does not know URL {index + 1} of alerts.apprise. Check it in Apprise's manual."
            )
    return made


class _Courier:
    """Runs jobs in order on a thread that cannot keep the program from ending."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="alerts", daemon=True)
        self._thread.start()

    def send(self, job: Callable[[], None]) -> None:
        if self._jobs.qsize() < 1000:
            self._jobs.put(job)

    def close(self, patience_s: float) -> None:
        self._jobs.put(None)
        self._thread.join(patience_s)

    def _run(self) -> None:
        while job := self._jobs.get():
            job()
