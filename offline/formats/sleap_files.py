"""SLEAP's project files and its analysis files, which are both HDF5."""

import json
from pathlib import Path
from typing import Any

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
_USERS = 0
"""The type of an instance that a user has placed or corrected."""


class Provenance(msgspec.Struct):
    """What an export says of its source."""

    missing: list[str] = []
    first_frames: list[int] = []
    """The videos are parts of one recording, and each begins at this frame of it."""


def read_slp(path: Path, file: Any, options: ReadOptions) -> list[TrackedAnimal]:
    """Its tables are read as they are, since an array of frames by tracks is huge for a file of many short tracks."""
    about = json.loads(file["metadata"].attrs["json"])
    source = msgspec.convert((about.get("provenance") or {}).get(PROVENANCE_KEY, {}), Provenance)
    frames, instances = (whole(path, file[name]) for name in ("frames", "instances"))
    tables = [whole(path, file[name]) for name in ("points", "pred_points")]
    # Before format 1.1, the origin was the corner of the top-left pixel.
    offset = 0.5 if float(file["metadata"].attrs.get("format_id", 1.1)) < 1.1 else 0.0
    tracks = [json.loads(one)[1] for one in whole(path, file["tracks_json"])]
    videos = [json.loads(one) for one in whole(path, file["videos_json"])]
    owner = np.repeat(np.arange(len(frames)), (frames["instance_id_end"] - frames["instance_id_start"]).astype(int))
    video, frame = (frames[name][owner].astype(np.int64) for name in ("video", "frame_idx"))
    if len(source.first_frames) == len(videos):
        frame += np.array(source.first_frames, np.int64)[video]
        video[:] = 0
    track = instances["track"].astype(np.int64)
    is_users = instances["instance_type"] == _USERS
    used_videos = np.unique(video).tolist()
    true_times = whole(path, file[TRUE_TIMES]) if TRUE_TIMES in file else None
    animals = []
    for number in used_videos:
        backend = videos[number].get("backend") or {}
        film = Path(str(backend.get("filename", number))).stem if len(used_videos) > 1 else ""
        rows = np.flatnonzero(video == number)
        notes = []
        is_tracked = track[rows] >= 0
        if is_tracked.any() and not is_tracked.all():
            notes.append(f"{(~is_tracked).sum():,} instances have no track, and were left out.")
            rows = rows[is_tracked]
        for own in rows_by_track(track, rows):
            own = own[is_users[own] | ~np.isin(frame[own], frame[own[is_users[own]]])]
            has_track = track[own[0]] >= 0
            if not has_track and len(np.unique(frame[own])) < len(own):
                raise RigtrackError(
                    f"{path} has several animals in a frame, and no tracks. Run SLEAP's tracking on it."
                )
            names, edges = _skeleton(about, int(instances["skeleton"][own[0]]))
            points, scores = _points(tables, instances[own], len(names))
            if true_times is None:
                times = times_of_frames(path, frame[own], options.fps, backend.get("fps"))
            else:
                time_s = np.interp(frame[own], true_times[:, 0], true_times[:, 1], left=np.nan, right=np.nan)
                times = Times(time_s, kept_times_notes(options.fps, backend.get("fps")))
            animal = TrackedAnimal(
                label=" ".join(filter(None, (film, tracks[track[own[0]]] if has_track else ""))),
                time_s=times.time_s,
                points=points - offset,
                point_names=names,
                frame=frame[own],
                scores=scores,
                edges=edges,
                missing=tuple(source.missing),
                notes=(*notes, *times.notes),
            )
            animals.append(animal)
    return animals


def read_analysis(path: Path, file: Any, options: ReadOptions) -> list[TrackedAnimal]:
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
        animals.append(
            TrackedAnimal(label, times.time_s, points[frame], "px", names, frame, scores, edges, notes=times.notes)
        )
    return animals


def _axes(file: Any, name: str) -> list[str]:
    return json.loads(file[name].attrs["dims"]) if "dims" in file[name].attrs else _ANALYSIS_AXES[name]


def _of_track(path: Path, file: Any, name: str, index: int) -> np.ndarray:
    """As frame, node and, for points, x or y."""
    axes, data = _axes(file, name), file[name]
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
    points, scores = np.empty((len(instances), nodes, 2)), np.ones((len(instances), nodes), np.float32)
    for kind, table in enumerate(tables):
        if len(rows := np.flatnonzero(instances["instance_type"] == kind)):
            own = table[instances["point_id_start"][rows].astype(np.int64)[:, None] + np.arange(nodes)]
            points[rows] = np.where(own["visible"][..., None], np.stack([own["x"], own["y"]], axis=2), np.nan)
            scores[rows] = 1 if kind == _USERS else own["score"]
    return points, scores
