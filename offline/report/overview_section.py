"""The part of a report that every recording gets: its figures, and what its template needs."""

from collections import Counter
from collections.abc import Container
from typing import Any

from matplotlib.figure import Figure

from ...core.recording.reader import Recording
from ...core.tracks import REASON_TEXT, Flag
from ..motion.still_animals import expected_animals
from ..overview import Overview
from ..recordings import animal_of
from ..wording import some_of
from . import overview_figures
from .numbers import percent

PHOTOGRAPHS = "trajectory", "occupation", "rejected"
_ENDINGS = {
    "duration": "ran for its full duration",
    "end_of_file": "ran to the end of the file",
    "stopped": "ran until it was stopped",
    "interrupted": "was stopped early by the user",
    "error": "was stopped by an error",
    "cut_off": "was cut off, or is still running",
}
_CLOCKS = {
    "camera": "the camera's timestamps",
    "host": "the computer's clock, since the camera gives no timestamps",
    "file": "the file's timestamps",
    "fps": "frame numbers and the rate that the user gave",
}


def figures(overview: Overview, names: Container[str] | None = None) -> dict[str, Figure]:
    """Those that have something to show, of all or of these."""
    recording, manifest = overview.recording, overview.recording.manifest
    is_ant = animal_of(manifest) == "ant"
    possible = (
        ("trajectory", overview_figures.trajectory_figure, True),
        (
            "speed",
            overview_figures.speed_figure,
            any(one["distance_px"] is not None for one in overview.results["trials"]),
        ),
        (
            "runs_and_waits",
            overview_figures.runs_and_waits_figure,
            is_ant and recording.tracks["state"].null_count < len(recording.tracks),
        ),
        # An ant's analysis has its own maps.
        ("occupation", overview_figures.occupation_figure, overview.trajectories and not is_ant),
        ("keypoints", overview_figures.keypoints_figure, manifest.skeleton and len(recording.tracks)),
        ("quality", overview_figures.quality_figure, manifest.frames_seen > manifest.frames_skipped),
        ("rejected", overview_figures.rejection_figure, len(recording.rejected)),
    )
    return {name: draw(overview) for name, draw, has_data in possible if has_data and (names is None or name in names)}


def context(overview: Overview) -> dict[str, Any]:
    recording, manifest = overview.recording, overview.recording.manifest
    rejections = Counter(recording.rejected["reason"].to_pylist()).most_common()
    learnt = recording.last_details("start", "appearance")
    return overview.results | {
        "manifest": manifest,
        "ending": _ENDINGS[overview.results["quality"]["ending"]],
        "clock": _CLOCKS[manifest.clock],
        "unit": "mm" if overview.mm_per_px else "px",
        "is_of_worms": manifest.rig["tracking"]["animal"] == "worm",
        "edits": [f"{edit.made_utc[:10]}: {edit.describe()}" for edit in recording.edits],
        "happenings": _happenings(recording),
        "expected": expected_animals(recording),
        "warnings": _warnings(overview),
        "rejections": [(name.replace("_", " "), count, REASON_TEXT[name]) for name, count in rejections],
        "appearance": learnt.get("appearance", learnt),
        "arena_names": [arena["name"] or index for index, arena in enumerate(manifest.rig["arenas"])] or [0],
    }


def _happenings(recording: Recording) -> list[tuple[float, str, str]]:
    """The time, kind and text of each mark, alert and change of setting."""
    rows = []
    for event in sorted(recording.events, key=lambda event: event.time_s):
        details = event.details
        match event.kind:
            case "mark":
                rows.append((event.time_s, "mark", details["text"]))
            case "alert" | "alert_over":
                rows.append((event.time_s, details["alert"].replace("_", " "), details.get("text", "It is over.")))
            case "settings" if details:
                text = ", ".join(f"{name} = {'auto' if value is None else value}" for name, value in details.items())
                rows.append((event.time_s, "settings", text))
    return rows


def _warnings(overview: Overview) -> list[str]:
    """Whatever a reader must know before quoting a number."""
    manifest, quality, tracks = overview.recording.manifest, overview.results["quality"], overview.trajectories
    animals = [one for one in overview.results["trials"] if not (one["may_be_debris"] or one["excluded"])]
    still = [str(one["track"]) for one in animals if not one["seen_moving"]]
    jumps = sum(int((one.flags & Flag.JUMPED > 0).sum()) for one in tracks)
    moves = sum(event.kind == "scene_moved" for event in overview.recording.events)
    unfitted = sum(int((one.flags & Flag.NO_CENTERLINE > 0).sum()) for one in tracks) / max(
        len(overview.recording.tracks), 1
    )
    alerts = {event.details["alert"].replace("_", " ") for event in overview.recording.events if event.kind == "alert"}
    remedy = "that the model suits it; see model_zoom" if manifest.skeleton else "give polarity, threshold or area_px"
    checks = [
        (not tracks, f"No animal was found. Check the picture below, and {remedy}."),
        (
            tracks and quality["share_tracked"] < 0.95,
            f"Only {percent(quality['share_tracked'])} was tracked; see Quality.",
        ),
        (alerts, f"The rig raised alerts: {', '.join(sorted(alerts))}. See Marks and alerts."),
        (
            any(event.kind == "settings" and event.details for event in overview.recording.events),
            "Tracking settings were changed during the recording. See Marks and alerts.",
        ),
        (
            jittery := sum(one.was_seen_moving and one.steps.jitter_share > 0.1 for one in tracks),
            f"Tracks whose distance and speed read over a tenth too high through jitter: {jittery}. Unless they mostly "
            "rest, steady the camera, or improve the light or the magnification.",
        ),
        (
            still,
            f"Tracks that never moved, and count as animals: {some_of(still)}. Check them in the picture below, and "
            "leave out any debris with rigtrack edit --exclude.",
        ),
        (jumps, f"Times that a track was found far from where it was lost: {jumps}. Such steps count for no distance."),
        (
            moves,
            f"Times the arena or camera moved: {moves:,}. That is taken out of paths and speeds, but not of the "
            "recording's positions.",
        ),
        (
            unfitted > 0.05,
            f"In {percent(unfitted)} of the positions no centerline fitted, as at the picture's edge or in a heap.",
        ),
        (
            not overview.mm_per_px,
            "There is no calibration, so lengths are in pixels. Give --mm-per-px for millimetres.",
        ),
    ]
    notes = [*quality["missing"], *quality["notes"], *overview.results["notes"]]
    return notes + [text for applies, text in checks if applies]
