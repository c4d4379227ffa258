"""One frame from a rig's camera, as a file."""

import time
from pathlib import Path

import cv2

from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ..health.alerts import Alerts
from .supervisor import CameraSupervisor

SETTLE_S, PATIENCE_S = 0.5, 15.0
"""A camera's first frames are often bad."""


def save_snapshot(rig: Rig, path: Path) -> None:
    """At its full size, so that coordinates read from it are the camera's."""
    if path.suffix.lower() != ".png" or path.exists():
        raise RigtrackError(f"{path} exists, or is no .png. Give a new name that ends in .png.")
    rgb = None
    with Alerts(rig.name) as alerts, CameraSupervisor(rig, alerts) as camera:
        camera.open()
        start_s = time.monotonic()
        for arrival in camera.arrivals():
            rgb = arrival.frame.image.to_rgb() if arrival else rgb
            if time.monotonic() - start_s > (PATIENCE_S if rgb is None else SETTLE_S):
                break
    if rgb is None:
        raise RigtrackError("The camera sent no frame. Start its trigger, or turn that off.")
    with path.open("xb") as file:
        file.write(cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())
