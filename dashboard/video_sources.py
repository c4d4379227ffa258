"""Where a recording's pixels are."""

from collections.abc import Iterator

from ..core.errors import RigtrackError
from ..core.image import Image
from ..core.recording.reader import Recording
from ..core.video.movie import KEY_INTERVAL
from ..core.video.reader import StoredVideo
from .recordings_folder import RecordingsFolder
from .video_cursors import Video


def video_of(recording: Recording, folder: RecordingsFolder) -> Video:
    """The recording's pictures by its own frame numbers. Raises if they are nowhere within the dashboard's folder."""
    stored = StoredVideo(folder.recording(recording.folder), recording.manifest.camera.format)
    if stored.is_empty:
        raise RigtrackError("This folder holds no video of the recording.")
    return _OwnVideo(stored)


class _OwnVideo:
    """Whole frames and patches."""

    reach_frames: float = 2 * KEY_INTERVAL

    def __init__(self, stored: StoredVideo) -> None:
        self._stored = stored

    def images(self, start: int) -> Iterator[tuple[int, Image]]:
        return self._stored.images(start)
