"""Animals entering and leaving named zones."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..core.config.arena import Zone
from ..core.tracks import Event, Flag, Observation

MARGIN_LENGTHS, LEAST_MARGIN_PX = 0.1, 1.0
"""An animal has left once it is this far outside, so that jitter on the border does not raise a stream of events."""
GONE_S = 1.0


class ZoneWatch:
    """Zones lie on the floor, and so move with it through the picture, as arenas do."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self.outlines_px = {zone.name: zone.outline_px().astype(np.float32) for zone in zones}
        self._inside: dict[tuple[str, int], float] = {}
        """When each track that is in a zone was last seen."""
        self._origin_px = 0.0, 0.0

    def restart(self) -> None:
        """Animals that are in a zone enter it anew, so that a recording has the start of each of its visits."""
        self._inside.clear()

    def step(self, observation: Observation, time_s: float) -> tuple[Event, ...]:
        self._follow_floor(observation)
        events = []
        for track, x, y, length_px, flags in observation.animals[
            ["track", "x_px", "y_px", "length_px", "flags"]
        ].tolist():
            for name, outline in self.outlines_px.items():
                depth_px, was_inside = cv2.pointPolygonTest(outline, (x, y), True), (name, track) in self._inside
                if was_inside and depth_px < -max(MARGIN_LENGTHS * length_px, LEAST_MARGIN_PX):
                    del self._inside[name, track]
                    events.append(Event("zone_left", {"zone": name, "track": track, "was_lost": False}))
                elif was_inside or (depth_px >= 0 and not flags & Flag.UNCONFIRMED):  # Debris must trigger nothing.
                    self._inside[name, track] = time_s
                    events += [] if was_inside else [Event("zone_entered", {"zone": name, "track": track})]
        for name, track in [key for key, seen_s in self._inside.items() if time_s - seen_s > GONE_S]:
            del self._inside[name, track]
            events.append(Event("zone_left", {"zone": name, "track": track, "was_lost": True}))
        return tuple(events)

    def _follow_floor(self, observation: Observation) -> None:
        """The worm tracker gives the picture's place on the plate in each frame, and the others an event for a move."""
        for event in observation.events:
            if event.kind == "scene_moved":
                self._move(np.array(event.details["transform"]))
        x_px, y_px = observation.origin_px
        if not math.isnan(x_px) and (x_px, y_px) != self._origin_px:
            self._move(np.array([(1, 0, self._origin_px[0] - x_px), (0, 1, self._origin_px[1] - y_px)]))
            self._origin_px = x_px, y_px

    def _move(self, transform: np.ndarray) -> None:
        self.outlines_px = {name: cv2.transform(own[None], transform)[0] for name, own in self.outlines_px.items()}
