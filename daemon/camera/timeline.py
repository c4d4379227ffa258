"""Frame numbers and times that run on through reconnections and jumps of the camera's clock."""

import math

from ...core.frame import CameraInfo, Frame

TOLERANCE_S = 0.1
"""A frame cannot arrive before it is taken, so one that seems this much earlier than ever shows a jump."""
DRIFT = 1e-3
"""By this share the camera's clock and the host's may run apart."""
SETTLING_S = 1.0
"""A driver's first frames may be old ones from its buffers."""


class Timeline:
    """Across a break, the time that has passed is taken from the host's steady clock."""

    def __init__(self, camera: CameraInfo) -> None:
        self._fps = 0.0 if camera.is_triggered else camera.fps or 0.0
        self._last: Frame | None = None
        self._number_offset, self._time_offset_s = 0, 0.0
        self._least_lag_s, self._settled_s, self._is_new = math.inf, math.inf, True

    def reconnect(self) -> None:
        self._is_new = True

    def place(self, frame: Frame) -> tuple[int, float, float | None]:
        """The frame's number and time, and by how much the camera's clock has just jumped, if it has."""
        last, jump_s, host_s = self._last, None, frame.grabbed_ns / 1e9
        lag_s = host_s - frame.time_s
        if self._is_new:
            self._settled_s = host_s + SETTLING_S
        if last:
            step_s, host_step_s = frame.time_s - last.time_s, host_s - last.grabbed_ns / 1e9
            self._least_lag_s += DRIFT * host_step_s
            is_early = lag_s < self._least_lag_s - TOLERANCE_S and host_s > self._settled_s
            if self._is_new or is_early or step_s <= 0:
                jump_s = None if self._is_new else step_s - host_step_s
                self._bridge(last, frame, host_step_s)
                self._least_lag_s, self._settled_s = math.inf, host_s + SETTLING_S * self._is_new
        self._last, self._is_new, self._least_lag_s = frame, False, min(self._least_lag_s, lag_s)
        return frame.number + self._number_offset, frame.time_s + self._time_offset_s, jump_s

    def _bridge(self, last: Frame, frame: Frame, host_step_s: float) -> None:
        step_s = max(host_step_s, 0.5 / self._fps if self._fps else 1e-6)
        counted, expected = frame.number - last.number, max(round(step_s * self._fps), 1)
        is_count_good = not self._is_new and counted <= expected + 1
        self._number_offset += 0 if is_count_good else expected - counted
        self._time_offset_s += last.time_s + step_s - frame.time_s
