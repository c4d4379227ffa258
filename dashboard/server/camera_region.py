"""What a change of the camera's region means for the arenas, the zones and the scale, which are all in its pixels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.config.arena import Region
from ...core.config.cameras import GenicamSettings
from ...core.config.rig import Rig
from ...core.config.rig_files import settings_by_name
from ...core.net.commands import CameraState

Point = tuple[float, float]
"""A place in the camera's picture, as x and y in pixels."""

REGION = "camera.width", "camera.height", "camera.offset_x", "camera.offset_y"
RULED_BY_PIXELS = "arenas", "zones", "calibration.mm_per_px"
_FEATURES = {
    "Width": "camera.width",
    "Height": "camera.height",
    "OffsetX": "camera.offset_x",
    "OffsetY": "camera.offset_y",
    "AcquisitionFrameRate": "camera.fps",
    "AcquisitionFrameRateAbs": "camera.fps",
}
REGION_STEP_PX = 16
"""Cameras take a region only in steps. Most of their steps divide this one."""


def offset_of(camera: CameraState) -> tuple[int, int] | None:
    """Where the camera's picture begins on its sensor; None if the camera cannot move its region."""
    if "OffsetX" in camera.features and "OffsetY" in camera.features:
        return camera.features["OffsetX"], camera.features["OffsetY"]
    return None


def held_by(camera: CameraState) -> dict[str, Any]:
    """The region, rate and trigger that a GenICam camera is set to, as far as it has them, by their dotted names.

    Such a camera keeps a value after the rig file has stopped naming it, so going back means naming the old one.
    """
    if camera.kind != "genicam":
        return {}
    features = camera.features
    held = {name: features[feature] for feature, name in _FEATURES.items() if feature in features}
    if "TriggerMode" in features:
        held["camera.trigger"] = features.get("TriggerSource") if camera.is_triggered else "off"
    return held


def region_between(corners: Sequence[Point], camera: CameraState) -> dict[str, int]:
    """The settings for the smallest region that holds two clicked corners, within the picture that the camera gives."""
    settings = {}
    left, top = offset_of(camera) or (0, 0)
    axes = ("width", "offset_x", camera.width, left), ("height", "offset_y", camera.height, top)
    for axis, (size_name, offset_name, size, offset) in enumerate(axes):
        low, high = sorted(corner[axis] for corner in corners)
        start = max(math.floor(low / REGION_STEP_PX) * REGION_STEP_PX, 0)
        end = min(math.ceil(high / REGION_STEP_PX) * REGION_STEP_PX, size)
        settings[f"camera.{size_name}"] = end - start
        settings[f"camera.{offset_name}"] = offset + start
    return settings


def following_region(rig: Rig, changes: Mapping[str, Any], camera: CameraState | None) -> dict[str, Any]:
    """The further changes that keep the arenas, the zones and the scale true. `camera` is None if no daemon runs.

    A GenICam camera crops, so the scale holds and the outlines move. Any other camera may scale its picture by a factor
    that is not known, so all three are removed. So are outlines whose old offset is not known.
    """
    saved = settings_by_name(rig)
    if not isinstance(rig.camera, GenicamSettings):
        present = {"camera.width": camera.width, "camera.height": camera.height} if camera else saved
        is_resized = any(changes[name] != present.get(name) for name in REGION if name in changes)
        return {name: None for name in RULED_BY_PIXELS if is_resized and saved[name]}
    outlines = [name for name in ("arenas", "zones") if saved[name]]
    in_use = saved | held_by(camera) if camera else saved
    shift_px = []
    for name in ("camera.offset_x", "camera.offset_y"):
        before = in_use[name]
        after = changes.get(name)
        if after is not None and before is None:
            return dict.fromkeys(outlines)
        shift_px.append(0 if after is None else before - after)
    if not any(shift_px):
        return {}
    return {name: [_moved(region, *shift_px) for region in saved[name]] for name in outlines}


def _moved(region: Region, right_px: int, down_px: int) -> dict[str, Any]:
    def moved(x: float, y: float, *sizes: float) -> list[float]:
        return [round(x + right_px, 3), round(y + down_px, 3), *sizes]

    written = region.model_dump(mode="json", exclude_defaults=True)
    for shape in ("rectangle_px", "circle_px"):
        if shape in written:
            written[shape] = moved(*written[shape])
    if region.polygon_px:
        written["polygon_px"] = [moved(*corner) for corner in region.polygon_px]
    return written
