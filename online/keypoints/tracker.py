"""The keypoint tracker: one frame in, its animals' named keypoints out."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
import onnxruntime

from ...core.config.arena import Arena
from ...core.config.rig import TrackingSettings
from ...core.image import MIN_SIDE_PX, Image, ImageFormat
from ...core.jit import Records, kernel
from ...core.tracks import ANIMAL, NO_REJECTED, REJECTED, Event, Flag, Observation, Reason, Skeleton, join_records
from ..linking.linker import Linker
from ..linking.records import ADRIFT, ALIVE, DETECTION, TRUSTED, Build
from . import knocks
from .choosing import refusals
from .export import read_exports
from .model import Model
from .poses import Poses, best_pairs
from .search import Search

SURE_SCORE = 0.6
"""What scores this much is taken for an animal even before it moves."""
LINGER_S = 1.0
"""An animal that has not been seen is still looked for where it should be for this long."""
LEISURE_S = 0.25
"""For a file, or with frames this far apart, an animal that was lately there is sought in the whole of each frame."""
_HEADS = "head", "nose", "snout"


class KeypointTracker:
    """With a model that marks centroids, it follows known animals in small windows and searches for others apart."""

    def __init__(
        self,
        image_format: ImageFormat,
        settings: TrackingSettings,
        arenas: Sequence[Arena] = (),
        worker: Executor | None = None,
    ) -> None:
        self._model = model = Model(read_exports(settings.model), settings.processor)
        self._search = Search(model, image_format, settings, worker)
        self._is_offline = worker is None
        size = image_format.width, image_format.height
        # Each class has one animal in each arena, whatever the counts say.
        alone = [arena.model_copy(update={"count": None}) for arena in arenas]
        self._linkers = [Linker(alone, 1, *size) for _ in model.classes] or [Linker(arenas, settings.count, *size)]
        self._knocks = knocks.KnockWatch(self._linkers, worker)
        self._head = next((node for node, name in enumerate(model.names) if name.lower() in _HEADS), 0)
        self._length_px = 0.4 * (model.crop_px or 60)
        self._followed, self._is_lost, self._zoom = 0, False, math.nan
        self._rivals_px = np.empty((0, 2))
        """Where the last frame showed more animals than the counts allow. One of them may yet prove the real one."""
        self._rehearse()
        knocks.rehearse(Image.of_grey(np.zeros((MIN_SIDE_PX, MIN_SIDE_PX), image_format.dtype)))

    @property
    def skeleton(self) -> Skeleton:
        return Skeleton(self._model.names, self._model.edges, self._model.classes)

    @property
    def outlines_px(self) -> list[np.ndarray]:
        return self._linkers[0].outlines_px

    @property
    def appearance(self) -> dict[str, Any]:
        model = self._model
        return {
            "model_type": "+".join(export.metadata.model_type for export in model.exports),
            "sha256": [export.sha256 for export in model.exports],
            "sleap_nn_version": model.exports[0].metadata.sleap_nn_version,
            "onnxruntime_version": onnxruntime.__version__,
            "processor": model.processor,
            "is_split": model.is_split,
            "model_zoom": round(self._search.zoom, 4),
        }

    @property
    def is_settled(self) -> bool:
        has_all = not any(linker.is_short for linker in self._linkers)
        return self._search.searches >= 8 or (self._search.has_zoom and (has_all or not self._model.window_px))

    def prime(self, images: list[Image]) -> None:
        self._search.prime(images)

    def masker(self) -> None:
        """A model has no mask."""

    def retune(self, settings: TrackingSettings) -> None:
        """A model has none of those settings."""

    def refind(self, image: Image, expected: np.ndarray, reach_px: np.ndarray) -> Observation:
        """Those of the `expected` animals that are each within its reach in a frame that was passed over."""
        near_px = np.column_stack([expected["x_px"], expected["y_px"]])
        poses = self._model.predict(self._search.canvas(image), self._arena_of, near_px)
        apart = (
            np.linalg.norm(near_px[:, None] - poses.anchors, axis=2)
            / (reach_px + 2 * np.sqrt(expected["area_px"]))[:, None]
        )
        pairs = [pair for pair in sorted(best_pairs(-np.minimum(apart, 1))) if apart[pair] < 1]
        known, found = np.array(pairs, np.int64).reshape(-1, 2).T
        animals, (_, lengths_px, headings_rad) = expected[known], _detections(poses, self._head, self._build)
        body = _describe(animals, poses, found, lengths_px, headings_rad)
        return Observation(animals, NO_REJECTED, (), body)

    @property
    def _build(self) -> Build:
        length_px = self._length_px
        return Build(length_px**2 / 4, length_px, length_px / (3 if len(self._model.names) > 1 else 1), 1.0)

    def step(self, image: Image, time_s: float) -> Observation:
        build = self._build
        moves = self._knocks.step(image, time_s, build.length_px)
        tracks = [linker.predict(time_s, build) for linker in self._linkers]
        tracks = tracks[0] if len(tracks) == 1 else np.concatenate(tracks)
        is_near = tracks["seen_s"] >= min(time_s - LINGER_S, self._linkers[0].previous_s)
        is_complete = all(linker.is_counted and not linker.is_short for linker in self._linkers)
        found, events = self._search.tend(image, time_s, self._followed, self._is_lost, is_complete)
        near_px = np.column_stack([tracks["x"][is_near], tracks["y"][is_near]])
        near_px = _with_others(
            near_px, np.vstack([found, self._rivals_px]), self._model.window_px, 2 if is_complete else len(found) + 2
        )
        poses = self._model.predict(self._search.canvas(image), self._arena_of, near_px)
        poses, refused = self._chosen(poses, tracks[is_near])
        has_time = self._is_offline or time_s - self._linkers[0].previous_s >= LEISURE_S
        if len(poses.anchors) < self._search.lately_followed and has_time and self._model.window_px:
            poses, refused = self._chosen(
                self._model.predict(self._search.canvas(image), self._arena_of), tracks[is_near]
            )
        if self._search.zoom != self._zoom:
            self._zoom, events = self._search.zoom, (*events, Event("appearance", self.appearance))
        observation = self._link(poses, time_s, build)
        self._followed, self._is_lost = len(observation.animals), len(observation.animals) < self._followed
        rejected = join_records([refused, observation.rejected], REJECTED) if len(refused) else observation.rejected
        return observation._replace(rejected=rejected, events=moves + events + observation.events)

    def _chosen(self, poses: Poses, tracks: Records) -> tuple[Poses, np.ndarray]:
        """The poses that are taken for animals, and the others as rejected blobs."""
        counts = self._linkers[0].counts * (not self._model.classes)
        reasons = refusals(poses, self._arena_of(poses.anchors), counts, tracks, self._length_px)
        self._rivals_px = poses.anchors[reasons == Reason.OVER_COUNT]
        if not reasons.any():
            return poses, NO_REJECTED
        refused = [
            (x, y, self._length_px**2 / 4, reason)
            for (x, y), reason in zip(poses.anchors.tolist(), reasons.tolist(), strict=True)
            if reason
        ]
        return poses.chosen(reasons == 0), np.array(refused, REJECTED)

    def _arena_of(self, points_px: np.ndarray) -> np.ndarray:
        labels = self._linkers[0].arenas
        x, y = np.clip(points_px.round(), 0, np.subtract(labels.shape[::-1], 1)).astype(np.int64).T
        return labels[y, x]

    def _link(self, poses: Poses, time_s: float, build: Build) -> Observation:
        detections, lengths_px, headings_rad = _detections(poses, self._head, build)
        if self._knocks.is_disturbed:
            detections["flags"] |= Flag.DISTURBED.value | ADRIFT
        classes = len(self._model.classes)
        members = [np.flatnonzero(column) for column in poses.classes.T] or [np.arange(len(detections))]
        linked = [
            linker.link(detections[rows], time_s, build) for linker, rows in zip(self._linkers, members, strict=True)
        ]
        rows = np.concatenate([own[linker.sources()] for linker, own in zip(self._linkers, members, strict=True)])
        animals, rejected, events = linked[0][:3]
        if classes:
            for kind, one in enumerate(linked):
                one.animals["track"] = one.animals["track"] * classes + kind
            animals = join_records([one.animals for one in linked], ANIMAL)
            order = np.argsort(animals["track"])
            animals, rows = animals[order], rows[order]
            rejected, events = join_records([one.rejected for one in linked], REJECTED), ()
        animals["area_px"], body = build.area_px, _describe(animals, poses, rows, lengths_px, headings_rad)
        if len(rows) and (longest_px := float(lengths_px[rows].max())) > 0:
            self._length_px += 0.05 * (max(longest_px, 8) - self._length_px)
        return Observation(animals, rejected, events, body)

    def _rehearse(self) -> None:
        """Link a made-up animal, so that no frame waits for Numba."""
        linkers, length_px = self._linkers, self._length_px
        self._linkers = [Linker((), 1, 16, 16) for _ in linkers]
        poses = Poses.of(np.ones((1, len(self._model.names), 3)), None, np.ones((1, len(self._model.classes))))
        build = Build(1.0, 1.0, 1.0, 1.0)
        self._link(self._chosen(poses, self._linkers[0].predict(0.0, build))[0], 0.0, build)
        best_pairs(np.ones((1, 1)))
        self._linkers, self._length_px = linkers, length_px


def _describe(
    animals: np.ndarray, poses: Poses, rows: np.ndarray, lengths_px: np.ndarray, headings_rad: np.ndarray
) -> dict[str, np.ndarray]:
    """Put the measures of these rows of the poses in `animals`, and return their other columns."""
    peaks = poses.peaks[rows].astype(np.float32)
    animals["length_px"], animals["width_px"] = lengths_px[rows], 0
    # The keypoints give the finer position, but their mean jumps when one is missing.
    centres_px = poses.peaks[rows, :, :2].mean(axis=1)
    animals["x_px"], animals["y_px"] = np.where(np.isnan(centres_px), poses.anchors[rows], centres_px).T
    animals["confidence"] = np.minimum(peaks[..., 2].mean(axis=1), 1)
    np.copyto(animals["heading_rad"], headings_rad[rows], where=np.isfinite(headings_rad[rows]), casting="same_kind")
    return {"points_x_px": peaks[..., 0], "points_y_px": peaks[..., 1], "point_scores": peaks[..., 2]}


def _with_others(known_px: np.ndarray, found_px: np.ndarray, window_px: float | None, most: int) -> np.ndarray:
    """The known places, and up to `most` others that their windows would miss."""
    if not len(found_px) or not window_px:
        return known_px
    apart_px = np.abs(found_px[:, None] - known_px).max(axis=2).min(axis=1, initial=np.inf)
    return np.vstack([known_px, found_px[apart_px > window_px / 8][:most]])


@kernel
def _detections(poses: Poses, head: int, build: Build) -> tuple[Records, np.ndarray, np.ndarray]:
    """Each pose for the linker, with the distance between its farthest nodes and the direction of its head.

    The model has judged what is an animal, so each is given the typical build, and a strength that only ranks them.
    """
    peaks = poses.peaks
    detections, lengths, headings = np.zeros(len(peaks), DETECTION), np.zeros(len(peaks)), np.zeros(len(peaks))
    for index in range(len(peaks)):
        seen, own = detections[index], peaks[index][np.isfinite(peaks[index, :, 0])]
        seen["x"], seen["y"] = poses.anchors[index, 0], poses.anchors[index, 1]
        score = min(poses.merits[index], peaks[index, :, 2].mean())
        for one in range(len(own)):
            for other in range(one):
                lengths[index] = max(
                    lengths[index], math.hypot(own[one, 0] - own[other, 0], own[one, 1] - own[other, 1])
                )
        headings[index] = math.atan2(peaks[index, head, 1] - own[:, 1].mean(), peaks[index, head, 0] - own[:, 0].mean())
        has_axis = lengths[index] > 0 and math.isfinite(headings[index])
        headings[index] = headings[index] if has_axis else np.nan
        seen["angle"] = headings[index] if has_axis else 0.0
        seen["area"], seen["length"] = build.area_px, build.length_px
        seen["width"], seen["strength"] = build.width_px, 0.7 + 0.3 * min(score, 1.0)
        crowd = 0
        for other in range(len(peaks)):
            crowd += (
                math.hypot(poses.anchors[other, 0] - seen["x"], poses.anchors[other, 1] - seen["y"]) < build.length_px
            )
        if poses.merits[index] >= SURE_SCORE:
            seen["flags"] = ALIVE | TRUSTED * (crowd == 1)
    return detections, lengths, headings
