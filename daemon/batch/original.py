"""What a new tracking takes over from the recording that it is made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from ...core.config.arena import Region
from ...core.errors import RigtrackError
from ...core.recording.columns import rows_with
from ...core.recording.edits import edited_manifest, read_edits
from ...core.recording.events import LoggedEvent, read_events
from ...core.recording.manifest import MANIFEST, Manifest, read_manifest
from ...core.recording.missing import missing_from
from ...core.recording.reader import Recording
from ...core.video.reader import StoredVideo

MOVED_PX = 0.5
"""A region that lay this far from its place in the rig file had been knocked before the recording began."""
_SHAPES = "rectangle_px", "circle_px", "polygon_px"


@dataclass(frozen=True)
class Original:
    """A recording that is tracked again. Its journal or tables may be unreadable, since only its video is needed."""

    folder: Path
    manifest: Manifest
    events: list[LoggedEvent]
    frames: pa.Table | None
    """None if its journal or tables cannot be read."""

    @classmethod
    def of(cls, film: Path) -> Original | None:
        """Read the film if it is a recording."""
        if not (film / MANIFEST).exists():
            return None
        edits = read_edits(film)
        try:
            recording = Recording.read(film)
        except RigtrackError:
            manifest = edited_manifest(read_manifest(film), edits)
            return cls(film, manifest, read_events(film, manifest), None)
        return cls(film, edited_manifest(recording.manifest, edits), recording.events, recording.frames)

    @property
    def frame_count(self) -> int:
        """With those that were dropped."""
        if self.frames is None:
            return self.manifest.frames_seen + self.manifest.frames_dropped + self.manifest.frames_lost
        return len(self.frames)

    def settings(self, is_other_method: bool) -> dict[str, Any]:
        """Its rig's settings as they were at its start. Those of one way of finding animals mean nothing to another."""
        rig = self.manifest.rig
        start = next((event.details for event in self.events if event.kind == "start"), {})
        zones_px = start.get("zones_px", {})
        zones = rig.get("zones", [])
        return {name: rig[name] for name in ("name", "run_tumble", "head_swing") if name in rig} | {
            "arenas": _as_they_lay(rig["arenas"], start.get("outlines_px", ())),
            "zones": _as_they_lay(zones, [zones_px[zone["name"]] for zone in zones if zone["name"] in zones_px]),
            "calibration": {"mm_per_px": self.manifest.mm_per_px},
            "tracking": {
                key: value
                for key, value in rig["tracking"].items()
                if not is_other_method or key in ("animal", "count")
            },
        }

    def marks(self, fps: float | None) -> list[LoggedEvent]:
        """Its marks. With `fps`, each keeps its place among the frames, and takes its time from that rate."""
        marks = [event for event in self.events if event.kind == "mark"]
        if fps is None or not marks:
            return marks
        numbers, times_s = self._timeline()
        return [
            LoggedEvent(mark.frame, _place_among_frames(mark, numbers, times_s) / fps, mark.kind, mark.details)
            for mark in marks
        ]

    def origins_px(self) -> np.ndarray | None:
        """The plate's motion as it was measured live, if patches on a still background hide it in the video."""
        if self.frames is None or not rows_with(self.frames["video"], "patches").any():
            return None
        return np.column_stack([self.frames[name].to_numpy() for name in ("origin_x_px", "origin_y_px")])

    def losses(self, found_again: Sequence[str]) -> list[str]:
        """What it lacks, in sentences for the new recording, less those that were `found_again` in its film."""
        # The film of a recording that was tracked from a file is read to its end, however the first tracking ended.
        is_live = self.manifest.made_from is None
        # Frames that its journal lost are tracked now if the video has them, and else count as dropped.
        seen = self.manifest.frames_seen + self.manifest.frames_lost
        regained = msgspec.structs.replace(self.manifest, frames_seen=seen, frames_lost=0)
        lacks = missing_from(regained) if is_live else list(self.manifest.losses)
        if is_live and self.frames is None:
            lacks.append("Its journal or tables are damaged, so all that is known of its frames is from its video.")
        if is_live and self.frames is None and self.manifest.ending is None:
            lacks.append("It was cut off, or is still running.")
        if unlisted := self._unlisted_frames():
            lacks.append(f"The video of {unlisted:,} of its frames was kept, and is no longer there.")
        name = self.folder.resolve().name
        return [f"In {name}, from which this was made: {one}" for one in lacks if one not in found_again]

    @cached_property
    def _listed(self) -> np.ndarray:
        return StoredVideo(self.folder, self.manifest.camera.format).entries

    def _unlisted_frames(self) -> int:
        if self.frames is None:
            return 0
        kept = np.flatnonzero(~rows_with(self.frames["video"], "none"))
        return len(np.setdiff1d(kept, self._listed["frame"]))

    def _timeline(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and times of its frames, as far as they are known."""
        listed = self._listed
        if len(listed) or self.frames is None:
            return listed["frame"], listed["time_s"]
        seen = self.frames.select(["frame", "time_s"]).drop_null()
        return seen["frame"].to_numpy(), seen["time_s"].to_numpy()


def _place_among_frames(mark: LoggedEvent, numbers: np.ndarray, times_s: np.ndarray) -> float:
    """A mark is made between two frames, or while the camera gives none."""
    if len(times_s) and times_s[0] <= mark.time_s <= times_s[-1]:
        return float(np.interp(mark.time_s, times_s, numbers))
    return mark.frame


def _as_they_lay(regions: list[dict[str, Any]], outlines_px: Sequence[Any]) -> list[dict[str, Any]]:
    """Arenas or zones at the start of a recording. A daemon's may have been knocked since it read the rig file."""
    if len(outlines_px) != len(regions):
        return regions
    placed = []
    for region, outline_px in zip(regions, outlines_px, strict=True):
        shape = {key: region[key] for key in _SHAPES if key in region}
        if np.abs(Region(**shape).outline_px() - outline_px).max() < MOVED_PX:
            placed.append(region)
        else:
            placed.append({key: region[key] for key in region if key not in shape} | {"polygon_px": outline_px})
    return placed
