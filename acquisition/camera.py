"""The table of cameras. Importing it is quick, and each kind loads its own libraries only when it is used.

To add a camera, write a class that follows `protocols.Camera` and a subclass of `CameraSettings`. Enter the first here,
and the second under the same name in `CAMERA_SETTINGS`.
"""

from typing import TYPE_CHECKING

from ..core.table import Table

if TYPE_CHECKING:
    from ..core.config.rig import Rig
    from .protocols import Camera

DEFAULT_CAMERA = "genicam"
CAMERAS = Table["type[Camera]"](
    "camera",
    {
        "genicam": "rigtrack.acquisition.cameras.genicam_camera:GenicamCamera",
        "usb": "rigtrack.acquisition.cameras.usb_camera:UsbCamera",
        "micromanager": "rigtrack.acquisition.cameras.micromanager_camera:MicroManagerCamera",
        "file": "rigtrack.acquisition.cameras.file_camera:FileCamera",
        "simulated": "rigtrack.acquisition.simulated:SimulatedCamera",
    },
)


def open_camera(rig: "Rig") -> "Camera":
    """Open the camera that a rig names."""
    return CAMERAS[rig.camera.kind].open(rig)


def kinds_for_new_rig() -> tuple[str, ...]:
    """The kinds that `rigtrack init` offers. A file is left out, since its settings are not valid without a path."""
    return tuple(kind for kind in CAMERAS if kind != "file")
