"""SLEAP's project files and its analysis files, which are both HDF5."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...core.errors import RigtrackError
from ..motion.kinematics import rows_by_track
from .animals import ReadOptions, TrackedAnimal, check_size
from .clocks import Times, kept_times_notes, times_of_frames
from .hdf5 import whole

PROVENANCE_KEY = "rigtrack_source"
"""Under it, the provenance of an export has its `Provenance`."""
TRUE_TIMES = "rigtrack_times"
"""An export's rows of frame and seconds, if the frames at its video's rate would give other times."""
_ANALYSIS_AXES = {"tracks": ["track", "xy", "node", "frame"], "point_scores": ["track", "node", "frame"]}
"""Unless the file says otherwise."""
_CENTRED_FORMAT = 1.1
"""Before this format, the origin was the corner of the top-left pixel and not its centre."""
_USERS = 0
"""The type of an instance that a user has placed or corrected."""


class Provenance(msgspec.Struct):
    """What an export says of its source."""

    missing: list[str] = []
    first_frames: list[int] = []
    """The videos are parts of one recording, and each begins at this frame of it."""


class _Project(NamedTuple):
    """A project file's tables. They are used as they are, since an array of frames by tracks is huge for a file of
    many short tracks."""

    about: dict[str, Any]
    """SLEAP's own JSON, with the skeletons."""
    source: Provenance
    instances: np.ndarray
    video: np.ndarray
    frame: np.ndarray
    track: np.ndarray
    """These three have an entry for each instance. One without a track has -1."""
    points_by_type: list[np.ndarray]
    """The user's points and the predicted ones."""
    origin_px: float
    track_names: list[str]
    videos: list[dict[str, Any]]
    true_times: np.ndarray | None


def read_slp(path: Path, file: Any, options: ReadOptions) -> list[TrackedAnimal]:
    """An animal for each track of each video in a project file."""
    project = _read_project(path, file)
    used_videos = np.unique(project.video).tolist()
    animals = []
    for number in used_videos:
        backend = project.videos[number].get("backend") or {}
        video_name = Path(str(backend.get("filename", number))).stem if len(used_videos) > 1 else ""
        rows = np.flatnonzero(project.video == number)
        notes = []
        is_tracked = project.track[rows] >= 0
        if is_tracked.any() and not is_tracked.all():
            notes.append(f"{(~is_tracked).sum():,} instances have no track, and were left out.")
            rows = rows[is_tracked]
        for own_rows in rows_by_track(project.track, rows):
            animal = _animal_of(path, project, _without_corrected(project, own_rows), options.fps, backend.get("fps"))
            label = " ".join(filter(None, (video_name, animal.label)))
            animals.append(replace(animal, label=label, notes=(*notes, *animal.notes)))
    return animals


def _read_project(path: Path, file: Any) -> _Project:
    about = json.loads(file["metadata"].attrs["json"])
    source = msgspec.convert((about.get("provenance") or {}).get(PROVENANCE_KEY, {}), Provenance)
    frames = whole(path, file["frames"])
    instances = whole(path, file["instances"])
    videos = [json.loads(one) for one in whole(path, file["videos_json"])]
    instance_counts = (frames["instance_id_end"] - frames["instance_id_start"]).astype(int)
    video = np.repeat(frames["video"], instance_counts).astype(np.int64)
    frame = np.repeat(frames["frame_idx"], instance_counts).astype(np.int64)
    if len(source.first_frames) == len(videos):
        frame += np.array(source.first_frames, np.int64)[video]
        video[:] = 0
    format_id = float(file["metadata"].attrs.get("format_id", _CENTRED_FORMAT))
    return _Project(
        about=about,
        source=source,
        instances=instances,
        video=video,
        frame=frame,
        track=instances["track"].astype(np.int64),
        points_by_type=[whole(path, file["points"]), whole(path, file["pred_points"])],
        origin_px=0.5 if format_id < _CENTRED_FORMAT else 0.0,
        track_names=[json.loads(one)[1] for one in whole(path, file["tracks_json"])],
        videos=videos,
        true_times=whole(path, file[TRUE_TIMES]) if TRUE_TIMES in file else None,
    )


def _without_corrected(project: _Project, rows: np.ndarray) -> np.ndarray:
    """A track's instances, without the predictions in the frames where the user has placed one."""
    is_users = project.instances["instance_type"][rows] == _USERS
    frame = project.frame[rows]
    return rows[is_users | ~np.isin(frame, frame[is_users])]


