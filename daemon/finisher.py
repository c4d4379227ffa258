"""Finishing recordings one at a time, in a process of low priority, while the next one runs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from ..core.children import Child
from ..core.errors import RigtrackError
from .alerts import Alerts
from .finishing import finish

ATTEMPTS = 2


class Finisher:
    """Leaving it waits for all its work, unless that is cut short by another Ctrl-C."""

    def __init__(self, alerts: Alerts) -> None:
        self._alerts, self._is_abandoned = alerts, False
        self._pending: set[Path] = set()
        self._child: Child | None = None
        # A recording's last rows do not wait for the report of the one before.
        self._closers, self._reporter = ThreadPoolExecutor(8, "closing"), ThreadPoolExecutor(1, "finishing")

    def count_pending(self) -> int:
        return len(self._pending)

    def add(self, folder: Path, close: Callable[[Callable[[], bool]], bool] | None = None) -> None:
        """`close` is called first. It is told how to ask for patience, and says if there is anything to finish."""
        self._pending.add(folder)
        self._closers.submit(self._close, folder, close)

    def _close(self, folder: Path, close: Callable[[Callable[[], bool]], bool] | None) -> None:
        try:
            if close is None or close(lambda: not self._is_abandoned):
                self._reporter.submit(self._finish, folder)
                return
        except (RigtrackError, OSError) as error:
            self._alerts.happened("report_failed", str(error))
        self._pending.discard(folder)

    def _finish(self, folder: Path) -> None:
        outcome: Path | str = ""
        for _ in range(ATTEMPTS):
            if self._is_abandoned:
                return
            try:
                self._child = Child("report", _serve, folder, niceness=19)
                outcome = self._child.pipe.recv()
                break
            except (EOFError, OSError):
                outcome = "its process died."
            finally:
                if self._child:
                    self._child.end(5)
        if isinstance(outcome, Path):
            self._alerts.say(f"Report: {outcome}")
        else:
            self._alerts.happened(
                "report_failed",
                f"{folder} has no report: {outcome} Its tracks are safe, and the next start tries again.",
            )
        self._pending.discard(folder)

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
    try:
        pipe.send(finish(folder))
    except RigtrackError as error:
        pipe.send(str(error))
    except OSError as error:
        pipe.send(f"{error.strerror}.")
