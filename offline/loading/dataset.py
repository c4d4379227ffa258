"""`rigtrack.load_dataset`: poses as an xarray dataset in the form of the movement package. See docs/notebooks.md."""

from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import xarray as xr

from ...core.errors import RigtrackError
from ..formats.animals import MAX_NUMBERS, ReadOptions
from ..formats.clocks import GAP_INTERVALS, usual_rate_hz
from ..wording import some_of
from .gathering import Gathered, Paths, gather, read_options
from .metadata_columns import metadata_columns
from .reading import Request
from .table import OWN_COLUMNS
from .tracks import LoadedInput, LoadedTrack

SAME_TIME_SHARE = 1e-3
"""Times that differ by less than this share of a frame's interval are one time, rounded in two ways."""
FIRST_SINGULAR_MOVEMENT = 0, 17
"""Before this version, movement calls its dimensions keypoints and individuals."""
_OWN_NAMES = "time", "space", "keypoint", "keypoints", "individual", "individuals", "position", "speed", *OWN_COLUMNS
_ONE_AT_A_TIME = "Load them one at a time, or together as a table with rigtrack.load."


def load_dataset(
    inputs: Paths,
    *,
    fps: float | None = None,
    mm_per_px: float | None = None,
    options: ReadOptions | None = None,
    ignore: Paths = (),
    in_picture: bool = False,
) -> xr.Dataset:
    """Return the animals that `load` would, with their keypoints or centerlines, as a dataset for movement.

    It has `position` by time, space, keypoint and individual, with its `confidence`, and the `speed` of `load`.
    Lengths are in millimetres if every input has a scale, and else in pixels; the attribute `space_unit` says which.
    Several inputs must have the same keypoints, and frames at the same times.

    With `in_picture`, positions are the pixels of the video, in which a knock or a moving plate moves the animals too.
    The other arguments are those of `load`.
    """
    request = Request(read_options(options, fps, mm_per_px), wants_poses=True, in_picture=in_picture)
    gathered = gather(inputs, ignore, request)
    sources = [source for source in gathered.inputs if source.tracks]
    if not sources:
        raise RigtrackError("\n".join(["There is no animal to make a dataset of.", *gathered.remarks]))
    dataset = _dataset_of(sources, _common_unit(sources, in_picture))
    dataset.attrs |= _provenance(gathered)
    gathered.warn()
    if _wants_plural_names():
        return dataset.rename(keypoint="keypoints", individual="individuals")
    return dataset


def _dataset_of(sources: Sequence[LoadedInput], unit: str) -> xr.Dataset:
    tracks = [track for source in sources for track in source.tracks]
    scales = [source.scale_to(unit) or np.nan for source in sources for _ in source.tracks]
    keypoints = _common_keypoints(tracks)
    time_s = _common_times_s(sources, numbers_at_a_time=2 * len(keypoints) * len(tracks))
    position = np.full((len(time_s), 2, len(keypoints), len(tracks)), np.nan)
    confidence = np.full((len(time_s), len(keypoints), len(tracks)), np.nan, np.float32)
    speed = np.full((len(time_s), len(tracks)), np.nan)
    for index, (track, scale) in enumerate(zip(tracks, scales, strict=True)):
        assert track.pose
        rows = _nearest(time_s, track.time_s)
        position[rows, :, :, index] = track.pose.points.transpose(0, 2, 1) * np.float64(scale)
        speed[rows, index] = track.speeds.speed * scale
        if track.pose.scores is not None:
            confidence[rows, :, index] = track.pose.scores
    attributes: dict[str, Any] = {"ds_type": "poses", "time_unit": "seconds", "space_unit": unit}
    if len(time_s) > 1:
        attributes["fps"] = usual_rate_hz(time_s)
    return xr.Dataset(
        data_vars={
            "position": (("time", "space", "keypoint", "individual"), position),
            "confidence": (("time", "keypoint", "individual"), confidence),
            "speed": (("time", "individual"), speed),
        },
        coords={"time": time_s, "space": ["x", "y"], "keypoint": keypoints} | _individuals(sources),
        attrs=attributes,
    )


