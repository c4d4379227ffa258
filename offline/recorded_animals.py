"""A recording's tracks in the form that every writer takes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.recording.columns import points_of, to_arrow, to_rows
from ..core.recording.manifest import Manifest
from ..core.recording.reader import Recording
from .formats.animals import CENTRE, TrackedAnimal, chain_of_edges, numbered_points
from .motion.kinematics import rows_by_track
from .plate import origins_px


class Body(NamedTuple):
    """An animal's points in each of its rows, in the picture."""

    points_px: np.ndarray
    """As row, point, and x or y."""
    scores: np.ndarray | None
    names: list[str]
    edges: list[tuple[int, int]]


def animals_of_recording(recording: Recording, is_on_plate: bool = False) -> list[TrackedAnimal]:
    """An animal for each track that has points and is not excluded, in pixels.

    With `is_on_plate`, the plate's measured movement is taken out of centerlines.
    """
    tracks = recording.tracks
    manifest = recording.manifest
    has_centerline = manifest.recorded_rig.animal.has_centerline
    origin_px = np.zeros((len(tracks), 2))
    if is_on_plate and has_centerline:
        origin_px = origins_px(recording, None, None)[0]
    track = tracks["track"].to_numpy()
    included_rows = np.flatnonzero(~np.isin(track, list(recording.excluded)))
    animals = []
    for rows in rows_by_track(track, included_rows):
        own = tracks.take(to_arrow(rows))
        body = body_of(own, manifest)
        if not body.points_px.size:
            continue
        animal = TrackedAnimal(
            label=_label_of(recording, int(track[rows[0]])),
            time_s=own["time_s"].to_numpy(),
            points=body.points_px + origin_px[rows, None],
            unit="px",
            point_names=body.names,
            frame=own["frame"].to_numpy(),
            scores=body.scores,
            edges=body.edges,
            is_spine=has_centerline,
            is_head_first=has_centerline,
            metadata={key: str(value) for key, value in manifest.metadata.items()},
        )
        animals.append(animal.tidied(recording.folder))
    return [animal for animal in animals if len(animal.time_s)]


def body_of(tracks: pa.Table, manifest: Manifest) -> Body:
    """A model's keypoints, a centerline, or else the centroid, for these rows of a recording's tracks."""
    if manifest.skeleton:
        scores = to_rows(tracks["point_scores"])
        return Body(points_of(tracks), scores, manifest.skeleton.names, manifest.skeleton.edges)
    if manifest.recorded_rig.animal.has_centerline:
        points_px = points_of(tracks)
        count = points_px.shape[1]
        return Body(points_px, None, numbered_points(count), chain_of_edges(count))
    centroids_px = np.column_stack([tracks["x_px"], tracks["y_px"]])
    return Body(centroids_px[:, None], tracks["confidence"].to_numpy()[:, None], [CENTRE], [])


def _label_of(recording: Recording, track: int) -> str:
    class_name = recording.class_name(track)
    return f"{track} {class_name}" if class_name else str(track)
