"""The stages of a split model: one that finds animals in a frame, and for top-down one that poses each in a crop.

They run on any part of any frame, and give sub-pixel peaks in the canvas's coordinates.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .canvas import Canvas
from .export import Export
from .peaks import highest_peaks, local_peaks
from .poses import ArenaOf, Poses, join_classes, join_limbs
from .runtime import Runner

DEFAULT_CROP_PX = 96
"""The size that an animal is given room for, if the model has no crops to tell by."""
MIN_WINDOW_STRIDES = 4
WINDOW_MARGIN_SHARE = 1 / 8
"""A peak within this share of a window from its edge is dropped, since the network saw only part of that animal."""
SAME_PEAK_CELLS = 1.5
"""Peaks of two windows that are this near are one."""
LINE_POINTS = 10
LONGEST_LIMB_SHARE = 0.25
"""A limb is scored at `LINE_POINTS` points, and loses if it is longer than this share of the frame, as in SLEAP."""
MAX_PEAKS_PER_NODE = 100
"""Bottom-up, every peak of a node is tried with every peak of the next."""

# The columns of a centroid that a window shows, after x and y.
_SCORE = 2
_MARGIN = 3


@dataclass(frozen=True)
class Network:
    """One bare network of an export."""

    export: Export
    max_stride: int
    """The sides of its pictures are multiples of this."""
    scale: float
    """By how much it shrinks the canvas."""
    runner: Runner

    def run(self, canvas: Canvas, corners: np.ndarray, width: int, height: int) -> tuple[list[np.ndarray], float]:
        """Run on boxes of the scaled canvas. Returns the heads, and the pixels of a box per cell of the first head."""
        metadata = self.export.metadata
        is_antialiased = metadata.model_type == "single_instance"
        pictures = np.empty((len(corners), metadata.input_channels, height, width), np.float32)
        for (left, top), picture in zip(corners.tolist(), pictures, strict=True):
            canvas.cut(left, top, picture, scale=self.scale, is_antialiased=is_antialiased)
        heads = self.runner.run(pictures)
        return heads, width / heads[0].shape[3]

    def run_on_all(self, canvas: Canvas) -> tuple[list[np.ndarray], float]:
        return self.run(canvas, np.zeros((1, 2), np.int64), *self.padded_size(canvas))

    def padded_size(self, canvas: Canvas) -> tuple[int, int]:
        """The width and height of the scaled canvas, padded as the network needs."""
        width, height = canvas.size(self.scale)
        return self.padded(width), self.padded(height)

    def padded(self, length: float) -> int:
        return math.ceil(length / self.max_stride) * self.max_stride


class CentroidStage:
    """A centroid network. It can look in windows around known animals, and then finds what it would in the whole."""

    def __init__(self, network: Network, crop_px: int | None) -> None:
        self.network = network
        # A window may be off its animal by half a stride either way.
        needed = (crop_px or DEFAULT_CROP_PX) * network.scale + network.max_stride
        self._side = max(network.padded(needed), MIN_WINDOW_STRIDES * network.max_stride)
        """Of a window, in the scaled canvas."""
        self._cell_px = 1.0
        """Of the confidence map, in the canvas. It is known once the network has run."""

    @property
    def window_px(self) -> float:
        """The side of a window in the canvas."""
        return self._side / self.network.scale

    def find(self, canvas: Canvas, near: np.ndarray | None = None) -> Poses:
        """The centroids as poses of one node, the best first. With `near`, rows of x and y, only those around there."""
        size = np.array(self.network.padded_size(canvas))
        if near is not None and len(near) * self._side**2 < size.prod():
            window = np.minimum(size, self._side)
            corners = self._window_corners(near, window, size)
        else:
            window = size
            corners = np.zeros((1, 2), np.int64)
        peaks = self._peaks_in_windows(canvas, corners, window, size)
        is_off_padding = (peaks[:, :2] < canvas.size(1)).all(axis=1)
        peaks = peaks[is_off_padding & (peaks[:, _MARGIN] > WINDOW_MARGIN_SHARE * self._side)]
        if len(corners) > 1:
            peaks = self._without_repeats(peaks)
        return Poses.of(peaks[np.argsort(-peaks[:, _SCORE]), None, :_MARGIN])

    def on_grid(self, anchors: np.ndarray) -> np.ndarray:
        """Where SLEAP's own export would centre its crops."""
        return np.round(anchors / self._cell_px) * self._cell_px

    def _window_corners(self, near: np.ndarray, window: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The distinct corners of the windows around some places."""
        # A network gives the same answer only if it is moved by a multiple of its greatest stride.
        stride = self.network.max_stride
        corners = np.round((near * self.network.scale - window / 2) / stride).astype(np.int64) * stride
        corners = np.minimum(np.maximum(corners, 0), size - window)
        distinct = set(map(tuple, corners.tolist()))
        return np.array(list(distinct)).reshape(-1, 2)

    def _peaks_in_windows(
        self, canvas: Canvas, corners: np.ndarray, window: np.ndarray, size: np.ndarray
    ) -> np.ndarray:
        """Rows of x, y, score and margin: the distance from the nearest edge of its window that is not the canvas's."""
        if not len(corners):
            return np.empty((0, 4))
        network = self.network
        heads, stride = network.run(canvas, corners, *window.tolist())
        self._cell_px = stride / network.scale
        found = []
        for corner, maps in zip(corners, heads[0], strict=True):
            peaks = local_peaks(maps[0], network.export.threshold)
            places = peaks[:, :2] * stride
            before = np.where(corner > 0, places, np.inf)
            after = np.where(corner + window < size, window - places, np.inf)
            margins = np.minimum(before, after).min(axis=1)
            found.append(np.column_stack([(places + corner) / network.scale, peaks[:, _SCORE], margins]))
        return np.concatenate(found)

    def _without_repeats(self, peaks: np.ndarray) -> np.ndarray:
        """Of the windows that show an animal, believe the one that has it furthest from an edge."""
        peaks = peaks[np.argsort(-peaks[:, _MARGIN], kind="stable")]
        is_same = np.abs(peaks[:, None, :2] - peaks[:, :2]).max(axis=2) < SAME_PEAK_CELLS * self._cell_px
        repeats_earlier = np.triu(is_same, 1).any(axis=0)
        return peaks[~repeats_earlier]


class InstanceStage:
    """An instance network, which poses the animal in the middle of a crop."""

    def __init__(self, network: Network, crop_size: tuple[int, int]) -> None:
        self.network = network
        height, width = crop_size
        self._size = np.array([network.padded(int(side * network.scale)) for side in (width, height)])

    def pose(self, canvas: Canvas, centres: np.ndarray, centroids: np.ndarray) -> Poses:
        """The pose in a crop around each of the `centres`. `centroids` has each animal's x, y and score."""
        network = self.network
        corners = np.round(centres * network.scale - self._size / 2).astype(np.int64)
        heads, stride = network.run(canvas, corners, *self._size.tolist())
        peaks = highest_peaks(heads[0], network.export.threshold)
        peaks[..., :2] = (peaks[..., :2] * stride + corners[:, None]) / network.scale
        return Poses.of(peaks, centroids, classes=heads[1] if len(heads) > 1 else None)


class FullFrameStage:
    """A single-instance or bottom-up network, which needs the whole frame."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def find(self, canvas: Canvas, arena_of: ArenaOf) -> Poses:
        export = self.network.export
        heads, stride = self.network.run_on_all(canvas)
        maps = heads[0]
        cell_px = stride / self.network.scale
        to_canvas = (cell_px, cell_px, 1)
        if len(heads) == 1:
            return Poses.of(highest_peaks(maps, export.threshold) * to_canvas)

        # The second head has either a map of each class, or the part affinity field of each edge.
        fields = heads[1][0]
        in_cells = [local_peaks(heights, export.threshold)[:MAX_PEAKS_PER_NODE] for heights in maps[0]]
        in_fields = [own[:, :2].round() * (fields.shape[2] / maps.shape[3]) for own in in_cells]
        peaks = [own * to_canvas for own in in_cells]
        if export.metadata.class_names:
            return join_classes(peaks, [_sampled(fields, places[None])[0] for places in in_fields], arena_of)
        longest = LONGEST_LIMB_SHARE * max(fields.shape)
        edges = export.metadata.edge_inds
        scores = [
            _line_scores(fields[2 * edge : 2 * edge + 2], in_fields[source], in_fields[destination], longest)
            for edge, (source, destination) in enumerate(edges)
        ]
        return join_limbs(peaks, edges, scores)


def _sampled(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each plane's value, along a new last axis, at a table of x and y."""
    if not places.size:
        return np.empty((*places.shape[:2], len(planes)))
    x = np.ascontiguousarray(places[..., 0], np.float32)
    y = np.ascontiguousarray(places[..., 1], np.float32)
    values = [cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for plane in planes]
    return np.stack(values, axis=2)


def _line_scores(field: np.ndarray, sources: np.ndarray, destinations: np.ndarray, longest: float) -> np.ndarray:
    """How well the line from each source to each destination runs along a part affinity field."""
    limbs = destinations - sources[:, None]
    places = sources[:, None, None] + np.linspace(0, 1, LINE_POINTS)[:, None] * limbs[:, :, None]
    mean_field = _sampled(field, places.reshape(-1, LINE_POINTS, 2)).mean(axis=1).reshape(limbs.shape)
    lengths = np.maximum(np.linalg.norm(limbs, axis=2), 1e-6)
    alignment = (mean_field * limbs).sum(axis=2) / lengths
    return alignment + np.minimum(longest / lengths - 1, 0)
