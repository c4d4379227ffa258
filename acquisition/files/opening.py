"""Choosing the reader for a file. Each reader loads its own libraries only when it is chosen."""

from ...core.config.cameras import FileSettings
from ...core.recording.manifest import MANIFEST
from .file_source import AFRESH, FileSource, Reading


def open_file(settings: FileSettings, reading: Reading = AFRESH) -> FileSource:
    """Open a recording, a folder of pictures, a TIFF stack or a video, to be read as fast as possible."""
    if (settings.path / MANIFEST).exists():
        from .recorded_video import RecordedVideo

        return RecordedVideo(settings, open_file)
    if settings.path.is_dir() or settings.path.suffix.lower() in (".tif", ".tiff"):
        from .picture_files import PictureFiles

        return PictureFiles(settings, reading)
    from .video_file import VideoFile

    return VideoFile(settings, reading)
