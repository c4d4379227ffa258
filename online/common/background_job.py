"""Slow work that no live frame should wait for."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple, TypeVar

from ...core.tracks import Event

Result = TypeVar("Result")


class _Running(NamedTuple):
    future: Future
    finish: Callable[[Any], None]


class BackgroundJob:
    """One job at a time. With a `worker` it runs there, and frames go on meanwhile. Without one it runs at once."""

    def __init__(self, worker: Executor | None) -> None:
        self._worker = worker
        self._running: _Running | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a job has been started and its result has not yet been collected."""
        return self._running is not None

    @property
    def is_inline(self) -> bool:
        """Whether jobs run at once, so that they need no copy of the frame."""
        return self._worker is None

    def start(self, job: Callable[[], Result], finish: Callable[[Result], None]) -> None:
        """Run `job`. Its result is passed to `finish` in the caller's thread, at once or from a later `collect`."""
        if self._worker is None:
            finish(job())
        else:
            self._running = _Running(self._worker.submit(job), finish)

    def forget(self) -> None:
        """Drop the running job, whose result is no longer wanted."""
        self._running = None

    def collect(self) -> tuple[Event, ...]:
        """Finish the job if it is done.

        A job that failed is returned as an event and not raised: tracking and recording go on with what was known.
        """
        running = self._running
        if running is None or not running.future.done():
            return ()
        self._running = None
        if error := running.future.exception():
            return (Event("survey_failed", {"error": repr(error)}),)
        running.finish(running.future.result())
        return ()
