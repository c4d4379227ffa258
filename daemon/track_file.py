"""`rigtrack track`: a video file through the same tracker, as fast as it decodes."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ..acquisition.camera import open_file
from ..core.config import FileSettings, Rig
from ..core.recording.manifest import Ending
from ..core.recording.writer import check_unused
from .session import Session
from .stopping import stop_signals

SURVEY_SAMPLES = 15
PROGRESS_EVERY = 32


def track_file(rig: Rig, folder: Path, on_progress: Callable[[int, int | None], None] | None = None) -> Path:
    """Track the rig's file from its first frame, and return the report's path.

    `on_progress` is given the frames done, and the number expected if the file says.
    """
    assert isinstance(rig.camera, FileSettings)
    check_unused(folder)
    with closing(open_file(rig.camera)) as video:
        session = Session(rig, video.info, folder, worker=None)
        session.tracker.prime(video.sample(SURVEY_SAMPLES))

        def loop() -> Ending:
            for frame in video.frames():
                if stop.is_set():
                    return "interrupted"
                session.add(frame.number, frame.time_s, frame, session.step(frame))
                if on_progress and frame.number % PROGRESS_EVERY == 0:
                    on_progress(frame.number, video.expected_frames)
            return "end_of_file"

        with stop_signals() as stop:
            error = session.run(loop)
    return session.finish(error)
