"""Animals entering and leaving named zones."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..core.config.arena import Zone
from ..core.tracks import Event, Flag, Observation

MARGIN_LENGTHS = 0.1
LEAST_MARGIN_PX = 1.0
"""An animal has left once it is this far outside, so that jitter on the border does not raise a stream of events."""
GONE_S = 1.0
"""An animal that is unseen for longer has left its zones."""

_FIELDS = ["track", "x_px", "y_px", "length_px", "flags"]


class ZoneMonitor:
    """Raises an event when an animal enters or leaves a zone. Zones move with the scene, as arenas do."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self.outlines_px = {zone.name: zone.outline_px().astype(np.float32) for zone in zones}
        self._last_seen_s: dict[tuple[str, int], float] = {}
        """By zone and track, when each animal that is in a zone was last seen."""
        self._origin_px = (0.0, 0.0)

    def restart(self) -> None:
        """Make animals that are in a zone enter it anew, so that a recording has the start of each of its visits."""
        self._last_seen_s.clear()

    def step(self, observation: Observation, time_s: float) -> tuple[Event, ...]:
        """Take a frame's animals, and return the events of those that have entered or left a zone."""
        self._follow_scene(observation)
        events = []
        for track, x_px, y_px, length_px, flags in observation.animals[_FIELDS].tolist():
            for zone, outline_px in self.outlines_px.items():
                depth_px = cv2.pointPolygonTest(outline_px, (x_px, y_px), True)
                if (zone, track) in self._last_seen_s:
                    if depth_px < -max(MARGIN_LENGTHS * length_px, LEAST_MARGIN_PX):
                        events.append(self._leave(zone, track, was_lost=False))
                    else:
                        self._last_seen_s[zone, track] = time_s
                elif depth_px >= 0 and not flags & Flag.UNCONFIRMED:  # Debris must trigger nothing.
                    self._last_seen_s[zone, track] = time_s
                    events.append(Event("zone_entered", {"zone": zone, "track": track}))
        lost_visits = [visit for visit, seen_s in self._last_seen_s.items() if time_s - seen_s > GONE_S]
        for zone, track in lost_visits:
            events.append(self._leave(zone, track, was_lost=True))
        return tuple(events)

    def _leave(self, zone: str, track: int, was_lost: bool) -> Event:
        """End a visit, and return its event."""
        del self._last_seen_s[zone, track]
        return Event("zone_left", {"zone": zone, "track": track, "was_lost": was_lost})

    def _follow_scene(self, observation: Observation) -> None:
        """Move the zones with the scene. A tracker reports a move as an event, or as a new origin of the picture."""
        for event in observation.events:
            if event.kind == "scene_moved":
                self._move_zones(np.array(event.details["transform"]))
        x_px, y_px = observation.origin_px
        if not math.isnan(x_px) and (x_px, y_px) != self._origin_px:
            old_x_px, old_y_px = self._origin_px
            self._move_zones(np.array([(1, 0, old_x_px - x_px), (0, 1, old_y_px - y_px)]))
            self._origin_px = (x_px, y_px)

    def _move_zones(self, transform: np.ndarray) -> None:
        self.outlines_px = {
            zone: cv2.transform(outline_px[None], transform)[0] for zone, outline_px in self.outlines_px.items()
        }
