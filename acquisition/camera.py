"""What every camera does, and how one is opened."""

from collections.abc import Iterator
from typing import Protocol

from ..core.config import FileSettings, GenicamSettings, Rig, SimulatedSettings
from ..core.frame import CameraInfo, Frame


class Camera(Protocol):
    """Opened by its constructor. Whatever goes wrong with the device is a `RigtrackError`."""

    @property
    def info(self) -> CameraInfo: ...

    def frames(self) -> Iterator[Frame]:
        """Start, and yield frames as they arrive until there are no more. Call it once.

        Numbers and times rise. A camera does not wait for a late reader: it drops frames, and skips their numbers.
        """
        ...

    def close(self) -> None: ...


def open_camera(rig: Rig) -> Camera:
    """The rig's camera, running in real time. Each kind loads its own libraries only."""
    match rig.camera:
        case SimulatedSettings():
            from ..behaviour.crawl import CrawlModel
            from .simulated import SimulatedCamera

            model = CrawlModel(irregularity=rig.camera.irregularity) if rig.tracking.animal == "worm" else None
            return SimulatedCamera(rig.camera, rig.arenas, rig.tracking.count, model=model)
        case GenicamSettings():
            from .genicam_camera import GenicamCamera

            return GenicamCamera(rig.camera)
        case FileSettings():
            from .video_file import VideoFile

            return VideoFile(rig.camera, paced=True)
