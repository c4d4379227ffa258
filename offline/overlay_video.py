"""A recording's tracks drawn on its frames, and written as a film for people to watch."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from ..core.arena import Zone
from ..core.errors import RigtrackError
from ..core.files import replacing
from ..core.frame import Frame
from ..core.overlay import Overlay
from ..core.recording.columns import to_rows
from ..core.recording.reader import Recording
from ..core.tracks import ANIMAL, Flag
from .kinematics import MAX_GAP_S, rows_by_track
from .steadying import transforms_after

TRAIL_S, MARK_S = 2.0, 2.0
MIN_SIDE_PX, MAX_SIDE_PX = 480, 1920
MAX_RATE_HZ, SLOWED_RATE_HZ = 125, 60
"""A faster film is played in slow motion, at the second of these rates."""
_TICK_S = Fraction(1, 90_000)


class Painter:
    """Draws any of a recording's frames."""

    def __init__(self, recording: Recording) -> None:
        self._tracks, self._frame = recording.tracks, recording.tracks["frame"].to_numpy()
        self._columns = {name: recording.tracks[name].to_numpy() for name in ("time_s", *(ANIMAL.names or ()))}
        self._edges = recording.manifest.skeleton and recording.manifest.skeleton.edges
        self._zones_px = [Zone(**zone).outline_px() for zone in recording.manifest.rig.get("zones", ())]
        self._outlines_px = [np.array(one) for one in recording.last_details("start").get("outlines_px", ())]
        moves = [event for event in recording.events if event.kind == "scene_moved"]
        self._moved_at, self._transforms = [event.frame for event in moves], transforms_after(moves)
        self._marks = [event for event in recording.events if event.kind == "mark"]

    def paint(self, frame: Frame) -> np.ndarray:
        """As RGB, at a size that suits a screen."""
        rgb, columns = frame.image.to_rgb(MAX_SIDE_PX), self._columns
        if (factor := math.ceil(MIN_SIDE_PX / max(rgb.shape[:2]))) > 1:
            rgb = cv2.resize(rgb, None, None, factor, factor, cv2.INTER_CUBIC)
        overlay = Overlay(rgb, frame.image.format.width)
        transform = self._transforms[bisect_right(self._moved_at, frame.number)]
        overlay.outlines(one @ transform[:2, :2].T + transform[:2, 2] for one in self._outlines_px + self._zones_px)
        first, end = np.searchsorted(self._frame, (frame.number, frame.number + 1)).tolist()
        recent = np.arange(min(np.searchsorted(columns["time_s"], frame.time_s - TRAIL_S), first), end)
        for rows in rows_by_track(columns["track"], recent):
            is_break = (columns["flags"][rows[1:]] & Flag.JUMPED > 0) | (np.diff(columns["time_s"][rows]) > MAX_GAP_S)
            rows = rows[np.flatnonzero(is_break).max(initial=-1) + 1 :]
            overlay.trail(
                columns["track"][rows[0]], np.column_stack([columns[axis][rows] for axis in ("x_px", "y_px")])
            )
        overlay.animals({name: values[first:end].tolist() for name, values in columns.items()})
        now = self._tracks.slice(first, end - first)
        x_px, y_px = (to_rows(now[name]).tolist() for name in ("points_x_px", "points_y_px"))
        if x_px and x_px[0]:
            overlay.bodies(columns["track"][first:end].tolist(), x_px, y_px, self._edges)
        marks = [mark.details["text"] for mark in self._marks if 0 <= frame.time_s - mark.time_s < MARK_S]
        overlay.caption("  ".join([f"{frame.time_s:.3f} s", f"frame {frame.number}", *marks]))
        return rgb


def export_mp4(recording: Recording, frames: Iterable[Frame], path: Path) -> int:
    """Returns the number of frames written."""
    if path.exists() or path.suffix.lower() != ".mp4":
        raise RigtrackError(f"{path} exists, or is no .mp4. Nothing is overwritten: give a new name that ends in .mp4.")
    path.parent.mkdir(parents=True, exist_ok=True)
    painter, fps, count = Painter(recording), recording.manifest.camera.fps or 30, 0
    slowing, options = fps / SLOWED_RATE_HZ if fps > MAX_RATE_HZ else 1.0, {"movflags": "faststart"}
    with replacing(path) as draft, av.open(f"file:{draft}", "w", "mp4", container_options=options) as container:
        stream: Any = container.add_stream("libx264", Fraction(fps / slowing).limit_denominator(1001))
        stream.options, stream.pix_fmt = {"preset": "veryfast", "crf": "20"}, "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK_S
        stream.codec_context.thread_type = "AUTO"
        origin_s, ticks = None, -1
        for frame in frames:
            rgb = painter.paint(frame)
            height, width = (side - side % 2 for side in rgb.shape[:2])
            planes: Any = cv2.cvtColor(rgb[:height, :width], cv2.COLOR_RGB2YUV_I420)
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            if origin_s is None:
                origin_s, stream.width, stream.height = frame.time_s, width, height
            ticks = max(round((frame.time_s - origin_s) * slowing / _TICK_S), ticks + 1)
            picture.pts, picture.time_base, count = ticks, _TICK_S, count + 1
            container.mux(stream.encode(picture))
        if not count:
            raise RigtrackError("The recording has no video in that time. Check --from and --duration.")
        container.mux(stream.encode(None))
    return count