def _animal_of(
    path: Path, project: _Project, rows: np.ndarray, fps: float | None, stated_fps: float | None
) -> TrackedAnimal:
    """The animal that these instances of one track show."""
    track = project.track[rows[0]]
    frame = project.frame[rows]
    if track < 0 and len(np.unique(frame)) < len(rows):
        raise RigtrackError(f"{path} has several animals in a frame, and no tracks. Run SLEAP's tracking on it.")
    names, edges = _skeleton(project.about, int(project.instances["skeleton"][rows[0]]))
    points, scores = _points(project.points_by_type, project.instances[rows], len(names))
    if project.true_times is None:
        times = times_of_frames(path, frame, fps, stated_fps)
    else:
        time_s = np.interp(frame, project.true_times[:, 0], project.true_times[:, 1], left=np.nan, right=np.nan)
        times = Times(time_s, kept_times_notes(fps, stated_fps))
    return TrackedAnimal(
        label=project.track_names[track] if track >= 0 else "",
        time_s=times.time_s,
        points=points - project.origin_px,
        point_names=names,
        frame=frame,
        scores=scores,
        edges=edges,
        missing=tuple(project.source.missing),
        notes=times.notes,
    )


def read_analysis(path: Path, file: Any, options: ReadOptions) -> list[TrackedAnimal]:
    """An animal for each track of an analysis file."""
    names = [one.decode() for one in whole(path, file["node_names"])]
    edges = [tuple(edge) for edge in whole(path, file["edge_inds"]).tolist()] if "edge_inds" in file else []
    labels = [one.decode() for one in whole(path, file["track_names"])]
    stated_fps = json.loads(file.attrs.get("video_backend_metadata", "{}")).get("fps")
    animals = []
    for index in range(file["tracks"].shape[_axes(file, "tracks").index("track")]):
        points = _of_track(path, file, "tracks", index).astype(float)
        frame = np.flatnonzero(np.isfinite(points[..., 0]).any(axis=1))
        scores = _of_track(path, file, "point_scores", index)[frame] if "point_scores" in file else None
        label = labels[index] if index < len(labels) else ""
        times = times_of_frames(path, frame, options.fps, stated_fps)
        animal = TrackedAnimal(
            label=label,
            time_s=times.time_s,
            points=points[frame],
            point_names=names,
            frame=frame,
            scores=scores,
            edges=edges,
            notes=times.notes,
        )
        animals.append(animal)
    return animals


def _axes(file: Any, name: str) -> list[str]:
    return json.loads(file[name].attrs["dims"]) if "dims" in file[name].attrs else _ANALYSIS_AXES[name]


def _of_track(path: Path, file: Any, name: str, index: int) -> np.ndarray:
    """One track's part of an array, as frame, node and, for points, x or y."""
    axes = _axes(file, name)
    data = file[name]
    check_size(path, data.size // data.shape[axes.index("track")])
    rest = [axis for axis in axes if axis != "track"]
    values = data[tuple(index if axis == "track" else slice(None) for axis in axes)]
    return values.transpose([rest.index(axis) for axis in ("frame", "node", "xy")[: len(rest)]])


def _skeleton(about: dict[str, Any], index: int) -> tuple[list[str], list[tuple[int, int]]]:
    graph = about["skeletons"][index].get("nx_graph", about["skeletons"][index])
    ids = [node["id"] for node in graph["nodes"]]
    edges = [(ids.index(link["source"]), ids.index(link["target"])) for link in graph["links"]]
    return [about["nodes"][one]["name"] for one in ids], edges


def _points(tables: list[np.ndarray], instances: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The instances' points, with NaN for those that are not visible, and their scores. A user's points score 1."""
    points = np.empty((len(instances), nodes, 2))
    scores = np.ones((len(instances), nodes), np.float32)
    for kind, table in enumerate(tables):
        rows = np.flatnonzero(instances["instance_type"] == kind)
        if len(rows):
            own = table[instances["point_id_start"][rows].astype(np.int64)[:, None] + np.arange(nodes)]
            points[rows] = np.where(own["visible"][..., None], np.stack([own["x"], own["y"]], axis=2), np.nan)
            scores[rows] = 1 if kind == _USERS else own["score"]
    return points, scores
