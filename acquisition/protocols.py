"""What every kind of camera must provide."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from ..core.config.rig import Rig
from ..core.frame import CameraInfo, Frame

SILENT_S = 0.2
"""A camera that waits for a pulse lets its reader run this often, so that it can be closed."""


class Device(NamedTuple):
    """A camera that is connected to this machine."""

    name: int | str
    """What to give as `device` in a rig file."""
    description: str


class Camera(Protocol):
    """A source of frames that runs in real time. Whatever goes wrong with the device raises a `RigtrackError`."""

    @classmethod
    def open(cls, rig: Rig) -> Self:
        """Open the camera with the settings in `rig.camera`, which are of its own kind."""
        ...

    @staticmethod
    def list_devices(producer: Path | None) -> list[Device]:
        """Find the connected cameras of this kind. `producer` is a driver's file, which most kinds do not need."""
        ...

    @property
    def info(self) -> CameraInfo: ...

    def frames(self) -> Iterator[Frame | None]:
        """Start the camera, and yield frames as they arrive until there are no more. Call it once.

        Numbers rise, and so do times unless the camera's clock jumps. A camera does not wait for a late reader: it
        drops frames, and skips their numbers. A triggered camera also yields None: once when it is ready for pulses,
        and then after each `SILENT_S` without one.
        """
        ...

    def close(self) -> None: ...
