"""SLEAP models: following against the exported graph run whole, and the demo's model live. It needs ../shared."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pyarrow.parquet as pq
from common import Results, listen_to_recording

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.core.config.cameras import SimulatedSettings
from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.image import Image
from rigtrack.core.process.children import lower_priority
from rigtrack.online.keypoints.canvas import Canvas
from rigtrack.online.keypoints.model import Model
from rigtrack.online.keypoints.tracker import KeypointTracker

REALISTIC = Path(__file__).resolve().parents[2] / "shared" / "sleap" / "topdown_realistic_untrained"
DEMO = resources.files("rigtrack.online.keypoints") / "simulated_ant"


def milliseconds(work: object, *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1e3 * (time.perf_counter() - start)


def shape_at(x: int, y: int) -> np.ndarray:
    """The untrained model marks this shape exactly once."""
    picture = np.zeros((736, 1280), np.uint8)
    return cv2.ellipse(picture, (x, y), axes=(16, 6), angle=0, startAngle=0, endAngle=360, color=200, thickness=-1)


def realistic(results: Results) -> None:
    pictures = [shape_at(300 + 2 * number, 300) for number in range(200)]
    session = onnxruntime.InferenceSession(REALISTIC / "model.onnx", providers=["CPUExecutionProvider"])
    whole_ms = np.median([milliseconds(session.run, None, {"image": one[None, None]}) for one in pictures[:9]])
    del session
    images = list(map(Image.of_grey, pictures))
    settings = TrackingSettings(model=REALISTIC, count=1, model_zoom=1)
    tracker = KeypointTracker(images[0].format, settings)
    seen = []
    steps_ms = [milliseconds(lambda n=n: seen.append(len(tracker.step(images[n], n / 60).animals))) for n in range(200)]
    results.add(
        "Realistic model, one animal at 1280×736",
        f"following {np.median(steps_ms):.1f} ms, graph run whole {whole_ms:.0f} ms, "
        f"{whole_ms / np.median(steps_ms):.1f}× (20); found in {np.mean(seen):.0%} of frames",
        whole_ms / np.median(steps_ms) >= 20 and np.mean(seen) > 0.95,
    )
    model = Model.load(REALISTIC)
    search_ms = np.median([milliseconds(model.locate, Canvas(image, zoom=1.0, is_bgr=False)) for image in images[:9]])
    with ThreadPoolExecutor(1, initializer=lower_priority) as worker:
        tracker = KeypointTracker(images[0].format, settings.model_copy(update={"count": 2}), (), worker)
        start_s = time.perf_counter()
        counts = []
        steps_ms = []
        for number in range(600):  # At 60 Hz, with a second animal that leaps to a new place every 2 s.
            picture = np.maximum(pictures[100], shape_at(*((900, 600), (1000, 150), (150, 600))[number // 120 % 3]))
            time.sleep(max(start_s + number / 60 - time.perf_counter(), 0))
            begun_s = time.perf_counter()
            counts.append((begun_s, len(tracker.step(Image.of_grey(picture), begun_s).animals)))
            steps_ms.append(1e3 * (time.perf_counter() - begun_s))
    waits_s = [
        next((at for at, count in counts[first:] if count == 2), np.inf) - counts[first][0]
        for first in range(120, 600, 120)
    ]
    alone_ms = [step for step, (_, count) in zip(steps_ms[120:], counts[120:], strict=True) if count == 1]
    results.add(
        "Re-finding",
        f"a search alone {search_ms:.0f} ms; live, found again after {np.median(waits_s):.2f} s, while the other's "
        f"steps take {np.median(alone_ms):.1f} ms",
    )


def demo(results: Results, ants: int, seconds: int = 30) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tracking = f"model = '{DEMO}'\nmodel_zoom = 1\n"
        _, heard = listen_to_recording(Path(folder), 1280, 720, fps=60, count=ants, seconds=seconds, tracking=tracking)
        manifest = json.loads((Path(folder) / "recording" / "recording.json").read_text())
        shown = pq.read_table(Path(folder) / "recording" / "frames.parquet")["camera_frame"].to_numpy()
    recorded = [(at_ns, message) for at_ns, message in heard if message.recording and message.track]
    camera = SimulatedCamera(SimulatedSettings(), count=ants, paced=False)
    truth = [camera.scene.true_keypoints_px @ (1, 1j) for _ in islice(camera.frames(), int(np.nanmax(shown)) + 1)]
    errors_px = [
        np.nan_to_num(
            np.abs(np.add(one.points_x_px, 1j * np.array(one.points_y_px))[:, None] - truth[int(shown[one.frame])]),
            nan=99,
        ).min(axis=0)
        for _, one in recorded
    ]
    lost = (manifest["frames_dropped"] + manifest["frames_skipped"]) / (60 * seconds)
    median, p99 = np.percentile([(at_ns - message.grabbed_ns) / 1e6 for at_ns, message in recorded], (50, 99))
    results.add(
        f"Demo model live at 1280×720 and 60 Hz, {ants} ants",
        f"{np.median(errors_px):.2f} px off (1), {lost:.2%} of frames dropped or skipped (1%), "
        f"frame to subscriber median {median:.1f} ms, p99 {p99:.1f} ms",
        np.median(errors_px) < 1 and lost < 0.01,
    )


if __name__ == "__main__":
    results = Results()
    realistic(results)
    demo(results, 1)
    demo(results, 10)
    results.exit()
