"""Running an export that cannot be split. Its points stay on its grid, and it gets only pictures of its own size."""

import itertools

import numpy as np

from .canvas import Canvas
from .export import Export
from .graph import Graph
from .poses import ArenaOf, Poses, join_classes, join_limbs
from .runtime import Runner

DEFAULT_SIZE = 512, 512
OVERLAP = 0.3


class WholeGraph:
    def __init__(self, export: Export, runner: Runner) -> None:
        self.export, self.runner, metadata = export, runner, export.metadata
        crop_size = metadata.crop_size if metadata.model_type.endswith(("topdown", "combined")) else None
        self._size = np.array(
            metadata.crop_size[::-1]
            if metadata.crop_size and metadata.model_type in ("centered_instance", "multi_class_topdown")
            else Graph(export.graph).export_size(metadata.input_scale, crop_size)
            or export.training_size
            or DEFAULT_SIZE
        )

    def find(self, canvas: Canvas, arena_of: ArenaOf) -> Poses:
        """A smaller frame is padded. A larger one is tiled, and each animal taken from the tile that it is most in."""
        beyond = np.maximum(np.array(canvas.size(1)) - self._size, 0)
        counts = np.ceil(beyond / (1 - OVERLAP) / self._size).astype(int) + 1
        corners = np.array(
            list(itertools.product(*(np.linspace(0, far, count) for far, count in zip(beyond, counts, strict=True))))
        )
        corners, tiles = corners.round().astype(np.int64), []
        for index, corner in enumerate(corners):
            poses = self._decoded(self._run(canvas, corner), lambda points, at=corner: arena_of(points + at))
            poses = poses.moved(lambda points, at=corner: points + at)
            nearest = np.linalg.norm(poses.anchors[:, None] - corners - self._size / 2, axis=2).argmin(axis=1)
            tiles.append(
                poses if self.export.metadata.model_type == "single_instance" else poses.chosen(nearest == index)
            )
        poses = Poses(*map(np.concatenate, zip(*tiles, strict=True)))
        if self.export.metadata.model_type == "single_instance":
            return poses.chosen(np.argsort(-poses.peaks[..., 2].sum(axis=1))[:1])
        return poses

    def pose(self, canvas: Canvas, centres: np.ndarray, centroids: np.ndarray) -> Poses:
        corners = np.round(centres - self._size / 2).astype(np.int64)
        outputs = [self._run(canvas, corner) for corner in corners]
        peaks = np.array(
            [_with_scores(one["peaks"] + at, one["peak_vals"]) for one, at in zip(outputs, corners, strict=True)]
        )
        return Poses.of(
            peaks,
            centroids,
            np.array([one["class_logits"] for one in outputs]) if "class_logits" in outputs[0] else None,
        )

    def _run(self, canvas: Canvas, corner: np.ndarray) -> dict[str, np.ndarray]:
        picture = np.empty((self.export.metadata.input_channels, *self._size[::-1]), np.float32)
        canvas.cut(int(corner[0]), int(corner[1]), 1.0, False, picture)
        outputs = self.runner.run(np.round(255 * picture[None]).astype(np.uint8))
        return {name: output[0] for name, output in zip(self.runner.names, outputs, strict=True)}

    def _decoded(self, outputs: dict[str, np.ndarray], arena_of: ArenaOf) -> Poses:
        metadata = self.export.metadata
        if metadata.model_type == "single_instance":
            return Poses.of(_with_scores(outputs["peaks"], outputs["peak_vals"])[None])
        if "instance_valid" in outputs:
            own = {name: output[outputs["instance_valid"]] for name, output in outputs.items()}
            if "peaks" not in own:
                return Poses.of(_with_scores(own["centroids"], own["centroid_vals"])[:, None])
            return Poses.of(
                _with_scores(own["peaks"], own["peak_vals"]),
                _with_scores(own["centroids"], own["centroid_vals"]),
                own.get("class_logits"),
            )
        masks = outputs["peak_mask"]
        # Only the plain bottom-up graph leaves its points in the scaled picture.
        points = outputs["peaks"] / (metadata.input_scale if "line_scores" in outputs else 1)
        peaks = [own[mask] for own, mask in zip(_with_scores(points, outputs["peak_vals"]), masks, strict=True)]
        if "class_probs" in outputs:
            return join_classes(
                peaks, [own[mask] for own, mask in zip(outputs["class_probs"], masks, strict=True)], arena_of
            )
        scores = [
            own.reshape(masks.shape[1], -1)[masks[source]][:, masks[destination]]
            for own, (source, destination) in zip(outputs["line_scores"], metadata.edge_inds, strict=True)
        ]
        return join_limbs(peaks, metadata.edge_inds, scores)


def _with_scores(points: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.concatenate([points, scores[..., None]], axis=-1)
