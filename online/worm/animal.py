"""The worm's entry in `trackers.TRACKING`."""

from collections.abc import Sequence
from concurrent.futures import Executor

from ...behaviour.gait import LiveGait
from ...core.config.arena import Arena
from ...core.config.head_swing import HeadSwingSettings
from ...core.config.rig import Rig, TrackingSettings
from ...core.image import ImageFormat
from ..protocols import AnimalTracking
from .rehearsal import rehearse
from .tracker import WormTracker


def _open_tracker(
    image_format: ImageFormat, settings: TrackingSettings, arenas: Sequence[Arena], worker: Executor | None
) -> WormTracker:
    rehearse(image_format)
    return WormTracker(image_format, settings, arenas, worker)


def _open_gait_estimator(rig: Rig, fps: float | None) -> LiveGait:
    """A worm's speed is in body lengths, so the estimator needs no scale."""
    return LiveGait(rig.settings_of(HeadSwingSettings))


WORM = AnimalTracking(open_tracker=_open_tracker, open_estimator=_open_gait_estimator)
