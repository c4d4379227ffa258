"""Filming simulated worms into a recording, and comparing it with the truth."""

from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.behaviour.crawl import Crawler, CrawlModel
from rigtrack.behaviour.gait import STATE_NAMES
from rigtrack.core.config.loading import load_rig
from rigtrack.core.image import Image
from rigtrack.core.recording.columns import points_of
from rigtrack.core.recording.reader import Recording
from rigtrack.daemon.batch.track_file import track_frames
from rigtrack.daemon.tracking import Tracking
from rigtrack.offline.recordings import open_recording
from rigtrack.offline.worm_trial import WormTrial


def true_trial(seconds, fps, seed=0, **model):
    """A worm one unit long that was never filmed, and its true states."""
    crawler = Crawler(CrawlModel(**model), seed)
    time_s = np.arange(round(seconds * fps)) / fps
    lines, states = zip(*map(crawler.at, time_s), strict=True)
    return WormTrial.of_points(f"worm {seed}", time_s, np.array(lines)), np.array(states)


class Filmed(NamedTuple):
    """A recording of simulated worms, with their true centerlines and states."""

    recording: Recording
    time_s: np.ndarray
    truth_px: np.ndarray
    """As frame, worm, point, and x or y."""
    states: np.ndarray

    def errors_px(self):
        """For each row: its true worm, and the mean distance from it head first and tail first. NaN without a line."""
        tracks = self.recording.tracks
        lines = points_of(tracks)[:, None]
        truth = self.truth_px[tracks["frame"].to_numpy()]
        right, wrong = (np.linalg.norm(lines[:, :, ::way] - truth, axis=3).mean(axis=2) for way in (1, -1))
        rows = np.arange(len(tracks))
        worm = np.nan_to_num(np.minimum(right, wrong)).argmin(axis=1)
        return worm, right[rows, worm], wrong[rows, worm]

    def share_in_wrong_state(self, margin_s=0.7):
        """Of the first worm's frames that are not within the margin of a change of state."""
        true = self.states[:, 0]
        tracks = self.recording.tracks
        found = np.full(len(true), None)
        found[tracks["frame"].to_numpy()] = tracks["state"].to_pylist()
        changes_s = np.append(self.time_s[1:][np.diff(true) != 0], -np.inf)
        is_steady = np.abs(self.time_s[:, None] - changes_s).min(axis=1) > margin_s
        return np.mean((found != np.array(STATE_NAMES)[true])[is_steady])

    def true_trial(self):
        return WormTrial.of_points("truth", self.time_s, self.truth_px[:, 0], unit="px")


def film(folder, seconds, fps, *, count=1, worms=None, model=None, view=None, **camera):
    """`view` takes a frame's picture, its true lines and its time, and returns the picture and lines that are seen."""
    settings = {"kind": "simulated", "width": 640, "height": 480, "fps": fps, "worms": worms} | camera
    rig = load_rig(None, camera=settings, tracking={"animal": "worm", "count": count})
    source = SimulatedCamera(rig.camera, count=count, model=CrawlModel(**model or {}), paced=False)
    truths = []
    states = []
    times_s = []

    def frames():
        for frame in islice(source.frames(), round(seconds * fps)):
            truth = source.truth_px
            if view:
                picture, truth = view(frame.image.planes[0], truth, frame.time_s)
                frame = frame._replace(image=Image.of_grey(picture))
            truths.append(truth)
            states.append(source.scene.true_states)
            times_s.append(frame.time_s)
            yield frame

    shown = frames()
    first = next(shown)
    track_frames(Tracking(rig, replace(source.info, format=first.image.format), None), chain([first], shown), folder)
    return Filmed(open_recording(folder), np.array(times_s), np.array(truths), np.array(states))
