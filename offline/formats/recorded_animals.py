"""A recording's tracks in the form that every writer takes."""

import numpy as np

from ...core.recording.columns import points_of, to_arrow, to_rows
from ...core.recording.reader import Recording
from ..motion.kinematics import rows_by_track
from ..plate import origins_px
from ..recordings import animal_of
from .animals import TrackedAnimal


def animals_of_recording(recording: Recording, is_on_plate: bool = False) -> list[TrackedAnimal]:
    """In pixels: a worm's centerline, a model's keypoints, or else the centroid. Excluded tracks are left out."""
    tracks, skeleton, is_worm = recording.tracks, recording.manifest.skeleton, animal_of(recording.manifest) == "worm"
    origin_px = origins_px(recording, None, None)[0] if is_on_plate and is_worm else np.zeros((len(tracks), 2))
    track, animals = tracks["track"].to_numpy(), []
    for rows in rows_by_track(track, np.flatnonzero(~np.isin(track, list(recording.excluded)))):
        own = tracks.take(to_arrow(rows))
        if skeleton:
            points, scores, names, edges = points_of(own), to_rows(own["point_scores"]), skeleton.names, skeleton.edges
        elif is_worm:
            points, scores = points_of(own), None
            names = [f"point_{index}" for index in range(points.shape[1])]
            edges = [(index, index + 1) for index in range(len(names) - 1)]
        else:
            points = np.column_stack([own["x_px"], own["y_px"]])[:, None]
            scores, names, edges = own["confidence"].to_numpy()[:, None], ["centre"], []
        if points.size:
            animal = TrackedAnimal(
                " ".join(filter(None, (str(track[rows[0]]), recording.class_name(int(track[rows[0]]))))),
                own["time_s"].to_numpy(),
                points + origin_px[rows, None],
                "px",
                names,
                own["frame"].to_numpy(),
                scores,
                edges,
                is_spine=is_worm,
                is_head_first=is_worm,
                metadata={key: str(value) for key, value in recording.manifest.metadata.items()},
            )
            animals.append(animal.tidied(recording.folder))
    return [animal for animal in animals if len(animal.time_s)]
