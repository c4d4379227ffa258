import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigtrack.acquisition.files.video_file import VideoFile
from rigtrack.behaviour.heads import settle_heads
from rigtrack.behaviour.posture import lengths_and_curls, resample
from rigtrack.core.config.cameras import FileSettings
from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.image import Image, ImageFormat
from rigtrack.core.tracks import Flag
from rigtrack.online.worm.tracker import WormTracker


def observe(path, count, every=1, scale=1):
    video = VideoFile(FileSettings(path=path))
    frames = [
        (
            Image.of_grey(
                cv2.resize(frame.image.to_rgb()[..., 0], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            ),
            frame.time_s,
        )
        for frame in video.frames()
        if frame.number % every == 0
    ]
    video.close()
    tracker = WormTracker(frames[0][0].format, TrackingSettings(animal="worm", count=count))
    tracker.prime([image for image, _ in frames[:: len(frames) // 15]])
    return np.array([time_s for _, time_s in frames]), [tracker.step(*frame) for frame in frames]


def settled_lines(time_s, seen):
    x, y, look = (
        np.concatenate([one.body[name] for one in seen]) for name in ("points_x_px", "points_y_px", "head_look")
    )
    lines = np.stack([x, y], axis=2).astype(float)
    return np.where(settle_heads(time_s, lines, look, np.isnan(look))[0][:, None, None], lines[:, ::-1], lines)


@pytest.mark.parametrize(("every", "scale"), [(1, 1), (5, 1), (1, 0.4), (2, 3)])
def test_the_coiling_worm_has_its_reference_centerline_head_first(shared_data, every, scale):
    time_s, seen = observe(shared_data / "video" / "worm_coiling.mkv", 1, every, scale)
    lines = (settled_lines(time_s, seen) + 0.5) / scale - 0.5
    reference = pd.read_csv(shared_data / "video" / "worm_coiling.csv").query(f"frame % {every} == 0")
    errors_px = [
        np.linalg.norm(
            lines[frame // every] - resample(rows[["x_px", "y_px"]].to_numpy(copy=True).copy(), 49), axis=1
        ).mean()
        for frame, rows in reference.groupby("frame")
    ]
    length_px, is_curled = lengths_and_curls(lines)
    assert np.median(errors_px) < 1.6
    assert max(errors_px) < 5
    assert np.median(length_px) == pytest.approx(95, rel=0.05)
    assert length_px == pytest.approx(np.median(length_px), rel=0.12)
    assert 0.1 < is_curled.mean() < 0.3


def test_the_dark_field_worm_never_flips_and_its_stage_is_followed(shared_data):
    time_s, seen = observe(shared_data / "video" / "worm_darkfield.avi", 1, 2)
    lines = settled_lines(time_s, seen)
    assert np.linalg.norm(np.diff(lines[:, 24], axis=0), axis=1).max() < 12
    assert (
        np.linalg.norm(lines[1:] - lines[:-1], axis=2).sum(1)
        < np.linalg.norm(lines[1:, ::-1] - lines[:-1], axis=2).sum(1)
    ).all()
    assert np.mean([np.isfinite(one.origin_px[0]) for one in seen]) > 0.95
    assert seen[-1].origin_px == pytest.approx((78, 8), abs=8)


def test_a_plate_of_worms_among_eggs_has_few_tracks_and_stands_still(shared_data):
    _, seen = observe(shared_data / "video" / "worm_plate.mp4", None)
    animals = np.concatenate([one.animals for one in seen])
    fitted = animals[animals["flags"] & Flag.NO_CENTERLINE == 0]
    assert 19 <= len(fitted) / len(seen) <= 23
    assert len(set(animals["track"])) <= 40
    assert np.percentile(fitted["length_px"], [1, 99]) == pytest.approx(85, rel=0.15)
    assert np.nanmax(np.abs([one.origin_px for one in seen])) < 3


@given(st.integers(0, 2**32), st.integers(16, 120), st.integers(16, 120), st.sampled_from([0, 3, 80]))
def test_any_scribble_gives_finite_numbers_or_nothing(seed, width, height, noise):
    rng = np.random.default_rng(seed)
    tracker = WormTracker(ImageFormat(width, height), TrackingSettings(animal="worm"))
    strokes = rng.uniform(-10, 130, (3, 4, 2)) * (0.5, 0.5)
    for step in range(8):
        picture = np.full((height, width), 150, np.uint8)
        jitter_px = 10 if step == 5 else 1
        strokes = strokes + rng.normal(0, jitter_px, strokes.shape)
        cv2.polylines(
            picture, list(strokes[: 1 + step // 3, : 2 + step // 2].astype(np.int32)), False, 40, 4, cv2.LINE_AA
        )
        image = Image.of_grey((picture + rng.normal(0, noise, picture.shape)).clip(0, 255).astype(np.uint8))
        animals = tracker.step(image, step / 3).animals
        assert all(np.isfinite(animals[name]).all() for name in animals.dtype.names)


@pytest.mark.parametrize(("seed", "noise"), [(0, 0), (1, 3), (2, 3), (3, 8)])
def test_a_scribble_that_crawls_like_a_worm_gets_its_centerline(seed, noise):
    rng = np.random.default_rng(seed)
    tracker = WormTracker(ImageFormat(120, 110), TrackingSettings(animal="worm"))
    heading = rng.uniform(0, np.pi)
    along = np.linspace(-30, 30, 49)
    turn = np.array([(np.cos(heading), np.sin(heading)), (-np.sin(heading), np.cos(heading))])
    for step in range(12):
        line = np.column_stack([along, 6 * np.sin(along / 7 + step)]) @ turn + (60, 55)
        picture = np.full((110, 120), 150, np.uint8)
        cv2.polylines(picture, [(16 * line).round().astype(np.int32)], False, 40, 4, cv2.LINE_AA, shift=4)
        image = Image.of_grey((picture + rng.normal(0, noise, picture.shape)).clip(0, 255).astype(np.uint8))
        seen = tracker.step(image, step / 3)
        if step >= 4:
            (found,) = np.stack([seen.body["points_x_px"], seen.body["points_y_px"]], axis=2)
            assert np.linalg.norm(found[3:-3, None] - line, axis=2).min(axis=1).max() < 1.5
            assert np.linalg.norm(line[:, None] - found, axis=2).min(axis=1).max() < 2


def test_after_the_rehearsal_no_frame_waits_for_numba():
    script = """
import sys, numba, numpy as np
from itertools import islice
from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.behaviour.crawl import CrawlModel
from rigtrack.core.config.loading import load_rig
from rigtrack.core.image import Image
from rigtrack.online.trackers import open_estimator, open_tracker

def loaded():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("rigtrack.")]
    return {f.__name__: len(f.signatures) for m in modules for f in vars(m).values() if numba.extending.is_jitted(f)}

for settings, tracking in [({}, {"threshold": 30}), ({"bits": 12, "dark_field": True}, {"count": 9})]:
    settings |= {"kind": "simulated", "width": 501, "height": 401, "fps": 5}
    rig = load_rig(None, camera=settings, tracking={"animal": "worm"} | tracking)
    camera = SimulatedCamera(rig.camera, count=9, model=CrawlModel(forward_s=4), paced=False)
    tracker = open_tracker(rig, camera.info.format, None)
    gait = open_estimator(rig, camera.info.fps)
    before = loaded()
    for frame in islice(camera.frames(), 150):
        knock_px = 70 if frame.number > 100 else 0
        planes = [np.roll(plane, knock_px, 1) for plane in frame.image.planes]
        seen = tracker.step(Image.of_planes(frame.image.format, planes), frame.time_s)
        gait.step(seen, frame.time_s)
    assert len(seen.animals) > 5 and loaded() == before, (len(seen.animals), loaded().items() - before.items())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