def _individuals(sources: Sequence[LoadedInput]) -> dict[str, Any]:
    """The coordinates that say who each individual is. Text that is not known is empty, since netCDF has no null."""
    tracks = [track for source in sources for track in source.tracks]
    recordings = [source.name for source in sources for _ in source.tracks]
    names = [track.name for track in tracks]
    columns: dict[str, Any] = {
        "individual": [f"{recording}, track {name}" for recording, name in zip(recordings, names, strict=True)],
        "recording": recordings,
        "track": names,
        "arena_name": [track.arena_name or "" for track in tracks],
    }
    if any(track.class_name for track in tracks):
        columns["class_name"] = [track.class_name or "" for track in tracks]
    for name, values in metadata_columns([track.metadata for track in tracks], _OWN_NAMES).items():
        columns[name] = values.tolist() if values.dtype == float else values.astype("str").fillna("").tolist()
    return {name: ("individual", values) for name, values in columns.items()}


def _provenance(gathered: Gathered) -> dict[str, str]:
    """As plain text, so that the dataset can be saved as netCDF."""
    return {
        "source_software": "rigtrack",
        "rigtrack": version("rigtrack"),
        "missing": "\n".join(f"{name}: {' '.join(sentences)}" for name, sentences in gathered.missing.items()),
        "remarks": "\n".join(gathered.remarks),
    }


def _common_unit(sources: Sequence[LoadedInput], in_picture: bool) -> str:
    if not in_picture and all(source.scale_to("mm") for source in sources):
        return "mm"
    without_pixels = [source.name for source in sources if not source.scale_to("px")]
    if not without_pixels:
        return "px"
    if in_picture:
        raise RigtrackError(f"{some_of(without_pixels)} has only millimetres, and no pixels. Leave in_picture out.")
    raise RigtrackError(f"{some_of(without_pixels)} is in millimetres, and other inputs have no scale. Give mm_per_px.")


def _common_keypoints(tracks: Sequence[LoadedTrack]) -> list[str]:
    bodies = list(dict.fromkeys(tuple(track.pose.names) for track in tracks if track.pose))
    if len(bodies) > 1:
        raise RigtrackError(
            f"The animals have different keypoints: ({some_of(bodies[0])}) and ({some_of(bodies[1])}). "
            f"Choose the same for all with options=ReadOptions(keypoints=...). {_ONE_AT_A_TIME}"
        )
    return list(bodies[0])


def _common_times_s(sources: Sequence[LoadedInput], numbers_at_a_time: int) -> np.ndarray:
    """The times of all the inputs, and further ones in their gaps, so that movement takes no step across a gap."""
    time_s = np.unique(np.concatenate([source.time_s for source in sources]))
    rate_hz = max(usual_rate_hz(source.time_s) or 0 for source in sources)
    if not rate_hz:
        return time_s
    time_s = time_s[np.diff(time_s, prepend=-np.inf) > SAME_TIME_SHARE / rate_hz]
    intervals = np.diff(time_s) * rate_hz
    intervals = np.where(intervals < GAP_INTERVALS, 1, np.round(intervals))
    if intervals.sum() * numbers_at_a_time > MAX_NUMBERS:
        raise RigtrackError(
            f"A dataset has room for every track at every time, which would be over {MAX_NUMBERS:,} numbers here. "
            "Load fewer inputs, or load them as a table with rigtrack.load."
        )
    places = np.append(0, np.cumsum(intervals))
    time_s = np.interp(np.arange(places[-1] + 1), places, time_s)
    for source in sources:
        # Among the times of another clock, each of its samples would have a gap on either side.
        if len(source.time_s) > 1 and len(sources) > 1 and np.median(np.diff(_nearest(time_s, source.time_s))) > 1:
            raise RigtrackError(f"The frames of {source.name} are at other times than the others'. {_ONE_AT_A_TIME}")
    return time_s


def _nearest(axis_s: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """The place on the axis of each time."""
    return np.searchsorted((axis_s[:-1] + axis_s[1:]) / 2, time_s)


def _wants_plural_names() -> bool:
    """Whether the movement that is installed is an earlier one, as it is on Python 3.11."""
    try:
        major, minor, *_ = version("movement").split(".")
    except PackageNotFoundError:
        return False
    return (int(major), int(minor)) < FIRST_SINGULAR_MOVEMENT
