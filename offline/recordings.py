"""Opening a recording for analysis."""

from pathlib import Path

from ..behaviour.hindsight import settle
from ..core.recording.reader import Recording


def open_recording(folder: Path | str) -> Recording:
    """Read a recording. One that was cut off or is still running reads like any other, up to its last saved frame."""
    return Recording.read(Path(folder), settle)
