"""Frame numbers and times that run on through reconnections and jumps of the camera's clock."""

import math

from ...core.frame import CameraInfo, Frame

TOLERANCE_S = 0.1
"""A frame cannot arrive before it is taken, so one that seems this much earlier than ever shows a jump."""
DRIFT = 1e-3
"""By this share the camera's clock and the host's may run apart."""
SETTLING_S = 1.0
"""A driver's first frames may be old ones from its buffers."""
LEAST_STEP_INTERVALS = 0.5
LEAST_STEP_S = 1e-6
"""Times must rise across a break: by half a frame interval or, for a camera without a rate, by this."""


class Timeline:
    """Places each frame after the one before. Across a break, the time that has passed is the host's."""

    def __init__(self, camera: CameraInfo) -> None:
        self._fps = 0.0
        """Zero if the camera has no steady rate."""
        if camera.fps and not camera.is_triggered:
            self._fps = camera.fps
        self._last: Frame | None = None
        self._number_offset = 0
        self._time_offset_s = 0.0
        self._least_lag_s = math.inf
        """The least by which the host's clock has been ahead of the camera's, since the last break."""
        self._settled_s = math.inf
        self._is_new_connection = True

    def reconnect(self) -> None:
        """Say that the next frame is the first since the camera was opened again."""
        self._is_new_connection = True

    def place(self, frame: Frame) -> tuple[int, float, float | None]:
        """The frame's number and time, and by how much the camera's clock has just jumped, if it has."""
        last = self._last
        jump_s = None
        host_s = frame.grabbed_ns / 1e9
        lag_s = host_s - frame.time_s
        if self._is_new_connection:
            self._settled_s = host_s + SETTLING_S
        if last:
            step_s = frame.time_s - last.time_s
            host_step_s = host_s - last.grabbed_ns / 1e9
            self._least_lag_s += DRIFT * host_step_s
            is_early = lag_s < self._least_lag_s - TOLERANCE_S and host_s > self._settled_s
            if self._is_new_connection:
                self._bridge(last, frame, host_step_s)
            elif is_early or step_s <= 0:
                jump_s = step_s - host_step_s
                self._bridge(last, frame, host_step_s)
                self._settled_s = host_s
        self._last = frame
        self._is_new_connection = False
        self._least_lag_s = min(self._least_lag_s, lag_s)
        return frame.number + self._number_offset, frame.time_s + self._time_offset_s, jump_s

    def _bridge(self, last: Frame, frame: Frame, host_step_s: float) -> None:
        """Change the offsets so that `frame` comes after `last` by the time that passed on the host."""
        least_step_s = LEAST_STEP_INTERVALS / self._fps if self._fps else LEAST_STEP_S
        step_s = max(host_step_s, least_step_s)
        counted = frame.number - last.number
        expected = max(round(step_s * self._fps), 1)
        is_count_good = not self._is_new_connection and counted <= expected + 1
        if not is_count_good:
            self._number_offset += expected - counted
        self._time_offset_s += last.time_s + step_s - frame.time_s
        self._least_lag_s = math.inf
