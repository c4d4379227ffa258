"""Setting a GenICam camera up, and reading back what it made of that."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from genicam import genapi

from ...core.config.cameras import GenicamSettings
from ...core.errors import RigtrackError

ROUNDING = 0.02
"""A camera may round a rate or a time by this share. If it is further off, it has not done what was asked."""
_RATE, _EXPOSURE, _GAIN = (
    ("AcquisitionFrameRate", "AcquisitionFrameRateAbs"),
    ("ExposureTime", "ExposureTimeAbs"),
    ("Gain", "GainAbs"),
)
"""Each by its standard name, and by that of older GigE cameras."""
_ALWAYS_READ = (
    "DeviceFirmwareVersion", "PixelFormat", "BinningHorizontal", "BinningVertical", "Width", "Height", "OffsetX",
    "OffsetY", "ExposureAuto", *_EXPOSURE, "GainAuto", *_GAIN, "Gamma", *_RATE, "ResultingFrameRate", "TriggerMode",
    "TriggerSource", "TriggerActivation",
)  # fmt: skip


class Features:
    """A camera's features by name, in any letter case."""

    def __init__(self, node_map: Any) -> None:
        self._node_map = node_map  # Its nodes live only as long as it does.
        self._nodes = {one.node.name.lower(): one for one in node_map.nodes}
        self._wanted: dict[str, tuple[str, Any]] = {}

    def get(self, *names: str) -> Any:
        """The value of the first of these that the camera has, or None."""
        feature = self._find(names)
        return feature.value if feature is not None and genapi.is_readable(feature) else None

    def ping(self) -> None:
        """Read from the device itself, which raises if it is gone."""
        if (feature := self._find(("Width",))) is not None:
            feature.get_value(ignore_cache=True)

    def offer(self, name: str, value: Any) -> None:
        """Set a switch that only some cameras have."""
        with suppress(genapi.GenericException):
            if (feature := self._find((name,))) is not None:
                feature.value = value

    def set(self, key: str, value: Any, *names: str) -> None:
        """Set the first of `names` that the camera has, unless `value` is None. `key` is its name in the rig file."""
        if value is None:
            return
        feature: Any = self._find(names)
        try:
            if isinstance(feature, genapi.ICommand):
                return feature.execute() if value is True else None
            if isinstance(feature, genapi.IEnumeration):
                value = next((one for one in feature.symbolics if one.lower() == str(value).lower()), str(value))
            # A camera may lock a feature that has only one value.
            if not genapi.is_readable(feature.node) or feature.value != value:
                feature.value = value
            self._wanted[feature.node.name] = key, value
        except (genapi.GenericException, AttributeError, TypeError, ValueError, OverflowError):
            shown = f"{value:g}" if isinstance(value, float) else value
            raise RigtrackError(
                f"The camera refuses {key} = {shown}. {_allowed(feature)} Change camera.{key}."
            ) from None

    def read_back(self) -> dict[str, Any]:
        """The usual features and those that were set. One setting can silently undo another, which is an error."""
        values = {name: value for name in (*_ALWAYS_READ, *self._wanted) if (value := self.get(name)) is not None}
        for name, (key, wanted) in self._wanted.items():
            value = values.get(name, wanted)
            if not (
                math.isclose(value, wanted, rel_tol=ROUNDING, abs_tol=0.1)
                if isinstance(value, float)
                else value == wanted
            ):
                raise RigtrackError(
                    f"The camera changed {key} from {wanted} to {value}, since its other settings do not allow it. "
                    f"Change camera.{key}, or the exposure, region or rate that limits it."
                )
        return values

    def _find(self, names: tuple[str, ...]) -> Any:
        known = (self._nodes.get(name.lower()) for name in names)
        return next((one for one in known if one is not None and genapi.is_available(one)), None)


def configure(features: Features, settings: GenicamSettings) -> None:
    """In an order in which no setting is refused for one that is about to change."""
    features.offer("AcquisitionMode", "Continuous")  # A vendor's viewer may have left it at single frames.
    features.set("pixel_format", settings.pixel_format, "PixelFormat")
    for name in ("BinningHorizontal", "BinningVertical"):
        features.set("binning", settings.binning, name)
    for key, offset_key, name, offset_name in (
        ("width", "offset_x", "Width", "OffsetX"),
        ("height", "offset_y", "Height", "OffsetY"),
    ):
        if getattr(settings, offset_key) is not None:
            features.offer(offset_name, 0)
        features.set(key, getattr(settings, key), name)
        features.set(offset_key, getattr(settings, offset_key), offset_name)
    for key, switch, names in (("exposure_us", "ExposureAuto", _EXPOSURE), ("gain_db", "GainAuto", _GAIN)):
        if getattr(settings, key) is not None:
            features.offer(switch, "Off")
            features.set(key, getattr(settings, key), *names)
    if settings.fps:
        features.offer("AcquisitionFrameRateEnable", True)
        features.set("fps", settings.fps, *_RATE)
    if settings.trigger:
        features.offer("TriggerSelector", "FrameStart")
        features.offer("TriggerMode", "Off")
        if settings.trigger.lower() != "off":
            features.set("trigger", settings.trigger, "TriggerSource")
            features.set("trigger_edge", f"{settings.trigger_edge}Edge", "TriggerActivation")
            features.set("trigger", "On", "TriggerMode")
    for name, value in settings.features.items():
        features.set(f"features.{name}", value, name)


def rate_of(features: Features) -> float | None:
    rate = features.get("ResultingFrameRate", *_RATE)
    return float(rate) if rate else None


@contextmanager
def free_running(features: Features) -> Iterator[None]:
    mode = features.get("TriggerMode")
    features.offer("TriggerMode", "Off")
    yield
    if mode:
        features.offer("TriggerMode", mode)


def _allowed(feature: Any) -> str:
    if feature is None:
        return "It has no such setting."
    if not genapi.is_writable(feature):
        return "That is locked by its other settings, or for good."
    if isinstance(feature, genapi.IEnumeration):
        return f"It takes {', '.join(feature.symbolics)}."
    if isinstance(feature, genapi.IInteger):
        steps = f" in steps of {feature.inc}" if feature.inc > 1 else ""
        return f"It takes whole numbers from {feature.min} to {feature.max}{steps}."
    if isinstance(feature, genapi.IFloat):
        return f"It takes {feature.min:g} to {feature.max:g}."
    return "It takes true or false." if isinstance(feature, genapi.IBoolean) else "That is not of its type."
