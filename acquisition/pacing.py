"""A clock that makes a file or a simulation deliver frames as hardware does."""

import time

BUFFER_S = 0.25
"""How far a reader may fall behind before frames are lost, as with a driver's buffers."""


class Pacer:
    """Tells when frames are due. The first time that it is asked about is taken to be now."""

    def __init__(self) -> None:
        self._origin_ns: int | None = None

    def is_overdue(self, time_s: float) -> bool:
        """Whether a real camera would have had to drop the frame of this time."""
        return time.perf_counter_ns() - self._due_ns(time_s) > BUFFER_S * 1e9

    def wait_for(self, time_s: float) -> None:
        """Sleep until the frame of this time is due."""
        early_ns = self._due_ns(time_s) - time.perf_counter_ns()
        if early_ns > 0:
            time.sleep(early_ns / 1e9)

    def due_s(self, time_s: float) -> float:
        """When the frame of this time is due, on `time.perf_counter`."""
        return self._due_ns(time_s) / 1e9

    def _due_ns(self, time_s: float) -> int:
        if self._origin_ns is None:
            self._origin_ns = time.perf_counter_ns() - round(time_s * 1e9)
        return self._origin_ns + round(time_s * 1e9)
