"""`report.html` and `results.json`."""

import base64
import io
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from matplotlib.figure import Figure

from ...core.recording.manifest import REPORT, RESULTS, replacing
from ...core.tracks import REASON_TEXT, Flag
from ..overview import Overview, expected_animals
from . import figures

MAX_TABLE_ROWS = 200
_ENDINGS = {
    "duration": "ran for its full duration",
    "end_of_file": "ran to the end of the file",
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


def write_report(overview: Overview, folder: Path) -> Path:
    """Write both files into `folder`, and return the report's path. The page loads nothing from anywhere."""
    recording, results = overview.recording, overview.results
    rejections = Counter(recording.rejected["reason"].to_pylist())
    drawn = {
        "trajectory": _embed(figures.trajectory_figure(overview), "jpeg"),
        "speed": any(trial["distance_px"] is not None for trial in results["trials"])
        and _embed(figures.speed_figure(overview), "svg"),
        "quality": recording.manifest.frames_seen and _embed(figures.quality_figure(overview), "svg"),
        "rejected": rejections and _embed(figures.rejection_figure(overview), "jpeg"),
    }
    appearances = [
        event.details.get("appearance", event.details)
        for event in recording.events
        if event.kind in ("start", "appearance")
    ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"figure": _three_figures, "percent": _percent}
    page = environment.get_template("report.html").render(
        **results,
        manifest=recording.manifest,
        ending=_ENDINGS[results["quality"]["ending"]],
        clock=_CLOCKS[recording.manifest.clock],
        unit="mm" if overview.mm_per_px else "px",
        expected=expected_animals(recording),
        figures=drawn,
        warnings=_warnings(overview),
        rejections=[(name.replace("_", " "), count, REASON_TEXT[name]) for name, count in rejections.most_common()],
        appearance=appearances[-1] if appearances else None,
        arena_names=[arena["name"] or index for index, arena in enumerate(recording.manifest.rig["arenas"])] or [0],
        max_rows=MAX_TABLE_ROWS,
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in ((RESULTS, msgspec.json.format(msgspec.json.encode(results))), (REPORT, page.encode())):
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
    return folder / REPORT


def _warnings(overview: Overview) -> list[str]:
    """Whatever a reader must know before quoting a number."""
    manifest, quality, tracks = overview.recording.manifest, overview.results["quality"], overview.trajectories
    still = sum(not one.was_seen_moving for one in tracks)
    jumps = sum(int((one.flags & Flag.JUMPED > 0).sum()) for one in tracks)
    moves = sum(event.kind == "scene_moved" for event in overview.recording.events)
    checks = [
        (
            manifest.ending in ("interrupted", "error", "cut_off"),
            f"The recording {_ENDINGS[quality['ending']]}. {manifest.error or ''}",
        ),
        (not tracks, "No animal was found. Check the picture below, and give polarity, threshold or area_px."),
        (
            tracks and quality["share_tracked"] < 0.95,
            f"Only {_percent(quality['share_tracked'])} was tracked; see Quality.",
        ),
        (manifest.frames_dropped, f"Frames dropped: {manifest.frames_dropped:,}."),
        (still, f"Tracks that never moved, may be debris, and are left out of the medians: {still}."),
        (jumps, f"Times that a track was found far from where it was lost: {jumps}. Such steps count for no distance."),
        (
            moves,
            f"Times the arena moved: {moves}. Positions are the picture's; such steps count for no distance.",
        ),
        (
            not overview.mm_per_px,
            "There is no calibration, so lengths are in pixels. Give --mm-per-px for millimetres.",
        ),
    ]
    return [text for applies, text in checks if applies]


def _embed(figure: Figure, kind: str) -> str:
    content = io.BytesIO()
    options: dict[str, Any] = {"pil_kwargs": {"quality": 88, "subsampling": 0}} if kind == "jpeg" else {}
    figure.savefig(content, format=kind, dpi=140, **options)
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def _three_figures(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"  # noqa: RUF001


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 1000 + 1e-9) / 10:g}%"
