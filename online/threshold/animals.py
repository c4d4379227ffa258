"""The entries in `trackers.TRACKING` of the animals that the threshold tracker follows."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor

from ...behaviour.running import RunningEstimates
from ...core.config.arena import Arena
from ...core.config.rig import Rig, TrackingSettings
from ...core.config.run_tumble import RunTumbleSettings
from ...core.image import ImageFormat
from ..protocols import AnimalTracking
from .rehearsal import rehearse
from .tracker import ThresholdTracker


def open_threshold_tracker(
    image_format: ImageFormat, settings: TrackingSettings, arenas: Sequence[Arena], worker: Executor | None
) -> ThresholdTracker:
    """A threshold tracker, with its kernels loaded."""
    rehearse(image_format)
    return ThresholdTracker(image_format, settings, arenas, worker)


def _open_run_tumble_estimator(rig: Rig, fps: float | None) -> RunningEstimates | None:
    """Runs are told from waits by a speed in mm/s, so a rig without a scale gets no estimates."""
    mm_per_px = rig.calibration.mm_per_px
    if not mm_per_px:
        return None
    frame_interval_s = 1 / (fps or math.inf)
    return RunningEstimates(rig.settings_of(RunTumbleSettings), mm_per_px, frame_interval_s)


ANT = AnimalTracking(open_tracker=open_threshold_tracker, open_estimator=_open_run_tumble_estimator)
BLOB = AnimalTracking(open_tracker=open_threshold_tracker)
