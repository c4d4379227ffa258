"""The numbers that every recording gets: how far and fast each animal went, and how well it was tracked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.recording.columns import rows_with, to_rows
from ..core.recording.missing import missing_from
from ..core.recording.reader import Recording
from ..core.tracks import Flag
from .motion.kinematics import MAX_GAP_S, SPEED_WINDOW_S, Trajectory, trajectories
from .motion.still_animals import candidates_of, debris_notes, doubts_about, expected_animals
from .summaries import NO_TRIALS

GLIMPSE_S = 2.0
_MOTION = "distance_{}", "mean_speed_{}_s", "median_speed_{}_s"
_NO_SCALE = "The recording is not calibrated: give --mm-per-px, or calibration.mm_per_px in the rig file."
_NO_STEPS = "It was never followed from one moment to the next without a gap, a jump or a moving arena."


@dataclass(frozen=True)
class Overview:
    recording: Recording
    mm_per_px: float | None
    trajectories: list[Trajectory]
    results: dict[str, Any]
    """As written to results.json."""


def overview(recording: Recording, mm_per_px: float | None = None) -> Overview:
    """What the data cannot support is None, with an entry under `reasons` beside it."""
    mm_per_px = mm_per_px or recording.manifest.mm_per_px
    quality = _quality(recording)
    found = list(trajectories(recording, _usual_interval_s(recording)))
    doubts = doubts_about(candidates_of(recording, mm_per_px))
    trials = [_trial(recording, trajectory, mm_per_px, doubts.get(trajectory.track)) for trajectory in found]
    parameters = {"mm_per_px": mm_per_px, "speed_step_s": SPEED_WINDOW_S, "speed_max_gap_s": MAX_GAP_S}
    results = {"trials": trials, "summary": _summary(trials), "quality": quality, "parameters": parameters}
    results["notes"] = debris_notes(doubts)
    results["edits_applied"] = len(recording.edits)
    results["marks"] = [{"time_s": one.time_s, **one.details} for one in recording.events if one.kind == "mark"]
    if recording.manifest.skeleton:
        results["keypoints"] = _keypoints(recording.manifest.skeleton.names, to_rows(recording.tracks["point_scores"]))
    return Overview(recording, mm_per_px, found, results)


def _trial(recording: Recording, trajectory: Trajectory, mm_per_px: float | None, doubt: str | None) -> dict[str, Any]:
    trial: dict[str, Any] = {
        "recording": recording.manifest.name,
        "track": trajectory.track,
        "arena": trajectory.arena,
        "class_name": recording.class_name(trajectory.track),
        "seen_moving": trajectory.was_seen_moving,
        "may_be_debris": f"It {doubt}." if doubt else None,
        "excluded": recording.excluded.get(trajectory.track),
        "start_s": float(trajectory.time_s[0]),
        "end_s": float(trajectory.time_s[-1]),
        "share_tracked": len(trajectory.time_s) / (recording.manifest.frames_seen - recording.manifest.frames_skipped),
        "share_touching": trajectory.share_flagged(Flag.TOUCHING),
    }
    _, duration_s, length_px, trial["distance_jitter_share"] = trajectory.steps
    motion = (
        [length_px.sum(), length_px.sum() / duration_s.sum(), np.median(length_px / duration_s)]
        if len(length_px)
        else None
    )
    reasons = {}
    for unit, scale in (("px", 1.0), ("mm", mm_per_px)):
        keys = [key.format(unit) for key in _MOTION]
        if motion and scale:
            trial |= {key: float(value * scale) for key, value in zip(keys, motion, strict=True)}
        else:
            trial |= dict.fromkeys(keys)
            reasons |= dict.fromkeys(keys, _NO_SCALE if motion else _NO_STEPS)
    return trial | {"reasons": reasons}


def _keypoints(names: list[str], scores: np.ndarray) -> list[dict[str, Any]]:
    seen = [own[own > 0] for own in scores.T] or [np.empty(0)] * len(names)
    return [
        {
            "name": name,
            "share_found": len(own) / max(len(scores), 1),
            "median_score": float(np.median(own)) if len(own) else None,
        }
        for name, own in zip(names, seen, strict=True)
    ]


def _summary(trials: list[dict[str, Any]]) -> dict[str, Any]:
    """Medians over the animals, still ones included, that are more than a glimpse."""
    animals = [trial for trial in trials if not (trial["may_be_debris"] or trial["excluded"])]
    animals = [trial for trial in animals if trial["end_s"] - trial["start_s"] >= GLIMPSE_S] or animals
    summary: dict[str, Any] = {"trials": len(animals), "reasons": {}}
    for key in ("share_tracked", "share_touching", *(key.format(unit) for unit in ("px", "mm") for key in _MOTION)):
        values = [trial[key] for trial in animals if trial[key] is not None]
        summary[key] = float(np.median(values)) if values else None
        if not values:
            summary["reasons"][key] = animals[0]["reasons"][key] if animals else NO_TRIALS
    return summary


def _quality(recording: Recording) -> dict[str, Any]:
    manifest, frames = recording.manifest, tracked_frames(recording)
    frame, time_s, latency_ms = (frames[name].to_numpy() for name in ("frame", "time_s", "latency_ms"))
    latency_ms = latency_ms[np.isfinite(latency_ms)]
    animals = animals_per_frame(recording)[frame]
    expected, video = expected_animals(recording), recording.frames["video"]
    return {
        "ending": manifest.ending,
        "missing": missing_from(manifest),
        "notes": manifest.notes,
        "duration_s": float(time_s[-1]) if len(frame) else 0.0,
        "fps": float((frame[-1] - frame[0]) / (time_s[-1] - time_s[0])) if len(frame) > 1 else None,
        "frames_seen": manifest.frames_seen,
        "frames_dropped": manifest.frames_dropped,
        "frames_lost": manifest.frames_lost,
        "frames_skipped": manifest.frames_skipped,
        "frames_filled": manifest.frames_filled,
        "frames_kept_whole": int(np.count_nonzero(rows_with(video, "whole"))),
        "frames_kept_as_patches": int(np.count_nonzero(rows_with(video, "patches"))),
        "share_tracked": float(np.mean(animals / expected if expected else animals > 0)) if len(frame) else 0.0,
        "latency_median_ms": float(np.median(latency_ms)) if len(latency_ms) else None,
        "latency_p99_ms": float(np.percentile(latency_ms, 99)) if len(latency_ms) else None,
    }


def _usual_interval_s(recording: Recording) -> float:
    """Between tracked frames, which a slow model makes longer than the camera's."""
    time_s = tracked_frames(recording)["time_s"].to_numpy()
    return float(np.median(np.diff(time_s))) if len(time_s) > 1 else 1.0


def tracked_frames(recording: Recording) -> pa.Table:
    frames, manifest = recording.frames.select(["frame", "time_s", "latency_ms"]), recording.manifest
    if not (manifest.frames_dropped or manifest.frames_lost or manifest.frames_skipped):
        return frames
    return frames.filter(rows_with(recording.frames["status"], "tracked", "filled"))


def animals_per_frame(recording: Recording) -> np.ndarray:
    return np.bincount(recording.tracks["frame"].to_numpy(), minlength=len(recording.frames))
