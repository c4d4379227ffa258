"""What every camera does, and how one is opened."""

import time
from collections.abc import Iterator
from typing import Protocol

from ..core.config.cameras import FileSettings, GenicamSettings, SimulatedSettings, UsbSettings
from ..core.config.rig import Rig
from ..core.frame import CameraInfo, Frame
from ..core.recording.manifest import MANIFEST
from .files.file_source import AFRESH, FileSource, Reading
from .pacing import Pacer


class Camera(Protocol):
    """Opened by its constructor. Whatever goes wrong with the device is a `RigtrackError`."""

    @property
    def info(self) -> CameraInfo: ...

    def frames(self) -> Iterator[Frame]:
        """Start, and yield frames as they arrive until there are no more. Call it once.

        Numbers rise, and times do unless its clock jumps. A camera does not wait for a late reader: it drops frames,
        and skips their numbers.
        """
        ...

    def close(self) -> None: ...


def open_camera(rig: Rig) -> Camera:
    """The rig's camera, running in real time. Each kind loads its own libraries only."""
    match rig.camera:
        case SimulatedSettings():
            from ..behaviour.crawl import CrawlModel
            from .simulated import SimulatedCamera

            crawl = CrawlModel(irregularity=rig.camera.irregularity, forward_s=rig.camera.forward_s)
            model = crawl if rig.tracking.animal == "worm" else None
            return SimulatedCamera(rig.camera, rig.arenas, rig.tracking.count, model=model)
        case GenicamSettings():
            from .cameras.genicam_camera import GenicamCamera

            return GenicamCamera(rig.camera)
        case UsbSettings():
            from .cameras.usb_camera import UsbCamera

            return UsbCamera(rig.camera)
        case FileSettings():
            return Replay(open_file(rig.camera))


def open_file(settings: FileSettings, reading: Reading = AFRESH) -> FileSource:
    if (settings.path / MANIFEST).exists():
        from .files.recorded_video import RecordedFilm

        return RecordedFilm(settings, open_file)
    if settings.path.is_dir() or settings.path.suffix.lower() in (".tif", ".tiff"):
        from .files.picture_files import PictureFiles

        return PictureFiles(settings, reading)
    from .files.video_file import VideoFile

    return VideoFile(settings, reading)


class Replay:
    """A file at its own speed."""

    def __init__(self, source: FileSource) -> None:
        self._source, self.info = source, source.info

    def close(self) -> None:
        self._source.close()

    def frames(self) -> Iterator[Frame]:
        pacer = Pacer()
        for frame in self._source.frames():
            if not pacer.is_overdue(frame.time_s):
                pacer.wait_for(frame.time_s)
                yield frame._replace(grabbed_ns=time.perf_counter_ns())
