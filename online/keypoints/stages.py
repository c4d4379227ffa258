"""The steps of a split model: one that finds animals in a frame, and for top-down one that poses each in a crop.

They run on any part of any frame, and give sub-pixel peaks in the canvas's coordinates.
"""

import math

import cv2
import numpy as np

from .canvas import Canvas
from .export import Export
from .peaks import highest_peaks, local_peaks
from .poses import ArenaOf, Poses, join_classes, join_limbs
from .runtime import Runner

LINE_POINTS, LONGEST_LIMB = 10, 0.25
"""A limb is scored at so many points, and loses if it is longer than this share of the frame. These are SLEAP's."""
MOST_LIMB_ENDS = 100


def rounded_up(length: float, multiple: int) -> int:
    return math.ceil(length / multiple) * multiple


class Network:
    def __init__(self, export: Export, max_stride: int, scale: float, runner: Runner) -> None:
        self.export, self.max_stride, self.scale, self.runner = export, max_stride, scale, runner

    def run(self, canvas: Canvas, corners: np.ndarray, width: int, height: int) -> tuple[list[np.ndarray], float]:
        """Its heads for boxes of the scaled canvas, and the pixels of that to a cell of the confidence maps."""
        metadata = self.export.metadata
        pictures = np.empty((len(corners), metadata.input_channels, height, width), np.float32)
        for (left, top), picture in zip(corners.tolist(), pictures, strict=True):
            canvas.cut(left, top, self.scale, metadata.model_type == "single_instance", picture)
        heads = self.runner.run(pictures)
        return heads, width / heads[0].shape[3]

    def padded_size(self, canvas: Canvas) -> tuple[int, int]:
        width, height = canvas.size(self.scale)
        return rounded_up(width, self.max_stride), rounded_up(height, self.max_stride)

    def run_on_all(self, canvas: Canvas) -> tuple[list[np.ndarray], float]:
        return self.run(canvas, np.zeros((1, 2), np.int64), *self.padded_size(canvas))


class Centroids:
    """A centroid network. It can look in windows around known animals, and then finds what it would in the whole."""

    def __init__(self, network: Network, crop_px: int | None) -> None:
        self.network, unit = network, network.max_stride
        self.side = max(rounded_up((crop_px or 96) * network.scale + unit, unit), 4 * unit)
        """Of a window, in the scaled canvas."""
        self.cell_px = 1.0

    def find(self, canvas: Canvas, near: np.ndarray | None = None) -> Poses:
        """With `near`, rows of x and y, only around those."""
        network, size = self.network, np.array(self.network.padded_size(canvas))
        window, corners = size, np.zeros((1, 2), np.int64)
        if near is not None and len(near) * self.side**2 < size.prod():
            # A network gives the same answer only if it is moved by a multiple of its greatest stride.
            window = np.minimum(size, self.side)
            corners = (
                np.round((near * network.scale - window / 2) / network.max_stride).astype(np.int64) * network.max_stride
            )
            corners = np.array(list({*map(tuple, np.minimum(np.maximum(corners, 0), size - window).tolist())})).reshape(
                -1, 2
            )
        found = [np.empty((0, 4))]
        if len(corners):
            (maps, *_), stride = network.run(canvas, corners, *window.tolist())
            self.cell_px = stride / network.scale
            for corner, heights in zip(corners, maps, strict=True):
                peaks = local_peaks(heights[0], network.export.threshold)
                places = peaks[:, :2] * stride
                room = np.minimum(
                    np.where(corner > 0, places, np.inf), np.where(corner + window < size, window - places, np.inf)
                )
                found.append(np.column_stack([(places + corner) / network.scale, peaks[:, 2], room.min(axis=1)]))
        peaks = np.concatenate(found)
        peaks = peaks[(peaks[:, 3] > self.side / 8) & (peaks[:, :2] < canvas.size(1)).all(axis=1)]
        if len(corners) > 1:  # Of the windows that show an animal, the one that has it nearest its middle is believed.
            peaks = peaks[np.argsort(-peaks[:, 3], kind="stable")]
            peaks = peaks[
                ~np.triu(np.abs(peaks[:, None, :2] - peaks[:, :2]).max(axis=2) < 1.5 * self.cell_px, 1).any(axis=0)
            ]
        return Poses.of(peaks[np.argsort(-peaks[:, 2]), None, :3])

    def on_grid(self, anchors: np.ndarray) -> np.ndarray:
        """Where SLEAP's own export would centre its crops."""
        return np.round(anchors / self.cell_px) * self.cell_px


class Crops:
    """An instance network."""

    def __init__(self, network: Network, crop_size: tuple[int, int]) -> None:
        self.network = network
        self._size = np.array([rounded_up(int(side * network.scale), network.max_stride) for side in crop_size[::-1]])

    def pose(self, canvas: Canvas, centres: np.ndarray, centroids: np.ndarray) -> Poses:
        corners = np.round(centres * self.network.scale - self._size / 2).astype(np.int64)
        (maps, *classes), stride = self.network.run(canvas, corners, *self._size.tolist())
        peaks = highest_peaks(maps, self.network.export.threshold)
        peaks[..., :2] = (peaks[..., :2] * stride + corners[:, None]) / self.network.scale
        return Poses.of(peaks, centroids, *classes)


class OneShot:
    """A single-instance or bottom-up network, which needs the whole frame."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def find(self, canvas: Canvas, arena_of: ArenaOf) -> Poses:
        export, scale = self.network.export, self.network.scale
        (maps, *fields), stride = self.network.run_on_all(canvas)
        to_canvas = stride / scale, stride / scale, 1
        if not fields:
            return Poses.of(highest_peaks(maps, export.threshold) * to_canvas)
        peaks = [local_peaks(heights, export.threshold)[:MOST_LIMB_ENDS] for heights in maps[0]]
        field, shrunk = fields[0][0], fields[0].shape[3] / maps.shape[3]
        cells, peaks = [own[:, :2].round() * shrunk for own in peaks], [own * to_canvas for own in peaks]
        if export.metadata.class_names:
            return join_classes(peaks, [_sampled(field, own[None])[0] for own in cells], arena_of)
        longest, edges = LONGEST_LIMB * max(field.shape), export.metadata.edge_inds
        scores = [
            _line_scores(field[2 * edge : 2 * edge + 2], cells[source], cells[destination], longest)
            for edge, (source, destination) in enumerate(edges)
        ]
        return join_limbs(peaks, edges, scores)


def _sampled(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each plane's value, along a new last axis, at a table of x and y."""
    if not places.size:
        return np.empty((*places.shape[:2], len(planes)))
    x, y = (np.ascontiguousarray(places[..., axis], np.float32) for axis in range(2))
    return np.stack(
        [cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for plane in planes], axis=2
    )


def _line_scores(field: np.ndarray, sources: np.ndarray, destinations: np.ndarray, longest: float) -> np.ndarray:
    """How well the line from each source to each destination runs along a part affinity field."""
    limbs = destinations - sources[:, None]
    places = sources[:, None, None] + np.linspace(0, 1, LINE_POINTS)[:, None] * limbs[:, :, None]
    flow = _sampled(field, places.reshape(-1, LINE_POINTS, 2)).mean(axis=1).reshape(limbs.shape)
    lengths = np.maximum(np.linalg.norm(limbs, axis=2), 1e-6)
    return (flow * limbs).sum(axis=2) / lengths + np.minimum(longest / lengths - 1, 0)
