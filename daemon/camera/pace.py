"""Comparing a running camera's clock and rate with the host's clock, for faults that its first frames did not show."""

import math

from ...acquisition.cameras.timing import CLOCK_ALERT, RATE_ALERT, TOLERANCE, describe_wrong_rate
from ...core.frame import Frame
from ..alerts import Alerts

WINDOW_S = 5.0
"""A window is longer than any backlog, so at least one of its frames has come without delay."""
MOST_DRIFT = 0.005
"""Crystals run apart by a fiftieth of this share."""
LEAST_WINDOWS = 3
"""A clock that runs apart in fewer windows in a row has only jumped."""
LEAST_ERROR_S = 1.0
"""A reader that is a little too slow falls behind in the same way, but by no more than the driver's buffers hold."""


class PaceWatch:
    """Watches one connection to a camera. `expected_fps` is None if it has no steady rate."""

    def __init__(self, alerts: Alerts, expected_fps: float | None) -> None:
        self.is_clock_wrong = False
        self._alerts = alerts
        self._expected_fps = expected_fps
        self._first: Frame | None = None
        """The present window's first frame."""
        self._least_lag_s = math.inf
        self._previous_lag_s = math.nan
        """The least by which the host's clock was ahead of the camera's, in this window and in the one before."""
        self._drifts_s: list[float] = []
        """How much that changed from window to window, for as long as it has kept changing one way."""
        self._previous_fps = expected_fps

    def note(self, frame: Frame) -> None:
        if self._first is None:
            self._first = frame
        window_s = (frame.grabbed_ns - self._first.grabbed_ns) / 1e9
        if window_s >= WINDOW_S:
            self._check_clock(window_s)
            self._check_rate((frame.number - self._first.number) / window_s)
            self._first = frame
        self._least_lag_s = min(self._least_lag_s, frame.grabbed_ns / 1e9 - frame.time_s)

    def _check_clock(self, window_s: float) -> None:
        drift_s = self._least_lag_s - self._previous_lag_s
        self._previous_lag_s = self._least_lag_s
        self._least_lag_s = math.inf
        if self.is_clock_wrong or not abs(drift_s) > MOST_DRIFT * window_s:
            self._drifts_s.clear()
            return
        if self._drifts_s and self._drifts_s[-1] * drift_s < 0:
            self._drifts_s.clear()
        self._drifts_s.append(drift_s)
        error_s = sum(self._drifts_s)
        if len(self._drifts_s) >= LEAST_WINDOWS and abs(error_s) > LEAST_ERROR_S:
            self.is_clock_wrong = True
            verb = "lost" if error_s > 0 else "gained"
            self._alerts.hold(
                CLOCK_ALERT,
                f"The camera's clock has {verb} {abs(error_s):.1f} s against the computer's, so times are the "
                "computer's from now on.",
            )

    def _check_rate(self, fps: float) -> None:
        """A stall moves frames from one window into the next, so two windows in a row must say the same."""
        expected = self._expected_fps
        if expected is None or self._previous_fps is None:
            return
        lower, higher = sorted((self._previous_fps / expected - 1, fps / expected - 1))
        self._previous_fps = fps
        if higher < -TOLERANCE or lower > TOLERANCE:
            self._alerts.hold(RATE_ALERT, describe_wrong_rate(fps, expected))
        elif max(-lower, higher) <= TOLERANCE:
            self._alerts.clear(RATE_ALERT)
