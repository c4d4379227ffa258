"""What of each frame goes to the encoder: all of it while that keeps up, and else patches around the animals."""

import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from ...core.frame import CameraInfo
from ...core.image import Image
from ...core.tracks import Event, Observation
from ...core.video.patches import cut
from ..health.alerts import Alerts
from .encoder import Encoder, Line
from .patch_boxes import PatchBoxes

BACKGROUND_S, SOONEST_BACKGROUND_S = 10.0, 1.0
MAX_LOAD = 0.7
RETRY_S = 5.0, 600.0
"""After falling behind, whole frames are tried again at an interval that grows from the first to the second."""
SPARE_SLOTS = 3
"""A whole frame is added to the patches only while no more than this many wait."""

Mode = Literal["h264", "lossless", "patches", "none"]


class VideoFeed:
    """For one recording, on the live loop's thread."""

    def __init__(
        self,
        encoder: Encoder,
        folder: Path,
        camera: CameraInfo,
        wanted: Mode,
        alerts: Alerts,
        announce: Callable[[Event], object],
    ) -> None:
        self.mode: Mode = "none"
        self.is_paused = False
        """Set while the disk is needed for the tracks."""
        self._encoder, self._folder, self._alerts, self._announce = encoder, folder, alerts, announce
        self._wanted: Mode = wanted
        self._boxes = PatchBoxes(camera.format)
        self._line: Line | None = None
        self._retry_s, self._retry_interval_s = -math.inf, RETRY_S[0]
        self._background_s, self._is_stale = -math.inf, False

    def add(self, number: int, time_s: float, image: Image, observation: Observation | None, is_unsure: bool) -> None:
        """`is_unsure` says that the tracker may have missed something in this frame."""
        if observation is not None:
            self._boxes.see(observation, time_s)
        line = None if self.is_paused else self._encoder.line
        mode = self._choose(line, time_s)
        if mode != self.mode or line is not self._line:
            if mode != self.mode:
                self._announce(Event("video", {"mode": mode}))
            self.mode, self._line, self._background_s = mode, line, -math.inf
        if line is None:
            return
        if mode == "patches":
            is_kept = self._add_patches(line, number, time_s, image, is_unsure)
        else:
            is_kept = line.give_picture(self._folder, "add_frame", number, time_s, image)
        if not is_kept:
            self._alerts.happened(
                "video_gap", "Frames are missing from the video, since the encoder or the disk cannot keep up."
            )

    def move_to(self, folder: Path) -> None:
        """Go on in new files there."""
        self._encoder.close_video(self._folder)
        self._folder = folder
        self._line = None

    def close(self) -> threading.Event:
        return self._encoder.close_video(self._folder)

    def _choose(self, line: Line | None, time_s: float) -> Mode:
        if line is None or self._wanted == "patches":
            return "patches" if line else "none"
        waiting = line.ring.waiting
        if self.mode == self._wanted:
            if waiting < line.ring.slots // 2:
                return self._wanted
            self._retry_s, self._retry_interval_s = (
                time_s + self._retry_interval_s,
                min(2 * self._retry_interval_s, RETRY_S[1]),
            )
        elif time_s >= self._retry_s and waiting <= 1 and (self._encoder.load or 0) < MAX_LOAD:
            self._alerts.clear("video_patches")
            return self._wanted
        if self._wanted == "lossless":
            self._alerts.hold(
                "video_patches", "This machine cannot keep whole frames losslessly, so it keeps patches of them."
            )
        return "patches"

    def _add_patches(self, line: Line, number: int, time_s: float, image: Image, is_unsure: bool) -> bool:
        self._boxes.move_to(time_s)
        # A background from a stretch with a lost animal shows that animal for good.
        age_s, self._is_stale = time_s - self._background_s, self._is_stale or is_unsure
        is_due = age_s >= (SOONEST_BACKGROUND_S if self._is_stale and not is_unsure else BACKGROUND_S)
        if is_due and line.give_picture(self._folder, "add_background", number, time_s, image):
            self._background_s, self._is_stale = time_s, is_unsure
            self._boxes.note_stored()
            return True
        if math.isinf(age_s):
            return False
        if is_unsure and line.ring.waiting <= min(SPARE_SLOTS, line.ring.slots - 2):
            line.give_picture(self._folder, "add_frame", number, time_s, image)
        boxes = self._boxes.boxes()
        if boxes and not line.give_patches(self._folder, number, time_s, boxes, cut(image, boxes)):
            return False
        self._boxes.note_stored()
        return True
