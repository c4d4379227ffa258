"""A tracker's first seconds, in which it searches for the animals and no recording begins."""

import math

from ..alerts import Alerts
from ..tracking import Tracking

MIN_PREVIEW_S = 1.0
"""No recording begins before subscribers have had this long to join."""
MAX_PREVIEW_S = 10.0
"""After this long a recording begins even if the tracker has not settled, or a sink is not ready."""


class WarmUp:
    """Follows one tracker from its first frame. A tracker that is started afresh needs a new one."""

    def __init__(self, tracking: Tracking) -> None:
        self._tracker = tracking.tracker
        self._has_settled = False
        self._is_triggered = tracking.camera.is_triggered
        self._previewed_since_s = math.inf
        self._first_tracked_s = math.inf
        self._last_tracked_s = -math.inf

    def note_frame(self, grabbed_ns: int, time_s: float, is_tracked: bool) -> None:
        """Note each frame, with its time on the camera's timeline."""
        self._previewed_since_s = min(self._previewed_since_s, grabbed_ns / 1e9)
        if is_tracked:
            self._first_tracked_s = min(self._first_tracked_s, time_s)
            self._last_tracked_s = time_s

    def is_over(self, grabbed_ns: int, are_sinks_ready: bool) -> bool:
        """Whether a recording may begin with the frame that was grabbed then."""
        if self._is_triggered:  # Other instruments count the pulses, so none may be spent on a preview.
            return True
        is_ready = are_sinks_ready and self._tracker.is_settled
        previewed_s = grabbed_ns / 1e9 - self._previewed_since_s
        return previewed_s >= (MIN_PREVIEW_S if is_ready else MAX_PREVIEW_S)

    def check(self, alerts: Alerts) -> None:
        """Raise an alert if the tracker's first search for the animals outlasts the longest preview."""
        if self._tracker.is_settled:
            self._has_settled = True
        tracked_s = self._last_tracked_s - self._first_tracked_s
        text = "The tracker is still searching for the animals, so some have no positions. Close other programs."
        alerts.hold_if(not self._has_settled and tracked_s >= MAX_PREVIEW_S, "tracker_not_ready", text)
