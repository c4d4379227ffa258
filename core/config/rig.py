"""The rig file: one camera, how its animals are tracked, and where the results are streamed."""

from __future__ import annotations

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, ValidationInfo, model_validator

from ..errors import RigtrackError
from ..net.addresses import Address
from ..wire import DEFAULT_ADDRESS, DEFAULT_CONTROL
from .arena import Arena, Zone, counts_of
from .head_swing import HeadSwingSettings
from .run_tumble import RunTumbleSettings
from .settings import MAX_ANIMALS, AnyCase, Count, Positive, Settings, explain, lower_case

MAX_RIG_FILE_BYTES = 1_000_000


def _beside_rig_file(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path()) / path.expanduser()).absolute()


def _tidied(address: str) -> str:
    return str(Address.parse(address))


RigPath = Annotated[Path, AfterValidator(_beside_rig_file)]
Listening = Annotated[str, AfterValidator(_tidied)]
Side = Annotated[int, Field(ge=16, le=16384)]
Name = Annotated[str, Field(pattern=r"^\w{1,100}$")]
Rate = Annotated[float, Field(gt=0, le=1e7)]


class SimulatedSettings(Settings):
    """Worms if that is the rig's animal, else ants. The rig's arenas and counts say where, and how many."""

    kind: Literal["simulated"] = "simulated"
    width: Annotated[int, Field(ge=160, le=8192)] = 1280
    height: Annotated[int, Field(ge=120, le=8192)] = 720
    fps: Annotated[float, Field(ge=1, le=2000)] = 60
    seed: Annotated[int, Field(ge=0)] = 0
    ants: Annotated[int, Field(ge=0, le=MAX_ANIMALS)] | None = None
    """Ants in each arena, if that differs from the count given to the tracker. With neither there is one."""
    worms: Annotated[int, Field(ge=0, le=MAX_ANIMALS)] | None = None
    """The same for worms."""
    worm_length_px: Annotated[float, Field(ge=20, le=1000)] | None = None
    """A sixth of the picture's shorter side by default."""
    irregularity: Annotated[float, Field(ge=0, le=1)] = 0.2
    """Of the worms' head swings."""
    forward_s: Annotated[float, Field(ge=1, le=3600)] = 16.0
    """How long a worm crawls on average before it rests or reverses, which often ends in a coil."""
    dark_field: bool = False
    """Bright worms on a dark plate."""
    colour: bool = False
    bits: Annotated[int, Field(ge=8, le=16)] = 8
    noise: Annotated[float, Field(ge=0, le=100)] = 2.0
    """Standard deviation of pixel noise, in 8-bit grey levels."""
    exposure: Annotated[float, Field(gt=0, le=10)] = 1.0
    """The picture's brightness, as a share of the usual."""
    flicker: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    """Amplitude of the light's flicker, as a share of its brightness."""


class GenicamSettings(Settings):
    kind: Literal["genicam"] = "genicam"
    producer: RigPath | None = None
    """The vendor's GenTL producer, a .cti file. Otherwise those on GENICAM_GENTL64_PATH are used."""
    device: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """Serial number or id; needless with one camera."""
    pixel_format: Name | None = None
    """Such as Mono8, Mono12p or BayerRG8."""
    binning: Annotated[int, Field(ge=1, le=16)] | None = None
    width: Side | None = None
    height: Side | None = None
    offset_x: Annotated[int, Field(ge=0)] | None = None
    offset_y: Annotated[int, Field(ge=0)] | None = None
    exposure_us: Positive | None = None
    gain_db: float | None = None
    fps: Rate | None = None
    trigger: Name | None = None
    """The input whose pulses start the frames, such as Line1; or off."""
    trigger_edge: Annotated[Literal["rising", "falling"], AnyCase] = "rising"
    features: Annotated[dict[Name, bool | int | float | str], Field(max_length=500)] = Field(default_factory=dict)
    """Any others by their GenICam names, set last and in this order."""


