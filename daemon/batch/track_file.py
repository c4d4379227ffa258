"""`rigtrack track`: a file or a recording through the same tracker, as fast as it decodes."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from ...acquisition.files.file_source import FileSource
from ...acquisition.files.opening import open_file
from ...core.config.cameras import FileSettings
from ...core.config.loading import load_rig
from ...core.config.rig import Rig
from ...core.errors import RigtrackError
from ...core.frame import Frame
from ...core.process.fingerprints import fingerprint
from ...core.process.stopping import stop_signals
from ...core.recording.manifest import MANIFEST, Ending, read_manifest
from ...core.recording.writer import check_unused
from ...core.tracks import Event
from ..interrupting import Interrupted
from ..recording.finalising import finish
from ..recording.journal_sink import Session
from ..tracking import Tracking
from .original import Original

SURVEY_SAMPLES = 15
PROGRESS_EVERY = 32
_THRESHOLD_SETTINGS = "polarity", "threshold", "area_px"

OnProgress = Callable[[int, int | None], None]
"""Given the frames done, and the number expected if the file says."""


def track_file(
    rig: Rig,
    folder: Path,
    on_progress: OnProgress | None = None,
    stopping: Callable[[], AbstractContextManager[threading.Event | None]] = stop_signals,
) -> Path:
    """Track the rig's file from its first frame to its last, and return the report's path.

    If that cannot be done, what was tracked is saved and reported before the error is raised. While the frames are
    tracked, the event that `stopping` gives ends the recording early.
    """
    assert isinstance(rig.camera, FileSettings)
    check_unused(folder)
    original = Original.of(rig.camera.path)
    try:
        with closing(open_file(rig.camera)) as film:
            tracking = Tracking(rig, film.info, worker=None)
            tracking.tracker.prime(film.sample(SURVEY_SAMPLES))
            with stopping() as stop:
                folder = track_frames(tracking, _with_progress(film, on_progress), folder, stop, film, original)
        report = finish(folder)
    except KeyboardInterrupt:
        if not (folder / MANIFEST).exists():
            raise
        raise Interrupted(f"The tracks are saved, but have no report. Run: rigtrack finish {folder}") from None
    _check_ending(folder, report)
    return report


def track_frames(
    tracking: Tracking,
    frames: Iterable[Frame],
    folder: Path,
    stop: threading.Event | None = None,
    film: FileSource | None = None,
    original: Original | None = None,
) -> Path:
    """Write a recording's journal, which also says how it ended and what its `film` and its `original` lacked.

    Returns the recording's folder, which is another if it was moved meanwhile.
    """
    known_losses = _losses(film, original)
    origins_px = original.origins_px() if original else None
    session = Session(tracking, folder, original.manifest.metadata if original else {})
    writer = session.writer
    fps = tracking.rig.camera.fps if film else None
    ending: Ending = "error"
    error = None
    last_time_s = 0.0
    try:
        if film:
            writer.manifest.made_from = made_from(tracking.rig)
            writer.manifest.notes = film.notes
        writer.manifest.losses = list(known_losses)
        for mark in original.marks(fps) if original else ():
            writer.note(mark.frame, mark.time_s, Event(mark.kind, mark.details))
        for frame in frames:
            if stop and stop.is_set():
                ending = "interrupted"
                break
            observation = tracking.step(frame.image, frame.time_s)
            if origins_px is not None and frame.number < len(origins_px):
                observation = observation._replace(origin_px=tuple(origins_px[frame.number]))
            session.add(frame.number, frame.time_s, frame, observation)
            last_time_s = frame.time_s
            writer.check()
        else:
            ending = "end_of_file"
            if original:
                writer.drop_until(original.frame_count, last_time_s)
    except RigtrackError as raised:
        error = str(raised)
    finally:
        of_the_writer = [sentence for sentence in writer.manifest.losses if sentence not in known_losses]
        writer.manifest.losses = _losses(film, original) + of_the_writer
        writer.close(ending, error)
    if not writer.frames_seen:
        raise RigtrackError(error or "It ended before its first frame, so nothing was recorded.")
    return writer.folder


def rig_for(film: Path, rig_file: Path | None, **overrides: dict[str, Any]) -> Rig:
    """The settings for tracking `film`. If it is a recording, its own are what the rig file and the options change."""
    base: dict[str, Any] = {}
    if original := Original.of(film):
        tracking = overrides.get("tracking", {})
        had_model = original.manifest.rig["tracking"].get("model")
        is_other_method = tracking.get("model") or (had_model and any(map(tracking.get, _THRESHOLD_SETTINGS)))
        base = original.settings(bool(is_other_method))
    camera = overrides.get("camera", {}) | {"kind": "file", "path": film.absolute()}
    return load_rig(rig_file, base, **overrides | {"camera": camera})


def made_from(rig: Rig) -> str:
    assert isinstance(rig.camera, FileSettings)
    film = rig.camera.path
    sources = [film / MANIFEST if (film / MANIFEST).exists() else film, *rig.tracking.model]
    files = [file for path in sources for file in (path.glob("[!.]*") if path.is_dir() else [path])]
    # Options that are not given are left out, so that a batch which an earlier release began can be taken up again.
    unused = {key for key in ("pixel_aspect", "interlaced") if getattr(rig.camera, key) is None}
    unrelated = {"name": True, "stream": True, "recording": True, "alerts": True, "camera": {"path", *unused}}
    return fingerprint(rig.model_dump(mode="json", exclude=unrelated), files)


def _with_progress(film: FileSource, on_progress: OnProgress | None) -> Iterator[Frame]:
    for frame in film.frames():
        yield frame
        if on_progress and frame.number % PROGRESS_EVERY == 0:
            on_progress(frame.number, film.expected_frames)


def _losses(film: FileSource | None, original: Original | None) -> list[str]:
    own = film.losses if film else []
    return own + original.losses(own) if original else own


def _check_ending(folder: Path, report: Path) -> None:
    manifest = read_manifest(folder)
    if manifest.ending == "end_of_file":
        return
    stopped_at = manifest.frames_seen + manifest.frames_dropped
    cause = manifest.error or f"It was interrupted at frame {stopped_at:,}, before the end of the film."
    lines = [cause, *(f"Incomplete: {sentence}" for sentence in manifest.losses)]
    raise RigtrackError("\n".join([*lines, f"Everything up to then is saved, with its report: {report}"]))
