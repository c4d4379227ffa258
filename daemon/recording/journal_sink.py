"""Putting tracked frames into a recording, whatever their source."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.frame import Frame
from ...core.recording.manifest import Manifest
from ...core.recording.writer import RecordingWriter
from ...core.tracks import Event, Observation
from ..tracking import Tracking

PICTURE_AFTER_S = 1.0
"""The arena's picture is taken again after this long, since first frames are often bad."""


class Session:
    def __init__(self, tracking: Tracking, folder: Path, metadata: Mapping[str, Any]) -> None:
        manifest = Manifest.begin(folder.resolve().name, tracking.rig, tracking.camera, tracking.tracker.skeleton)
        manifest.metadata = dict(metadata)
        self.writer, self._tracking, self._picture_due_s = RecordingWriter(folder, manifest), tracking, 0.0

    def add(
        self, number: int, time_s: float, frame: Frame, observation: Observation | None, latency_ms: float = math.nan
    ) -> None:
        if not self.writer.frames_seen:
            tracker = self._tracking.tracker
            self.writer.manifest.rig = self._tracking.rig.model_dump(mode="json")
            outlines_px = [outline.round(2).tolist() for outline in tracker.outlines_px]
            zones = self._tracking.zones.outlines_px if self._tracking.zones else {}
            zones_px = {name: outline.round(2).tolist() for name, outline in zones.items()}
            start = {"outlines_px": outlines_px, "zones_px": zones_px, "appearance": tracker.appearance}
            self.writer.note(0, 0.0, Event("start", start))
        self.writer.add(number, time_s, frame, observation, latency_ms)
        if time_s >= self._picture_due_s:
            self.writer.keep_picture(frame.image)
            self._picture_due_s = math.inf if self._picture_due_s else time_s + PICTURE_AFTER_S
