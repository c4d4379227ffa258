"""A picture with its place in time, and the description of the camera that took it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .config.arena import Arena
from .image import Image, ImageFormat

Clock = Literal["camera", "host", "file", "fps"]
"""Where times come from: the camera's timestamps, the host's clock, a file's timestamps, or a rate the user gave."""


class Frame(NamedTuple):
    number: int
    """Counts every exposure, so a gap between two frames' numbers is that many frames dropped."""
    time_s: float
    """On the camera's `Clock`, from any origin."""
    grabbed_ns: int
    """`time.perf_counter_ns()` when the host first had the whole frame."""
    image: Image
    """Valid until the camera is asked for its next frame."""


@dataclass(frozen=True)
class CameraInfo:
    name: str
    format: ImageFormat
    fps: float | None
    """The rate when it was opened, if it is known. It sizes buffers and is never used to tell the time."""
    clock: Clock
    mm_per_px: float | None = None
    """Known only to a camera that made its own scene."""
    arenas: tuple[Arena, ...] = ()
    """Known only to a camera that made its own scene."""
    features: dict[str, Any] = field(default_factory=dict)
    """Its settings, as it reported them after they were set."""
    is_triggered: bool = False
    """Whether it waits for pulses from outside, so that a long silence is no fault."""
    alerts: dict[str, str] = field(default_factory=dict)
    """What the user must be told of the camera as it was opened, by kind of alert."""
