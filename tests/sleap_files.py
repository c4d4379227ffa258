"""The SLEAP exports and films of ../shared, and the project's own model."""

import json
import shutil
from functools import cache
from pathlib import Path

import cv2

DEMO_MODEL = Path(__file__).resolve().parents[1] / "online" / "keypoints" / "simulated_ant"


@cache
def pictures(path, count=100):
    """In RGB, decoded as they were for SLEAP's own predictions."""
    capture = cv2.VideoCapture(str(path))
    return [picture[..., ::-1].copy() for _, picture in (capture.read() for _ in range(count))]


def flies(sleap, count=100):
    return [picture[..., 0].copy() for picture in pictures(sleap / "centered_pair_small.mp4", count)]


def altered(source, folder, **metadata):
    """A copy of an export with other metadata."""
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    path = folder / "export_metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | metadata))
    return folder