class UsbSettings(Settings):
    """A webcam, or the frame grabber of an analogue CCD or HDMI camera."""

    kind: Literal["usb"] = "usb"
    device: Annotated[int, Field(ge=0, le=99)] | Annotated[str, Field(pattern=r"^/dev/(video\d+|v4l/[\w.:/+-]+)$")] = 0
    """Its number or, on Linux, its path."""
    width: Side | None = None
    height: Side | None = None
    fps: Rate | None = None
    fourcc: Annotated[str, Field(pattern=r"^[ -~]{4}$")] | None = None
    """How it sends its pictures, such as MJPG or YUYV."""
    exposure: float | None = None
    gain: float | None = None
    """Both in the driver's own units."""
    colour: bool = False
    interlaced: bool = False
    """Keep one field of each frame, as a moving animal is in another place in the other."""


class FileSettings(Settings):
    kind: Literal["file"] = "file"
    path: RigPath
    """A video, a Phantom .cine, a TIFF stack, a folder of pictures, or a recording."""
    fps: Rate | None = None
    """The rate at which it was filmed, for a file with no timestamps or with those of a slow-motion replay."""
    pixel_aspect: Annotated[float, Field(ge=0.2, le=5)] | None = None
    """A stored pixel's width over its height, for a file whose tag is missing or wrong."""
    interlaced: bool | None = None
    """Whether to keep only the upper field of each frame, for a file whose tag is missing or wrong."""


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _lower_kind(camera: Any) -> Any:
    return camera | {"kind": lower_case(camera["kind"])} if isinstance(camera, dict) and "kind" in camera else camera


CameraSettings = Annotated[
    SimulatedSettings | GenicamSettings | UsbSettings | FileSettings,
    Field(discriminator="kind"),
    BeforeValidator(_lower_kind),
]


class TrackingSettings(Settings):
    """Whatever is left out is found from the footage."""

    animal: Annotated[Literal["ant", "worm", "blob"], AnyCase] = "blob"
    count: Count | None = None
    """Animals in each arena. Without it, animals come and go."""
    polarity: Annotated[Literal["dark", "bright", "colour"], AnyCase] | None = None
    """How an animal differs from the floor."""
    threshold: Positive | None = None
    """The difference from the floor, in the camera's grey levels, above which a pixel is part of an animal."""
    area_px: Annotated[float, Field(ge=2, le=1e7)] | None = None
    """The area of a typical animal."""
    model: Annotated[tuple[RigPath, ...], Field(max_length=2), BeforeValidator(_listed)] = ()
    """The folder that sleap-nn export wrote, or the two of a top-down pair. Then `animal` only picks the analysis."""
    model_zoom: Annotated[float, Field(ge=0.02, le=8)] | None = None
    """How much frames are enlarged to show animals as large as the model's training frames did."""
    model_bgr: bool = False
    """For a colour model that was trained with blue first."""
    processor: Annotated[Literal["tensorrt", "cuda", "directml", "coreml", "cpu"], AnyCase] | None = None
    """Where the model runs; by default on the first of these that onnxruntime has."""

    @model_validator(mode="after")
    def _suits_the_animal(self) -> Self:
        if self.model and (self.polarity or self.threshold or self.area_px):
            raise ValueError("a model finds the animals itself; leave out polarity, threshold and area_px")
        if not self.model and (self.model_zoom or self.model_bgr or self.processor):
            raise ValueError("model_zoom, model_bgr and processor are for a model; give model, or leave them out")
        if self.animal == "worm" and self.polarity == "colour":
            raise ValueError("worms are found by their brightness; set polarity to dark or bright, or leave it out")
        return self


class CalibrationSettings(Settings):
    mm_per_px: Positive | None = None


class StreamSettings(Settings):
    address: Listening = DEFAULT_ADDRESS
    control: Listening = DEFAULT_CONTROL
    keys: RigPath | None = None
    """The rig.key that `rigtrack keys` wrote."""

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        addresses = Address.parse(self.address), Address.parse(self.control)
        if addresses[0].port == addresses[1].port:
            raise ValueError("address and control need different ports")
        if not (self.keys or all(address.is_loopback for address in addresses)):
            raise ValueError("any address but 127.0.0.1 needs keys; run rigtrack keys, and give its rig.key as keys")
        return self


