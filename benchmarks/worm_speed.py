"""Worm tracking and the head-swing analysis. It needs the benchmark extra, and ../shared for its footage."""

import json
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from common import RIGTRACK, Results, listen_to_recording, timed
from skimage.morphology import skeletonize

from rigtrack.acquisition.files.video_file import VideoFile
from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.behaviour.crawl import CrawlModel
from rigtrack.behaviour.gait import STATE_NAMES
from rigtrack.core.config.cameras import FileSettings, SimulatedSettings
from rigtrack.core.config.loading import load_rig
from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.image import Image
from rigtrack.core.tracks import Flag
from rigtrack.daemon.batch.track_file import track_frames
from rigtrack.daemon.tracking import Tracking
from rigtrack.offline.head_swing.group import analyse_worms
from rigtrack.offline.plate import worms_of_recording
from rigtrack.offline.recordings import open_recording
from rigtrack.online.worm.blobs import SegmentedFrame
from rigtrack.online.worm.outlines import MAX_POINTS
from rigtrack.online.worm.rehearsal import rehearse
from rigtrack.online.worm.survey import survey
from rigtrack.online.worm.tracker import WormTracker
from rigtrack.online.worm.worm import Worm

VIDEO = Path(__file__).resolve().parents[2] / "shared" / "data" / "video"
WARM_UP_FRAMES = 450
"""By then the simulated worms have all been found, and have begun to coil."""


def microseconds(work: object, *arguments: object) -> tuple[float, object]:
    start = time.perf_counter_ns()
    result = work(*arguments)
    return (time.perf_counter_ns() - start) / 1e3, result


def tracked(name: str, count: int | None) -> tuple[list[Image], list[float], np.ndarray, list]:
    """A video's pictures and times, and the microseconds and result of the whole tracking step for each."""
    video = VideoFile(FileSettings(path=VIDEO / name))
    images, times_s = zip(*((frame.image.copy(), frame.time_s) for frame in video.frames()), strict=True)
    rehearse(video.info.format)
    tracker = WormTracker(video.info.format, TrackingSettings(animal="worm", count=count))
    tracker.prime(video.sample(15))
    steps_us, seen = zip(
        *(microseconds(tracker.step, *pair) for pair in zip(images, times_s, strict=True)), strict=True
    )
    return images, times_s, np.array(steps_us), seen


def centerlines(results: Results) -> None:
    images, times_s, steps_us, seen = tracked("worm_coiling.mkv", 1)
    is_plain = np.array([not one.animals["flags"][0] & Flag.INFERRED for one in seen])
    masks = [np.uint8(image.planes[0] < 130) for image, plain in zip(images, is_plain, strict=True) if plain]
    appearance = survey([Image.of_grey(255 * mask) for mask in masks[::100]], TrackingSettings(), np.zeros((128, 128)))
    points = np.empty((MAX_POINTS, 2))
    worms = []

    def ours(mask: Image, time_s: float) -> None:
        frame = SegmentedFrame(mask, appearance.segmentation, points, 0.1 * appearance.area_px)
        if shape := frame.traced(frame.contours[frame.contours["area"].argmax()]):
            if not worms:
                worms.append(Worm(1, shape, time_s))
            worms[0].see_traced(worms[0].facing(shape), time_s)

    def theirs(mask: np.ndarray) -> None:
        skeletonize(cv2.medianBlur(mask, 3))

    pairs = [
        (microseconds(ours, Image.of_grey(255 * mask), time_s)[0], microseconds(theirs, mask)[0])
        for mask, time_s in zip(masks, np.array(times_s)[is_plain].tolist(), strict=True)
    ]
    ours_us, theirs_us = np.median(pairs, axis=0)
    results.add(
        "Mask to oriented centerline, uncoiled",
        f"{ours_us:.0f} µs, median filter and thinning {theirs_us:.0f} µs, {ours_us / theirs_us:.2f}× (3)",
        ours_us <= 3 * theirs_us,
    )
    results.add(
        "worm_coiling.mkv, whole step",
        f"mean {steps_us.mean():.0f} µs (1000); uncoiled {np.median(steps_us[is_plain]):.0f} µs, "
        f"the other {np.mean(~is_plain):.0%} of frames {steps_us[~is_plain].mean():.0f} µs",
        steps_us.mean() < 1000,
    )
    for name, count in (("worm_darkfield.avi", 1), ("worm_plate.mp4", None)):
        results.add(f"{name}, whole step", f"mean {tracked(name, count)[2].mean():.0f} µs")


