"""The sink that sends each frame's tracks and events to subscribers, and now and then a preview."""

import math
import time

from ...core.tracks import Observation, Skeleton
from ...core.wire import Tracks
from ..network.previews import Previews
from .sink import Sink, SinkContext, TrackedFrame


class StreamSink(Sink):
    """Sends a frame's tracks, and then notes in the frame how long they took from the camera."""

    is_essential = True

    def __init__(self, context: SinkContext) -> None:
        self._publisher = context.publisher
        self._previews = Previews(context.publisher)

    def add(self, tracked: TrackedFrame) -> None:
        observation = tracked.observation
        if observation is None:
            return
        tracks = self._tracks_message(tracked, observation)
        self._publisher.send(tracks)
        for event in observation.events:
            if event.kind != "track_backdated":  # It is about past frames, and for the recording only.
                self._publisher.send_notice(tracked.number, tracked.time_s, event)
        tracked.latency_ms = (time.perf_counter_ns() - tracked.frame.grabbed_ns) / 1e6
        self._previews.offer(tracked.frame.image, tracks, observation.rejected, tracked.tracking)

    def poll(self) -> None:
        self._previews.send_if_made()

    def close(self) -> None:
        self._previews.close()

    def _tracks_message(self, tracked: TrackedFrame, observation: Observation) -> Tracks:
        publisher = self._publisher
        animals = observation.animals
        tracks = Tracks(
            rig=publisher.rig_name,
            seq=publisher.sent[Tracks.topic],
            recording=publisher.recording,
            frame=tracked.number,
            time_s=tracked.time_s,
            grabbed_ns=tracked.frame.grabbed_ns,
            mm_per_px=tracked.tracking.rig.calibration.mm_per_px,
            track=animals["track"].tolist(),
            arena=animals["arena"].tolist(),
            x_px=animals["x_px"].tolist(),
            y_px=animals["y_px"].tolist(),
            area_px=animals["area_px"].tolist(),
            length_px=animals["length_px"].tolist(),
            width_px=animals["width_px"].tolist(),
            heading_rad=animals["heading_rad"].tolist(),
            confidence=animals["confidence"].tolist(),
            flags=animals["flags"].tolist(),
        )
        for name, values in tracked.estimates.items():
            setattr(tracks, name, values)
        if observation.body:
            _add_bodies(tracks, observation)
        if skeleton := tracked.tracking.skeleton:
            _add_names(tracks, skeleton)
        return tracks


def _add_bodies(tracks: Tracks, observation: Observation) -> None:
    """Add the animals' points and widths, and where the picture lies on the plate."""
    for name, values in observation.body.items():
        setattr(tracks, name, values.tolist())
    if not math.isnan(observation.origin_px[0]):
        tracks.origin_px = observation.origin_px


def _add_names(tracks: Tracks, skeleton: Skeleton) -> None:
    """Add what a keypoint model calls the points, and each animal's class."""
    tracks.point_names = skeleton.names
    if classes := skeleton.classes:
        tracks.class_name = [classes[track % len(classes)] for track in tracks.track]
