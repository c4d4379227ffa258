"""Finishing recordings one at a time, in a process of low priority, while the next one runs."""

import os
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...core.errors import RigtrackError
from ...core.process.children import Child
from ...core.recording.manifest import JOURNAL, MANIFEST, read_manifest
from ...core.recording.missing import missing_from
from ..health.alerts import Alerts
from .finalising import Outcome, finish

if TYPE_CHECKING:
    from .active_recording import Take

ATTEMPTS = 2
NICENESS = 10
"""The next recording comes first. At the lowest priority, though, a busy machine would never make the report."""
MAX_CLOSING = 8
EXIT_PATIENCE_S = 5.0


class ReportQueue:
    """Leaving it waits for all its work, unless that is cut short by another Ctrl-C."""

    def __init__(self, alerts: Alerts) -> None:
        self._alerts = alerts
        self._is_abandoned = False
        self._pending: set[Path | Take] = set()
        self._child: Child | None = None
        # A recording's last rows do not wait for the report of the one before.
        self._closers = ThreadPoolExecutor(MAX_CLOSING, "closing")
        self._reporter = ThreadPoolExecutor(1, "finishing")

    def count_pending(self) -> int:
        return len(self._pending)

    def add_left_over(self, folder: Path) -> None:
        self._pending.add(folder)
        self._reporter.submit(self._finish, folder).add_done_callback(lambda _: self._pending.discard(folder))

    def add_ended(self, take: "Take") -> None:
        """Close it and finish it. It gets its `outcome` before it ceases to be pending."""
        self._pending.add(take)
        self._closers.submit(self._close, take)

    def _close(self, take: "Take") -> None:
        try:
            has_frames = take.close(lambda: not self._is_abandoned)
            if relocation := take.follow_folder():
                self._alerts.happened("folder_gone", relocation)
            if has_frames:
                self._reporter.submit(self._finish_take, take)
                return
            take.outcome = Outcome(error=take.error)
        except Exception as error:
            take.outcome = self._failed(take.folder, _explain(error))
        self._pending.discard(take)

    def _finish_take(self, take: "Take") -> None:
        outcome = self._finish(take.folder)
        take.outcome = outcome._replace(error=outcome.error or take.error)
        self._pending.discard(take)

    def _finish(self, folder: Path) -> Outcome:
        result: Outcome | str = "The program was ended."
        for _ in range(ATTEMPTS):
            if self._is_abandoned:
                break
            try:
                self._child = Child("report", _serve, folder, niceness=NICENESS)
                result = self._child.pipe.recv()
                break
            except (EOFError, OSError):
                result = "Its process died."
            finally:
                if self._child:
                    self._child.end(EXIT_PATIENCE_S)
        if isinstance(result, str):
            return self._failed(folder, result)
        self._alerts.say(f"Report: {result.report}")
        for sentence in result.missing:
            self._alerts.say(f"Incomplete: {sentence}")
        return result

    def _failed(self, folder: Path, cause: str) -> Outcome:
        # Path.exists would raise on a disk that fails.
        if os.path.exists(folder / MANIFEST) and os.path.exists(folder / JOURNAL):  # noqa: PTH110
            text = f"{folder} has no report. {cause} The next start tries again."
        else:
            text = (
                f"{folder} has no report, because it was moved or deleted, or its disk has gone. If you can find it, "
                "run rigtrack finish on it."
            )
        self._alerts.happened("report_failed", text)
        return Outcome(error=text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        try:
            if kind is not KeyboardInterrupt:
                self._closers.shutdown()
                self._reporter.shutdown()
        finally:
            self._is_abandoned = True
            if self._child:
                self._child.kill()


def _serve(pipe: Connection, folder: Path) -> None:
    """Answers with the outcome, or with why there is no report."""
    try:
        pipe.send(Outcome(finish(folder), missing=tuple(missing_from(read_manifest(folder)))))
    except (RigtrackError, OSError) as error:
        pipe.send(_explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(RigtrackError.of(error))
    return str(error) if isinstance(error, RigtrackError) else f"A fault: {error!r}."
