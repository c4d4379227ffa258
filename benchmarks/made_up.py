"""Long recordings that were never filmed, as a live rig would have journalled them."""

from pathlib import Path

import numpy as np

from rigtrack.behaviour.crawl import Crawler, CrawlModel
from rigtrack.core.config.loading import load_rig
from rigtrack.core.frame import CameraInfo
from rigtrack.core.image import Image
from rigtrack.core.recording.journal import FRAME, batch_of, sealed
from rigtrack.core.recording.manifest import Manifest
from rigtrack.core.recording.writer import RecordingWriter
from rigtrack.core.tracks import ANIMAL, Event
from rigtrack.offline.trial import Trial


def write_ant(folder: Path, trial: Trial) -> None:
    animals = np.zeros(len(trial.xy), ANIMAL)
    animals["x_px"], animals["y_px"], animals["length_px"], animals["width_px"] = *(trial.xy.T / 0.2), 25, 5
    _write(folder, "ant", trial.time_s, animals)


def write_worms(folder: Path, minutes: float, count: int) -> None:
    """At 30 Hz. They all make the same moves."""
    crawler, time_s = Crawler(CrawlModel(), 0), np.arange(round(minutes * 1800)) / 30
    lines = np.array([100 * crawler.at(one)[0] for one in time_s], np.float32).repeat(count, axis=0)
    animals, ones = np.zeros(len(lines), ANIMAL), np.ones(len(lines), np.float32)
    animals["track"] = np.arange(len(lines)) % count
    lines += animals["track"][:, None, None] + np.random.default_rng(0).standard_normal(lines.shape, np.float32) / 10
    animals["x_px"], animals["y_px"], animals["length_px"], animals["width_px"] = *lines.mean(axis=1).T, 100, 8
    body = {"points_x_px": lines[..., 0], "points_y_px": lines[..., 1], "widths_px": 8 + lines[..., 0] % 1}
    _write(folder, "worm", time_s, animals, **body, head_confidence=ones, head_look=ones / 5)


def _write(folder: Path, animal: str, time_s: np.ndarray, animals: np.ndarray, **body: np.ndarray) -> None:
    count, fps = len(animals) // len(time_s), round(1 / (time_s[1] - time_s[0]))
    image, arena = Image.of_grey(np.full((760, 1060), 200, np.uint8)), {"rectangle_px": [0, 0, 1050, 750]}
    sections = {"tracking": {"animal": animal, "count": count}, "calibration": {"mm_per_px": 0.2}, "arenas": [arena]}
    rig = load_rig(None, sections, camera={"kind": "simulated"})
    writer = RecordingWriter(folder, Manifest.begin("long", rig, CameraInfo("made up", image.format, fps, "camera")))
    writer.note(0, 0.0, Event("start", {"outlines_px": [rig.arenas[0].outline_px().tolist()], "appearance": None}))
    writer.frames_seen = len(time_s)
    writer.keep_picture(image)
    writer.close("duration")
    frames = np.zeros(len(time_s), FRAME)
    frames["frame"], frames["time_s"], frames["animals"], frames["latency_ms"] = range(len(frames)), time_s, count, 0.5
    tracks = batch_of("tracks", animals, frame=frames["frame"].repeat(count), time_s=time_s.repeat(count), **body)
    for name, rows, step in (("tracks", tracks, fps // 4 * count), ("frames", batch_of("frames", frames), fps // 4)):
        with (folder / "journal" / f"{name}.arrows").open("ab") as file:
            file.writelines(sealed(rows.slice(first, step)) for first in range(0, len(rows), step))
