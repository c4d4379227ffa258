"""Slow work that no live frame should wait for."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from ...core.tracks import Event


class BackgroundJob:
    """One job at a time. With a `worker` it runs there, and frames go on meanwhile. Without one it runs at once."""

    def __init__(self, worker: Executor | None) -> None:
        self._worker = worker
        self._job: tuple[Future, Callable[[Any], None]] | None = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @property
    def is_inline(self) -> bool:
        return self._worker is None

    def start(self, job: Callable[[], Any], finish: Callable[[Any], None]) -> None:
        if self._worker is None:
            finish(job())
        else:
            self._job = self._worker.submit(job), finish

    def forget(self) -> None:
        """The job's result is no longer wanted."""
        self._job = None

    def collect(self) -> tuple[Event, ...]:
        """Finish the job if it is done. If it failed, what was known before serves on, and so does the recording."""
        if self._job is None or not self._job[0].done():
            return ()
        (future, finish), self._job = self._job, None
        if error := future.exception():
            return (Event("survey_failed", {"error": repr(error)}),)
        finish(future.result())
        return ()
