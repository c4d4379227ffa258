"""Applying a rig file's settings to a GenICam camera, whatever its vendor calls them and however it was left."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...core.config.cameras import GenicamSettings
from ...core.errors import RigtrackError
from .genicam_features import ROUNDING, Features
from .links import ADDRESS, PACKET_SIZE

_RATE = "AcquisitionFrameRate", "AcquisitionFrameRateAbs"
_EXPOSURE = "ExposureTime", "ExposureTimeAbs"
_GAIN = "Gain", "GainAbs"
"""Each by its standard name, and by that of older GigE cameras."""
_RAW_GAIN = "GainRaw"
_RESULTING_RATE = (
    "BslResultingAcquisitionFrameRate",  # Basler's ace 2 and boost.
    "ResultingFrameRate",  # Basler's USB models, and Hikrobot.
    "ResultingFrameRateAbs",  # Basler's older GigE models.
    "AcquisitionResultingFrameRate",  # FLIR.
)
_RATE_SWITCHES = {
    "AcquisitionFrameRateEnable": (False, True),
    "AcquisitionFrameRateEnabled": (False, True),  # Point Grey.
    "AcquisitionFrameRateMode": ("Off", "On"),  # Daheng.
}
"""The values with which the rate that is set is ignored, and with which it is kept."""
_FRAME_TRIGGERS = "FrameStart", "ExposureStart", "FrameBurstStart", "AcquisitionStart"
"""The triggers that can start a frame. The first that a camera has is used."""
_TRIGGER = "TriggerMode", "TriggerSource", "TriggerActivation"
_ALWAYS_READ = (
    "DeviceFirmwareVersion", "PixelFormat", "BinningHorizontal", "BinningVertical", "Width", "Height", "OffsetX",
    "OffsetY", "ExposureAuto", *_EXPOSURE, "GainAuto", *_GAIN, _RAW_GAIN, "Gamma", *_RATE, *_RESULTING_RATE, *_TRIGGER,
    PACKET_SIZE, ADDRESS,
)  # fmt: skip


class _Side(NamedTuple):
    """What the settings say of the region along one axis."""

    size_name: str
    axis: str
    size: int | None
    offset: int | None

    def fits(self, features: Features) -> bool:
        """Whether the sensor has room for it, as it is binned now and with no offset."""
        room = features.largest(self.size_name)
        return room is None or (self.offset or 0) + (self.size or 0) <= room


def configure(features: Features, settings: GenicamSettings) -> dict[str, Any]:
    """Apply the settings, and return the features as the camera then has them.

    They go in an order in which none is refused because of another that is about to change.
    """
    features.try_to_set("AcquisitionStop", True)  # A program that was killed leaves it running, with its size locked.
    features.try_to_set("TLParamsLocked", 0)
    features.try_to_set("AcquisitionMode", "Continuous")  # A vendor's viewer may have left it at single frames.
    if settings.trigger:  # Some cameras hide their rate while a trigger is on.
        _switch_triggers(features, _armed_triggers(features), "Off")
    features.set("pixel_format", settings.pixel_format, "PixelFormat")
    _set_region(features, settings)
    _set_exposure(features, settings.exposure_us)
    _set_gain(features, settings)
    if settings.trigger and settings.trigger.lower() != "off":
        _set_trigger(features, settings.trigger, settings.trigger_edge)
    for name, value in settings.features.items():
        features.set(f"features.{name}", value, name)
    # The rate comes last, since any of the others may be what allows it.
    armed = _armed_triggers(features)
    if settings.fps and not armed:
        _set_rate(features, settings.fps)
    values = features.read_back(_ALWAYS_READ)
    _check_rate(features, settings.fps)
    return values | _describe_trigger(features, armed)


def rate_of(features: Features) -> float | None:
    """The rate that the camera says it achieves or, if it does not tell that, the rate that it is set to."""
    rate = features.get(*_RESULTING_RATE, *_RATE)
    return float(rate) if rate else None


@contextmanager
def free_running(features: Features) -> Iterator[None]:
    """Switch the triggers off for a while, so that frames come without pulses."""
    armed = _armed_triggers(features)
    try:
        _switch_triggers(features, armed, "Off")
        yield
    finally:
        _switch_triggers(features, armed, "On")


def _set_region(features: Features, settings: GenicamSettings) -> None:
    """Along each side of which the settings say anything, the region is from them alone."""
    sides = (
        _Side(size_name="Width", axis="X", size=settings.width, offset=settings.offset_x),
        _Side(size_name="Height", axis="Y", size=settings.height, offset=settings.offset_y),
    )
    given = [side for side in sides if side.size is not None or side.offset is not None]
    for side in given:
        features.try_to_set(f"Center{side.axis}", False)  # Basler's centring locks the offset.
        features.try_to_set(f"Offset{side.axis}", 0)
    needs_all_pixels = settings.binning is None and not all(side.fits(features) for side in given)
    for name in ("BinningHorizontal", "BinningVertical"):
        if needs_all_pixels:
            features.try_to_set(name, 1)
        features.set("binning", settings.binning, name)
    for side in given:
        size = side.size or features.largest(side.size_name, less=side.offset or 0)
        features.set(side.size_name.lower(), size, side.size_name)
        features.set(f"offset_{side.axis.lower()}", side.offset, f"Offset{side.axis}")


def _set_exposure(features: Features, exposure_us: float | None) -> None:
    """On many cameras the rate limits the exposure. The rate is lowered meanwhile, and restored as far as it can be."""
    if exposure_us is None:
        return
    features.try_to_set("ExposureMode", "Timed")
    features.try_to_set("ExposureAuto", "Off")
    if exposure_us <= (features.largest(*_EXPOSURE) or exposure_us):
        features.set("exposure_us", exposure_us, *_EXPOSURE)
        return
    old_fps = features.get(*_RATE)
    _take_rate_control(features)
    features.try_to_set_near(0, *_RATE)
    try:
        features.set("exposure_us", exposure_us, *_EXPOSURE)
    finally:
        if old_fps:
            features.try_to_set_near(old_fps, *_RATE)


def _set_gain(features: Features, settings: GenicamSettings) -> None:
    has_raw_gain = any(name.lower() == _RAW_GAIN.lower() for name in settings.features)
    if settings.gain_db is None and not has_raw_gain:
        return
    features.try_to_set("GainSelector", "AnalogAll")  # For a camera that has no All.
    features.try_to_set("GainSelector", "All")
    features.try_to_set("GainAuto", "Off")
    if settings.gain_db is not None and features.get(*_GAIN) is None and features.get(_RAW_GAIN) is not None:
        raise RigtrackError(
            "The camera takes its gain in steps of its own, whose size in dB differs from model to model. In place of "
            f"camera.gain_db, set {_RAW_GAIN} under [camera.features]. {features.allowed(_RAW_GAIN)}"
        )
    features.set("gain_db", settings.gain_db, *_GAIN)


def _take_rate_control(features: Features) -> None:
    for name, (_, on) in _RATE_SWITCHES.items():
        features.try_to_set(name, on)
    features.try_to_set("AcquisitionFrameRateAuto", "Off")  # Point Grey, which offers it only once the switch is on.


def _set_rate(features: Features, fps: float) -> None:
    _take_rate_control(features)
    features.set("fps", fps, *_RATE)


def _check_rate(features: Features, asked_fps: float | None) -> None:
    """Refuse a rate that the camera accepts and says it cannot reach.

    An automatic exposure changes that with the light, and must not keep a camera that has failed from coming back.
    """
    fps = features.get(*_RESULTING_RATE)
    is_exposure_fixed = features.get("ExposureAuto") in (None, "Off")
    if asked_fps and fps and fps < (1 - ROUNDING) * asked_fps and is_exposure_fixed:
        raise RigtrackError(
            f"The camera reaches only {fps:.4g} Hz with these settings, not {asked_fps:g}. Lower camera.fps, shorten "
            "camera.exposure_us, take a smaller region or fewer bits, or raise the camera's limit on bandwidth."
        )


def _set_trigger(features: Features, source: str, edge: str) -> None:
    """Make each pulse start one frame. A camera ignores pulses that come faster than a rate that it is set to."""
    features.try_to_set_near(float("inf"), *_RATE)
    for name, (off, _) in _RATE_SWITCHES.items():
        features.try_to_set(name, off)
    offered = features.choices("TriggerSelector")
    selector = next((name for name in _FRAME_TRIGGERS if name in offered), None)
    features.try_to_set("TriggerSelector", selector)
    if selector == "FrameBurstStart":
        features.try_to_set("AcquisitionBurstFrameCount", 1)
    features.set("trigger", source, "TriggerSource")
    features.set("trigger_edge", f"{edge}Edge", "TriggerActivation")
    features.set("trigger", "On", "TriggerMode")


def _armed_triggers(features: Features) -> list[str | None]:
    """The selectors whose trigger is on. None stands for the only trigger of a camera that has no selector."""
    armed = []
    with features.keeping("TriggerSelector"):
        for selector in features.choices("TriggerSelector") or [None]:
            features.try_to_set("TriggerSelector", selector)
            if features.get("TriggerMode") == "On":
                armed.append(selector)
    return armed


def _switch_triggers(features: Features, selectors: list[str | None], mode: str) -> None:
    with features.keeping("TriggerSelector"):
        for selector in selectors:
            features.try_to_set("TriggerSelector", selector)
            features.try_to_set("TriggerMode", mode)


def _describe_trigger(features: Features, armed: list[str | None]) -> dict[str, Any]:
    """The features of the trigger that the camera waits for, if there is one."""
    if not armed:
        return {}
    with features.keeping("TriggerSelector"):
        features.try_to_set("TriggerSelector", next((name for name in _FRAME_TRIGGERS if name in armed), armed[0]))
        return features.values_of(("TriggerSelector", *_TRIGGER))