class RecordingSettings(Settings):
    folder: Annotated[RigPath, AfterValidator(lambda path: path.resolve()), Field(validate_default=True)] = Path(
        "recordings"
    )
    """Where the daemon puts its recordings."""
    video: Annotated[Literal["auto", "lossless", "patches", "none"], AnyCase] = "auto"
    reserve_gb: Annotated[float, Field(ge=0)] = 1.0
    """Video stops when the disk has no more room than this and what the tracks will need."""


class AlertSettings(Settings):
    lost_after_s: Positive = 30.0
    """For how long an animal may be missing from a recording."""
    apprise: Annotated[tuple[str, ...], Field(max_length=20, exclude=True, repr=False), BeforeValidator(_listed)] = ()
    """Apprise's URLs. They hold passwords, so they are kept out of recordings."""


class Rig(Settings):
    name: Annotated[str, Field(min_length=1, max_length=200)] = "rig"
    """Sent with every message. A rig file's own name by default."""
    camera: CameraSettings
    tracking: TrackingSettings = TrackingSettings()
    arenas: Annotated[tuple[Arena, ...], Field(max_length=2000)] = ()
    """With none, the whole picture is one arena."""
    zones: Annotated[tuple[Zone, ...], Field(max_length=100)] = ()
    calibration: CalibrationSettings = CalibrationSettings()
    run_tumble: RunTumbleSettings = RunTumbleSettings()
    head_swing: HeadSwingSettings = HeadSwingSettings()
    stream: StreamSettings = StreamSettings()
    recording: Annotated[RecordingSettings, Field(validate_default=True)] = Field(default_factory=dict)  # pyright: ignore[reportAssignmentType]
    alerts: AlertSettings = AlertSettings()

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        each = getattr(self.camera, "ants", None) or getattr(self.camera, "worms", None) or 0
        if sum(max(count or 0, each) for count in counts_of(self.arenas, self.tracking.count)) > MAX_ANIMALS:
            raise ValueError(f"the arenas hold more than {MAX_ANIMALS:,} animals in all; lower their counts")
        if len({zone.name for zone in self.zones}) < len(self.zones):
            raise ValueError("two zones have the same name; give each its own")
        return self


def load_rig(path: Path | None, base: dict[str, Any] | None = None, **overrides: dict[str, Any]) -> Rig:
    """Lay a rig file's sections over those of `base`, and then the values of `overrides` over those.

    An override with a `kind` replaces its section.
    """
    sections = (base or {}) | ({"name": path.stem} | _read_toml(path) if path else {})
    for name, values in overrides.items():
        kept = sections.get(name) if "kind" not in values else None
        given = {key: value for key, value in values.items() if value is not None}
        sections[name] = (kept if isinstance(kept, dict) else {}) | given
    try:
        return Rig.model_validate(sections, context=path.parent if path else None)
    except ValidationError as error:
        raise explain(error, f"The rig file {path}" if path else "The options") from None


def _lower_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    if twice := [key for key, times in Counter(map(str.lower, value)).items() if times > 1]:
        raise RigtrackError(f"{path} gives {twice[0]} twice, in different letter case. Remove one.")
    return {key.lower(): _lower_keys(item, path) for key, item in value.items()}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_RIG_FILE_BYTES:
            raise RigtrackError(f"{path} is over 1 MB, so it is no rig file. Give the rig's .toml file.")
        return _lower_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
    except OSError as error:
        raise RigtrackError(f"Cannot read the rig file {path}: {error.strerror}. Check its path.") from None
    except UnicodeDecodeError:
        raise RigtrackError(f"{path} is not UTF-8 text. Save the rig file as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if "twice" in str(error) or "overwrite" in str(error):
            raise RigtrackError(f"{path} has a section or a setting twice: {error}. Keep one.") from None
        raise RigtrackError(
            f"{path} is not valid TOML: {error}. Text goes in quotes, a Windows path in single quotes, "
            "and a decimal number has a point."
        ) from None
