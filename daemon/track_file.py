"""`rigtrack track`: a file or a recording through the same tracker, as fast as it decodes."""

import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..acquisition.camera import open_file
from ..core.arena import Arena
from ..core.batch import fingerprint
from ..core.config import FileSettings, Rig, load_rig
from ..core.errors import RigtrackError
from ..core.frame import Frame
from ..core.recording.edits import edited_manifest, read_edits
from ..core.recording.manifest import MANIFEST, Ending
from ..core.recording.reader import Recording
from ..core.recording.writer import check_unused
from ..core.stopping import stop_signals
from ..core.tracks import Event, Observation
from .finishing import finish
from .session import Session
from .tracking import Tracking

SURVEY_SAMPLES = 15
PROGRESS_EVERY = 32


def track_file(rig: Rig, folder: Path, on_progress: Callable[[int, int | None], None] | None = None) -> Path:
    """Track the rig's file from its first frame, and return the report's path.

    `on_progress` is given the frames done, and the number expected if the file says.
    """
    assert isinstance(rig.camera, FileSettings)
    check_unused(folder)
    original = _original(rig.camera.path)
    with closing(open_file(rig.camera)) as video, stop_signals() as stop:
        tracking = Tracking(rig, video.info, worker=None)
        tracking.tracker.prime(video.sample(SURVEY_SAMPLES))

        def frames() -> Iterable[Frame]:
            for frame in video.frames():
                yield frame
                if on_progress and frame.number % PROGRESS_EVERY == 0:
                    on_progress(frame.number, video.expected_frames)

        error = track_frames(tracking, frames(), folder, stop, original, made_from(rig))
    report = finish(folder)
    if error:
        raise RigtrackError(f"{error}\nEverything up to then is saved, with its report: {report}")
    return report


def track_frames(
    tracking: Tracking,
    frames: Iterable[Frame],
    folder: Path,
    stop: threading.Event | None = None,
    original: Recording | None = None,
    source: str | None = None,
) -> str | None:
    """Write a recording's journal, and return the error that cut it short, if any did."""
    session = Session(tracking, folder, original.manifest.metadata if original else {})
    session.writer.manifest.made_from = source
    ending: Ending = "error"
    writer, error, mend = session.writer, None, _mender(original)
    try:
        for frame in frames:
            if stop and stop.is_set():
                ending = "interrupted"
                break
            session.add(frame.number, frame.time_s, frame, mend(frame.number, tracking.step(frame.image, frame.time_s)))
            writer.check()
        else:
            ending = "end_of_file"
            if original:
                writer.drop_until(len(original.frames), float(np.nanmax(original.frames["time_s"].to_numpy())))
    except RigtrackError as raised:
        error = str(raised)
    finally:
        for event in original.events if original else ():
            if event.kind == "mark":
                writer.note(event.frame, event.time_s, Event(event.kind, event.details))
        writer.close(ending, error)
    if not writer.frames_seen:
        raise RigtrackError(error or "It ended before its first frame, so nothing was recorded.")
    return error


def rig_for(film: Path, rig_file: Path | None, fps: float | None, **overrides: dict[str, Any]) -> Rig:
    """The settings for tracking `film`. If it is a recording, its own are what the rig file and the options change."""
    base: dict[str, Any] = {}
    if original := _original(film):
        recorded, tracking = original.manifest.rig, overrides.get("tracking", {})
        base = {name: recorded[name] for name in ("name", "zones", "run_tumble", "head_swing") if name in recorded}
        base |= {"arenas": _arenas_at_start(original), "calibration": {"mm_per_px": original.manifest.mm_per_px}}
        # What was set for one way of finding animals means nothing to the other.
        is_other = tracking.get("model") or (
            recorded["tracking"].get("model") and any(map(tracking.get, ("polarity", "threshold", "area_px")))
        )
        base["tracking"] = {
            key: value for key, value in recorded["tracking"].items() if not is_other or key in ("animal", "count")
        }
    return load_rig(rig_file, base, camera={"kind": "file", "path": film.absolute(), "fps": fps}, **overrides)


def made_from(rig: Rig) -> str:
    assert isinstance(rig.camera, FileSettings)
    film = rig.camera.path
    sources = [film / MANIFEST if (film / MANIFEST).exists() else film, *rig.tracking.model]
    files = [file for path in sources for file in (path.glob("[!.]*") if path.is_dir() else [path])]
    settings = rig.model_dump(
        mode="json", exclude={"name": True, "stream": True, "recording": True, "alerts": True, "camera": {"path"}}
    )
    return fingerprint(settings, files)


def _original(film: Path) -> Recording | None:
    if not (film / MANIFEST).exists():
        return None
    recording = Recording.read(film)
    return replace(recording, manifest=edited_manifest(recording.manifest, read_edits(film)))


def _arenas_at_start(recording: Recording) -> list[dict[str, Any]]:
    """A daemon's arenas may have been knocked since the rig file was read."""
    arenas, outlines_px = recording.manifest.rig["arenas"], recording.last_details("start").get("outlines_px", ())
    return [
        arena
        if np.abs(Arena(**arena).outline_px() - outline).max() < 0.5
        else {"name": arena["name"], "count": arena["count"], "polygon_px": outline}
        for arena, outline in zip(arenas, outlines_px, strict=False)
    ] or arenas


def _mender(original: Recording | None) -> Callable[[int, Observation], Observation]:
    """Patches on a still background hide how the plate moved, so that is taken from the live measurement."""
    if original is None or "patches" not in original.frames["video"].unique().to_pylist():
        return lambda _, observation: observation
    x_px, y_px = (original.frames[name].to_numpy() for name in ("origin_x_px", "origin_y_px"))
    return lambda number, observation: observation._replace(origin_px=(x_px[number], y_px[number]))
