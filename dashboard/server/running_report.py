"""The report's own figures of a recording that still runs.

A process of the lowest priority copies the journal over the wire, so a viewer who joins late sees it all.
"""

import gc
import math
import tempfile
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from ...core.controller import Controller
from ...core.errors import RigtrackError
from ...core.process.children import Child
from .feed import Feed

POLL_S = 0.2
LEAST_INTERVAL_S = 3.0
BUSY_SHARE = 0.2
"""As a recording grows, its figures are made less often, so that they take no more than this of one core."""
LINGER_S = 20.0
"""They are made until this long after someone last looked."""


class Sofar(NamedTuple):
    recording: str
    time_s: float = 0.0
    figures: tuple[tuple[str, bytes], ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    """The name of each of the paper's statistics, and its value as the report would print it."""
    notes: tuple[str, ...] = ()


class _Wanted(NamedTuple):
    name: str
    id: str | None


class RunningReport:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._asked_s = -math.inf
        self._latest: dict[str | None, Sofar] = {}
        """Holds the latest figures, by their recording's id."""
        threading.Thread(target=self._refresh, name="running report", daemon=True).start()

    def latest(self) -> Sofar | None:
        """Of the recording that runs, or of the last."""
        self._asked_s = time.monotonic()
        status = self._feed.status
        return self._latest.get(status.recording_id) if status else None

    def _wanted(self) -> _Wanted | None:
        status = self._feed.status
        is_watched = time.monotonic() - self._asked_s < LINGER_S and self._feed.is_reachable
        if is_watched and status and status.recording and status.state == "recording" and status.time_s > 1:
            return _Wanted(status.recording, status.recording_id)
        return None

    def _refresh(self) -> None:
        while True:
            time.sleep(POLL_S)
            if wanted := self._wanted():
                self._follow(wanted)

    def _follow(self, wanted: _Wanted) -> None:
        feed = self._feed
        child = Child("figures", _serve, feed.control_address, feed.key, wanted.name, niceness=19, grace_s=3)
        try:
            while self._wanted() == wanted:
                child.pipe.send(None)
                sofar, cost_s = child.pipe.recv()
                self._latest = {wanted.id: sofar}
                due_s = time.monotonic() + max(LEAST_INTERVAL_S, cost_s / BUSY_SHARE - cost_s)
                while time.monotonic() < due_s and self._wanted() == wanted:
                    time.sleep(POLL_S)
        except (EOFError, OSError):
            note = "The figures could not be made. The recording is not affected."
            self._latest = {wanted.id: Sofar(wanted.name, notes=(note,))}
            time.sleep(LINGER_S)
        finally:
            child.end(3)


def _serve(pipe: Connection, address: str, key: str | None, name: str) -> None:
    from ...core.recording.manifest import JOURNAL, MANIFEST
    from ...core.recording.remote import RemoteRecording, put_changed
    from ...offline.pipeline import preview  # noqa: F401  It loads before the clock starts.

    with tempfile.TemporaryDirectory(prefix="rigtrack-") as scratch, Controller(address, key) as rig:
        (copy := Path(scratch)).joinpath(JOURNAL).mkdir()
        while pipe.recv() is None:
            began_s = time.process_time()
            try:
                original = RemoteRecording(rig, name)
                original.bring_journal(copy)
                put_changed(copy / MANIFEST, original.whole(MANIFEST))
                sofar = figures_so_far(name, copy)
            except RigtrackError as error:
                sofar = Sofar(name, notes=(str(error),))
            gc.collect()  # Figures are full of cycles.
            pipe.send((sofar, time.process_time() - began_s))


def figures_so_far(name: str, folder: Path) -> Sofar:
    from ...offline.pipeline.preview import preview_of

    return Sofar(name, *preview_of(folder))
