"""A simulated worm under a simulated stage, on a clock of their own, so that minutes pass in seconds."""

import numpy as np

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.acquisition.stages.driver import POLL_S, StageDriver
from rigtrack.acquisition.stages.link import StageLink
from rigtrack.acquisition.stages.simulated_stage import SimulatedStage
from rigtrack.core.config.loading import load_rig
from rigtrack.daemon.devices.stage_follower import StageFollower
from rigtrack.daemon.tracking import Tracking

CAMERA = {"kind": "simulated", "width": 320, "height": 240, "fps": 10, "worm_length_px": 120, "bare": True}


class HeldAlerts(dict):
    def hold(self, kind, text):
        self[kind] = text

    def clear(self, kind):
        self.pop(kind, None)

    def hold_if(self, condition, kind, text):
        self.clear(kind)
        if condition:
            self.hold(kind, text)


class FollowedWorm:
    """`lag_s` is the time from a frame's exposure to its arrival."""

    def __init__(self, camera=None, stage=None, lag_s=0.02, knows_scale=True):
        self.rig = load_rig(
            None,
            camera=CAMERA | (camera or {}),
            tracking={"animal": "worm", "count": 1},
            stage={"kind": "simulated"} | (stage or {}),
        )
        self.now_s = 0.0
        self.alerts = HeldAlerts()
        self.stage = SimulatedStage(self.rig.stage, lambda: self.now_s)
        self.camera = SimulatedCamera(self.rig.camera, animal="worm", paced=False, is_on_stage=True)
        self.camera.view_mm_at = self.stage.view_mm_at
        self.tracking = Tracking(self.rig, self.camera.info, worker=None)
        link = StageLink()
        self.driver = StageDriver(self.stage, link, lambda: self.now_s)
        self.driver.poll()
        mm_per_px = self.camera.info.mm_per_px if knows_scale else None
        self.follower = StageFollower(
            self.rig.stage, link, self.camera.info.format, mm_per_px, self.alerts, lambda: self.now_s
        )
        self._lag_s = lag_s
        self._frames = self.camera.frames()
        self._frames_taken = 0

    def steps(self, seconds):
        """Yield each frame and its observation, which has the stage's origin."""
        fps = self.rig.camera.fps
        for _ in range(round(seconds * fps)):
            while self.now_s < self._frames_taken / fps + self._lag_s:
                self.now_s += POLL_S
                self.driver.poll()
            frame = next(self._frames)
            self._frames_taken += 1
            place = self.follower.place(frame.time_s, round(1e9 * self.now_s))
            observation = self.tracking.step(frame.image, frame.time_s, place.origin_px)
            self.follower.follow(observation.animals)
            self.follower.check()
            yield frame, observation

    def run(self, seconds):
        """The errors of the origins but for a constant, and the worm's distances from the middle, in pixels."""
        errors_px = []
        strays_px = []
        scene = self.camera.scene
        middle_px = np.array([self.rig.camera.width, self.rig.camera.height]) / 2
        for _, observation in self.steps(seconds):
            errors_px.append(observation.origin_px - scene.origin_px)
            strays_px.append(np.linalg.norm(scene.truth_px[0].mean(axis=0) - middle_px))
        return np.array(errors_px), np.array(strays_px)
