"""Setting a GenICam camera up, and reading back what it made of that."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from genicam import genapi

from ...core.config.cameras import GenicamSettings
from ...core.errors import RigtrackError

ROUNDING = 0.02
"""A camera may round a rate or a time by this share. If it is further off, it has not done what was asked."""
ROUNDING_NEAR_ZERO = 0.1
"""The same as a difference, for values such as a gain of 0 dB."""
_RATE = "AcquisitionFrameRate", "AcquisitionFrameRateAbs"
_EXPOSURE = "ExposureTime", "ExposureTimeAbs"
_GAIN = "Gain", "GainAbs"
"""Each by its standard name, and by that of older GigE cameras."""
_ALWAYS_READ = (
    "DeviceFirmwareVersion", "PixelFormat", "BinningHorizontal", "BinningVertical", "Width", "Height", "OffsetX",
    "OffsetY", "ExposureAuto", *_EXPOSURE, "GainAuto", *_GAIN, "Gamma", *_RATE, "ResultingFrameRate", "TriggerMode",
    "TriggerSource", "TriggerActivation",
)  # fmt: skip


class _Request(NamedTuple):
    key: str
    """The setting's name in the rig file."""
    value: Any


class Features:
    """A camera's features by name, in any letter case."""

    def __init__(self, node_map: Any) -> None:
        self._node_map = node_map  # Its nodes live only as long as it does.
        self._nodes = {one.node.name.lower(): one for one in node_map.nodes}
        self._requests: dict[str, _Request] = {}

    def get(self, *names: str) -> Any:
        """The value of the first of these that the camera has, or None."""
        feature = self._find(names)
        if feature is None or not genapi.is_readable(feature):
            return None
        return feature.value

    def ping(self) -> None:
        """Read from the device itself, which raises if it is gone."""
        if (feature := self._find(("Width",))) is not None:
            feature.get_value(ignore_cache=True)

    def try_to_set(self, name: str, value: Any) -> None:
        """Set a switch that only some cameras have, and ignore a refusal."""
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
                if value is True:
                    feature.execute()
                return
            if isinstance(feature, genapi.IEnumeration):
                value = _spelt_as_listed(str(value), feature.symbolics)
            # A camera may lock a feature that has only one value.
            if not genapi.is_readable(feature.node) or feature.value != value:
                feature.value = value
            self._requests[feature.node.name] = _Request(key, value)
        except (genapi.GenericException, AttributeError, TypeError, ValueError, OverflowError):
            shown = f"{value:g}" if isinstance(value, float) else value
            raise RigtrackError(
                f"The camera refuses {key} = {shown}. {_allowed(feature)} Change camera.{key}."
            ) from None

    def read_back(self) -> dict[str, Any]:
        """Return the usual features and those that were set. Raise if one setting has silently undone another."""
        read = {name: self.get(name) for name in (*_ALWAYS_READ, *self._requests)}
        values = {name: value for name, value in read.items() if value is not None}
        for name, (key, wanted) in self._requests.items():
            value = values.get(name, wanted)
            if not _is_as_wanted(value, wanted):
                raise RigtrackError(
                    f"The camera changed {key} from {wanted} to {value}, since its other settings do not allow it. "
                    f"Change camera.{key}, or the exposure, region or rate that limits it."
                )
        return values

    def _find(self, names: tuple[str, ...]) -> Any:
        for name in names:
            feature = self._nodes.get(name.lower())
            if feature is not None and genapi.is_available(feature):
                return feature
        return None


def configure(features: Features, settings: GenicamSettings) -> None:
    """Apply the settings, in an order in which none is refused because of another that is about to change."""
    features.try_to_set("AcquisitionMode", "Continuous")  # A vendor's viewer may have left it at single frames.
    features.set("pixel_format", settings.pixel_format, "PixelFormat")
    _set_region(features, settings)
    if settings.exposure_us is not None:
        features.try_to_set("ExposureAuto", "Off")
        features.set("exposure_us", settings.exposure_us, *_EXPOSURE)
    if settings.gain_db is not None:
        features.try_to_set("GainAuto", "Off")
        features.set("gain_db", settings.gain_db, *_GAIN)
    if settings.fps:
        features.try_to_set("AcquisitionFrameRateEnable", True)
        features.set("fps", settings.fps, *_RATE)
    if settings.trigger:
        _set_trigger(features, settings.trigger, settings.trigger_edge)
    for name, value in settings.features.items():
        features.set(f"features.{name}", value, name)


def rate_of(features: Features) -> float | None:
    """The rate that the camera achieves or, if it does not tell that, the rate that it is set to."""
    rate = features.get("ResultingFrameRate", *_RATE)
    return float(rate) if rate else None


@contextmanager
def free_running(features: Features) -> Iterator[None]:
    """Switch the trigger off for a while, so that frames come without pulses."""
    mode = features.get("TriggerMode")
    features.try_to_set("TriggerMode", "Off")
    yield
    if mode:
        features.try_to_set("TriggerMode", mode)


def _set_region(features: Features, settings: GenicamSettings) -> None:
    """An old offset is cleared first, since it might leave no room for the new size."""
    features.set("binning", settings.binning, "BinningHorizontal")
    features.set("binning", settings.binning, "BinningVertical")
    if settings.offset_x is not None:
        features.try_to_set("OffsetX", 0)
    features.set("width", settings.width, "Width")
    features.set("offset_x", settings.offset_x, "OffsetX")
    if settings.offset_y is not None:
        features.try_to_set("OffsetY", 0)
    features.set("height", settings.height, "Height")
    features.set("offset_y", settings.offset_y, "OffsetY")


def _set_trigger(features: Features, source: str, edge: str) -> None:
    features.try_to_set("TriggerSelector", "FrameStart")
    features.try_to_set("TriggerMode", "Off")
    if source.lower() != "off":
        features.set("trigger", source, "TriggerSource")
        features.set("trigger_edge", f"{edge}Edge", "TriggerActivation")
        features.set("trigger", "On", "TriggerMode")


def _spelt_as_listed(choice: str, choices: Iterable[str]) -> str:
    """A choice in the camera's own letter case, or as it was given if the camera does not have it."""
    return next((listed for listed in choices if listed.lower() == choice.lower()), choice)


def _is_as_wanted(value: Any, wanted: Any) -> bool:
    if isinstance(value, float):
        return math.isclose(value, wanted, rel_tol=ROUNDING, abs_tol=ROUNDING_NEAR_ZERO)
    return value == wanted


def _allowed(feature: Any) -> str:
    """A sentence that says which values a feature takes."""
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
