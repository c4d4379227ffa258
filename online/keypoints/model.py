"""A SLEAP model of any kind: a frame in, poses in the frame's pixels out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import RigtrackError
from ...core.image import Image
from .canvas import Canvas
from .export import CROPPERS, Export, read_exports
from .graph import Graph
from .poses import ArenaOf, Poses
from .runtime import FAILURES, Runner
from .stages import Centroids, Crops, Network, OneShot
from .whole import WholeGraph

SPLITTABLE = "unet", "convnext"
"""The backbones that are convolutions throughout. The exporter bakes a picture's size into a transformer."""

Stage = Centroids | Crops | OneShot | WholeGraph


def one_arena(points: np.ndarray) -> np.ndarray:
    return np.zeros(len(points), np.int64)


class Model:
    def __init__(
        self, exports: Sequence[Export], processor: str | None = None, threads: int = 0, *, splits: bool = True
    ) -> None:
        self.exports, metadata = exports, exports[-1].metadata
        self.names = ["centroid"] if metadata.model_type == "centroid" else metadata.node_names
        self.edges = [] if metadata.model_type == "centroid" else exports[-1].edges
        self.classes = metadata.class_names or []
        self.crop_px = max(metadata.crop_size) if metadata.crop_size else None
        stages: list[Any] = []
        for export in exports:
            try:
                stages += (splits and self._split(export, processor, threads)) or [
                    self._whole(export, processor, threads)
                ]
            except (*FAILURES, KeyError, ValueError, IndexError) as error:
                raise RigtrackError(
                    f"The model in {export.folder} does not run as a {export.metadata.model_type} model: "
                    f"{str(error)[:300]}. Export it again with sleap-nn export, and keep the folder's files together."
                ) from None
        self._finder: Centroids | OneShot | WholeGraph = stages[0]
        self._poser: Crops | WholeGraph | None = stages[1] if stages[1:] else None
        self.is_split = not any(isinstance(stage, WholeGraph) for stage in stages)
        self.processor: str = getattr(stages[-1], "network", stages[-1]).runner.processor

    @classmethod
    def load(cls, *folders: Path | str, processor: str | None = None) -> "Model":
        return cls(read_exports([Path(folder) for folder in folders]), processor)

    @property
    def window_px(self) -> float | None:
        """The side of the canvas in which it looks for a known animal. None if it takes only whole frames."""
        return self._finder.side / self._finder.network.scale if isinstance(self._finder, Centroids) else None

    def predict(self, canvas: Canvas, arena_of: ArenaOf = one_arena, near_px: np.ndarray | None = None) -> Poses:
        """With `near_px`, a model that has a `window_px` looks only around those rows of x and y."""
        finder = self._finder
        if isinstance(finder, Centroids):
            poses = finder.find(canvas, None if near_px is None else canvas.from_frame(near_px))
        else:
            poses = finder.find(canvas, lambda points: arena_of(canvas.to_frame(points)))
        if self._poser and len(poses.anchors):
            centres = finder.on_grid(poses.anchors) if isinstance(finder, Centroids) else poses.anchors
            poses = self._poser.pose(canvas, centres, poses.peaks[:, 0])
        elif self._poser:
            poses = Poses.of(np.empty((0, len(self.names), 3)), None, np.empty((0, len(self.classes))))
        return (poses if canvas.zoom == 1 else poses.moved(canvas.to_frame)).decided(arena_of)

    def locate(self, canvas: Canvas) -> np.ndarray:
        """Rows of x and y of the animals in the whole frame, the plainest first, as cheaply as the model can tell."""
        if isinstance(self._finder, Centroids):
            return canvas.to_frame(self._finder.find(canvas).anchors)
        return self.predict(canvas).anchors

    def _split(self, export: Export, processor: str | None, threads: int) -> list[Stage]:
        """Nothing if the graph cannot be split."""
        metadata = export.metadata
        if not all(name.rpartition(":")[2] in SPLITTABLE for name in metadata.backbone.split(";")):
            return []
        try:
            parts, stages = Graph(export.graph).parts(), []
            for index, part in enumerate(parts):
                scale, crop_size = metadata.input_scale, metadata.crop_size
                if index and crop_size:  # The metadata has only the first network's.
                    scale = part.resized_to[0] / crop_size[1] if part.resized_to else 1.0
                network = Network(export, part.max_stride, scale, Runner(part.model, processor, threads))
                if crop_size and (index or metadata.model_type in CROPPERS):
                    stages.append(Crops(network, crop_size))
                elif len(parts) > 1 or metadata.model_type == "centroid":
                    stages.append(Centroids(network, self.crop_px))
                else:
                    stages.append(OneShot(network))
                _try(stages[-1], export, 4 * part.max_stride / scale)
        except (*FAILURES, ValueError, IndexError):
            return []
        return stages

    def _whole(self, export: Export, processor: str | None, threads: int) -> WholeGraph:
        _try(stage := WholeGraph(export, Runner(export.graph, processor, threads)), export, 16)
        return stage


def _try(stage: Stage, export: Export, side_px: float) -> None:
    """Run it once on a blank picture, so that what does not work fails now, and no frame waits for a compiler."""
    canvas = Canvas(Image.of_grey(np.zeros((round(side_px), 2 * round(side_px)), np.uint8)), 1.0, False)
    metadata = export.metadata
    if isinstance(stage, Centroids):
        stage.find(canvas)
        return
    if isinstance(stage, Crops) or (isinstance(stage, WholeGraph) and metadata.model_type in CROPPERS):
        poses = stage.pose(canvas, np.zeros((1, 2)), np.zeros((1, 3)))
    else:
        poses = stage.find(canvas, one_arena)
    nodes = 1 if metadata.model_type == "centroid" else len(metadata.node_names)
    if (poses.peaks.shape[1], poses.classes.shape[1]) != (nodes, len(metadata.class_names or ())):
        raise ValueError("its nodes or classes are not those of its metadata")
