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

from ..core.children import Child
from ..core.controller import Controller
from ..core.errors import RigtrackError
from .feed import Feed

LEAST_INTERVAL_S = 3.0
BUSY_SHARE = 0.2
"""As a recording grows, its figures are made less often, so that they take no more than this of one core."""
LINGER_S = 20.0
"""They are made until this long after someone last looked."""
_ANALYSED = "maps", "distributions", "msd", "states", "histograms"


class Sofar(NamedTuple):
    recording: str
    time_s: float = 0.0
    figures: tuple[tuple[str, bytes], ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    """The name of each of the paper's statistics, and its value as the report would print it."""
    notes: tuple[str, ...] = ()


class RunningReport:
    def __init__(self, feed: Feed) -> None:
        self._feed, self._asked_s, self._latest = feed, -math.inf, None
        threading.Thread(target=self._refresh, name="running report", daemon=True).start()

    def latest(self) -> Sofar | None:
        """Of the recording that runs, or that ran when someone last looked."""
        self._asked_s, status = time.monotonic(), self._feed.status
        return None if self._latest and status and status.name not in (None, self._latest.recording) else self._latest

    def _wanted(self) -> str | None:
        status = self._feed.status
        is_wanted = time.monotonic() - self._asked_s < LINGER_S and self._feed.is_reachable
        return status.recording if is_wanted and status and status.state == "recording" and status.time_s > 1 else None

    def _refresh(self) -> None:
        while True:
            time.sleep(0.2)
            if name := self._wanted():
                child = Child(
                    "figures", _serve, self._feed.control_address, self._feed.key, name, niceness=19, grace_s=3
                )
                try:
                    while self._wanted() == name:
                        child.pipe.send(None)
                        self._latest, cost_s = child.pipe.recv()
                        due_s = time.monotonic() + max(LEAST_INTERVAL_S, cost_s / BUSY_SHARE - cost_s)
                        while time.monotonic() < due_s and self._wanted() == name:
                            time.sleep(0.2)
                except (EOFError, OSError):
                    self._latest = Sofar(name, notes=("The figures could not be made. The recording is not affected.",))
                    time.sleep(LINGER_S)
                finally:
                    child.end(3)


def _serve(pipe: Connection, address: str, key: str | None, name: str) -> None:
    from ..core.recording.manifest import JOURNAL, MANIFEST
    from ..core.recording.remote import RemoteRecording, put_changed
    from ..offline import reporting  # noqa: F401  It loads before the clock starts.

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
    from ..offline.head_swing.group import WormGroup
    from ..offline.recordings import open_for_report
    from ..offline.report import head_swing_section, overview_section, run_tumble_section, study_section
    from ..offline.report.files import render
    from ..offline.report.numbers import three_figures
    from ..offline.reporting import ReportOptions, analyse_recording

    overview, analysed = analyse_recording(open_for_report(folder), ReportOptions(), is_quick=True)
    figures, values, notes = overview_section.figures(overview, ("speed", "runs_and_waits", "occupation")), [], []
    if analysed:
        section = head_swing_section if isinstance(analysed, WormGroup) else run_tumble_section
        figures |= section.figures(analysed, [name for name in _ANALYSED if name in section.FIGURES])  # pyright: ignore[reportArgumentType]
        summary, labels = analysed.summary, study_section.labels(analysed)
        values = [(label, three_figures(summary[key])) for key, label in labels.items() if key in summary]
        notes = list(dict.fromkeys(filter(None, summary["reasons"].values())))[:2]
    drawn = tuple((name, render(figure, "jpeg")) for name, figure in figures.items())
    return Sofar(name, overview.results["quality"]["duration_s"], drawn, tuple(values), tuple(notes))
