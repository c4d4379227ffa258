"""A camera from outside rigtrack: a dark disc that circles on a bright background.

Call `add_toy_camera()` at the top of a main script, and a rig file may then say `kind = "toy"`.
"""

import itertools
import math
import time
from typing import ClassVar

import cv2
import numpy as np

from rigtrack.acquisition.camera import CAMERAS
from rigtrack.acquisition.pacing import Pacer
from rigtrack.acquisition.protocols import Device
from rigtrack.core.config.cameras import CAMERA_SETTINGS, CameraSettings
from rigtrack.core.frame import CameraInfo, Frame
from rigtrack.core.image import Image, ImageFormat

DISC_RADIUS_PX = 8
ORBIT_RADIUS_PX = 60
ORBIT_PERIOD_S = 4


class ToySettings(CameraSettings):
    template = "# grey_level = 200\n"
    brightness_settings: ClassVar = {"grey_level": "Grey level"}

    kind: str = "toy"
    device: str = "disc"
    width: int = 320
    height: int = 240
    fps: float = 50
    grey_level: int = 200


class ToyCamera:
    def __init__(self, settings):
        self._settings = settings
        image_format = ImageFormat(settings.width, settings.height, 8, False)
        self.info = CameraInfo("toy camera", image_format, settings.fps, "camera")

    @classmethod
    def open(cls, rig):
        return cls(rig.camera)

    @staticmethod
    def list_devices(producer):
        return [Device("disc", "A circling disc")]

    def frames(self):
        settings = self._settings
        pacer = Pacer()
        for number in itertools.count():
            time_s = number / settings.fps
            if pacer.is_overdue(time_s):
                continue
            picture = np.full((settings.height, settings.width), settings.grey_level, np.uint8)
            cv2.circle(picture, disc_centre_px(settings, time_s), DISC_RADIUS_PX, 40, cv2.FILLED)
            pacer.wait_for(time_s)
            yield Frame(number, time_s, time.perf_counter_ns(), Image.of_grey(picture))

    def close(self):
        pass


def disc_centre_px(settings, time_s):
    angle = 2 * math.pi * time_s / ORBIT_PERIOD_S
    x = settings.width / 2 + ORBIT_RADIUS_PX * math.cos(angle)
    y = settings.height / 2 + ORBIT_RADIUS_PX * math.sin(angle)
    return round(x), round(y)


def add_toy_camera():
    CAMERA_SETTINGS.add("toy", ToySettings)
    CAMERAS.add("toy", ToyCamera)