def plate_live(results: Results, seconds: int = 60) -> None:
    with tempfile.TemporaryDirectory() as folder:
        camera = "worm_length_px = 100\nforward_s = 3\n"
        _, heard = listen_to_recording(
            Path(folder), 2048, 2048, fps=30, count=50, seconds=seconds, animal="worm", camera=camera
        )
        dropped = json.loads((Path(folder) / "recording" / "recording.json").read_text())["frames_dropped"]
    recorded = [(at_ns, message) for at_ns, message in heard if message.recording]
    median, p99 = np.percentile([(at_ns - message.grabbed_ns) / 1e6 for at_ns, message in recorded], (50, 99))
    flags = np.concatenate([message.flags for _, message in recorded])
    curled = np.mean([state == "curl" for _, message in recorded for state in message.state])
    results.add(
        "50 worms at 2048×2048 and 30 Hz, live",
        f"{dropped} dropped (0), frame to subscriber median {median:.1f} ms, p99 {p99:.1f} ms; "
        f"{len(flags) / len(recorded):.1f} worms a frame, {curled:.0%} curled, "
        f"{np.mean(flags & Flag.TOUCHING > 0):.0%} touching",
        not dropped and p99 < 100 and len(flags) > 49 * len(recorded),
    )


def plate_steps(results: Results, worms: int, side_px: int) -> None:
    settings = SimulatedSettings(width=side_px, height=side_px, fps=30, worm_length_px=100, seed=3)
    camera = SimulatedCamera(settings, count=worms, model=CrawlModel(forward_s=3, coil_chance=1), paced=False)
    tracker = WormTracker(camera.info.format, TrackingSettings(animal="worm"))
    steps_us = []
    curled = []
    for frame in islice(camera.frames(), 750):
        steps_us.append(microseconds(tracker.step, frame.image, frame.time_s)[0])
        curled.append(np.mean(np.equal(camera.scene.true_states, STATE_NAMES.index("curl"))))
    mean_ms = np.mean(steps_us[WARM_UP_FRAMES:]) / 1e3
    p99_ms = np.percentile(steps_us[WARM_UP_FRAMES:], 99) / 1e3
    target = " (33)" if worms == 50 else ""
    results.add(
        f"{worms} worms at {side_px}×{side_px}, {np.mean(curled[WARM_UP_FRAMES:]):.0%} coiled, whole step",
        f"mean {mean_ms:.1f} ms{target}, p99 {p99_ms:.1f} ms",
        mean_ms < 33 if target else None,
    )


def analysis(results: Results, fps: int, minutes: int) -> None:
    rig = load_rig(
        None,
        camera={"kind": "simulated", "width": 640, "height": 480, "fps": fps},
        tracking={"animal": "worm", "count": 1},
    )
    camera = SimulatedCamera(rig.camera, model=CrawlModel(), paced=False)
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work) / "worm"
        track_frames(Tracking(rig, camera.info, None), islice(camera.frames(), 60 * minutes * fps), folder)
        settle_us, recording = microseconds(open_recording, folder)
        recording.write_tables()
        analyse_us = min(
            microseconds(lambda: analyse_worms(worms_of_recording(open_recording(folder))))[0] for _ in range(2)
        )
        report_s = timed(RIGTRACK, "report", folder)
    target = " (1)" if minutes == 30 else ""
    results.add(
        f"{minutes} minutes at {fps} Hz",
        f"opened and analysed in {analyse_us / 1e6:.2f} s{target}; head and states settled in "
        f"{settle_us / 1e6:.2f} s; rigtrack report {report_s:.1f} s",
        analyse_us < 1e6 if target else None,
    )


if __name__ == "__main__":
    results = Results()
    centerlines(results)
    plate_steps(results, 50, 2048)
    plate_live(results)
    for fps, minutes in ((3, 30), (30, 30), (30, 300)):
        analysis(results, fps, minutes)
    plate_steps(results, 500, 6400)
    results.exit()
