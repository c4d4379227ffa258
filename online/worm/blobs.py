"""A frame's blobs, and the worm that one of them shows if it is not tangled."""

import math

import cv2
import numpy as np

from ...behaviour.posture import POINTS, length_of, resample
from ...core.image import Image
from ...core.jit import Record, Records, kernel
from .body import NODES, BodyPrior
from .fitting import fit, tip_to_tip
from .outlines import cross_sections, find_loops, note_clutter
from .segmentation import NO_CLUTTER, LocalBackground, Segmentation
from .shape import Shape
from .tracing import rim_of, sharpness_of, trace

RIM_POINTS = 128
"""Around one worm. Larger blobs get them as densely."""
SLENDERNESS = 4.5, 32.0
"""The least and the greatest length of a worm, in its widths."""
_NO_RIVALS = np.full(RIM_POINTS, np.inf, np.float32)


class SegmentedFrame:
    """One frame as seen through a lens. It is valid until `points` is used for another."""

    def __init__(
        self,
        image: Image,
        lens: Segmentation,
        points: np.ndarray,
        least_area_px: float,
        clutter: np.ndarray = NO_CLUTTER,
    ) -> None:
        self.segmentation, self.points = lens, points
        self._source = image.buffers[0], image.format.width, LocalBackground.of(image, lens.length_px, clutter), lens
        inset = (lens.side_px - 1) / 2
        self.view = (
            inset,
            inset,
            image.format.width - inset - lens.pitch_px,
            image.format.height - inset - lens.pitch_px,
        )
        stride = max(1, int(0.6 * lens.width_px / lens.pitch_px))
        self.contours: Records = find_loops(*self._source, self.view, stride, least_area_px, points)
        self._spare = points[self.contours[-1]["end"] if len(self.contours) else 0 :]

    def outline(self, loop: Record) -> np.ndarray:
        return self.points[loop["first"] : loop["end"]]

    def note_clutter(self, left: int, top: int, is_hidden: np.ndarray) -> None:
        note_clutter(*self._source, left, top, is_hidden)

    def boundaries(self, loop: Record, spacing_px: float) -> list[np.ndarray]:
        """The blob's outline, and then those of its holes."""
        outline, box = self.outline(loop), (loop["left"], loop["top"], loop["right"], loop["bottom"])
        rings = [(outline, loop["perimeter"])]
        for hole in find_loops(*self._source, box, 1, (0.15 * self.segmentation.width_px) ** 2, self._spare):
            ring = self._spare[hole["first"] : hole["end"]]
            if hole["area"] < 0 and cv2.pointPolygonTest(outline.astype(np.float32), ring[0].tolist(), False) > 0:
                rings.append((ring, hole["perimeter"]))
        return [rim_of(resample(ring, max(round(perimeter / spacing_px), 4) + 1)) for ring, perimeter in rings]

    def traced(self, loop: Record) -> Shape | None:
        """The worm that the blob is, if it is a plain tube: a coil or a contact makes a bulge or a branch."""
        width_px = 2 * loop["area"] / loop["perimeter"]
        slenderness = loop["perimeter"] / 2 / (1.25 * width_px)
        if loop["at_edge"] or not SLENDERNESS[0] < slenderness < SLENDERNESS[1]:
            return None
        rim = rim_of(resample(self.outline(loop), RIM_POINTS + 1))
        start = resample(trace(rim, sharpness_of(rim, max(3, round(RIM_POINTS / 2 / slenderness)))), NODES)
        guess = BodyPrior(start, length_of(start) / (NODES - 1), 0.6 * width_px, 0.01, 0.01, 0.0, 1.0)
        body, gaps, _ = fit(start, rim, _NO_RIVALS, guess, self.view, 3)
        return self.measured(body) if _is_tube(body, gaps, self.segmentation.pitch_px) else None

    def measured(self, body: np.ndarray) -> Shape:
        """Edges are put at half the contrast, where blur leaves them, whatever the threshold."""
        skirt_px = _skirt_px(body, cross_sections(*self._source, body[NODES // 4 : -NODES // 4 : 2].copy()))
        line = resample(tip_to_tip(body, skirt_px), POINTS)
        sections = cross_sections(*self._source, line)
        return Shape(body, line[:, :2].copy(), sections[:, 0], length_of(line), *_summary(line, sections))


@kernel
def _is_tube(body: np.ndarray, gaps: np.ndarray, pitch_px: int) -> bool:
    usual = np.median(body[NODES // 5 : -NODES // 5, 2])
    roughness = math.sqrt(np.mean(gaps * gaps))
    is_smooth = roughness < 0.07 * usual + 0.07 * pitch_px and np.abs(gaps).max() < 0.35 * usual + 0.3 * pitch_px
    return bool(is_smooth and body[:, 2].max() < 1.22 * usual + 0.1 * pitch_px)


@kernel
def _skirt_px(body: np.ndarray, sections: np.ndarray) -> float:
    return float(np.median(body[NODES // 4 : -NODES // 4 : 2, 2] - sections[:, 0] / 2))


@kernel
def _summary(line: np.ndarray, sections: np.ndarray) -> tuple[float, float, float, float, bool]:
    trunk, head, tail = sections[POINTS // 4 : -POINTS // 4], sections[2:7], sections[-7:-2]
    height = np.median(trunk[:, 1])
    look = math.log((head[:, 0].sum() * tail[:, 1].sum() + 1e-9) / (tail[:, 0].sum() * head[:, 1].sum() + 1e-9))
    one, other = np.median(trunk[:, 2]), np.median(trunk[:, 3])
    return float(np.median(trunk[:, 0])), line[:, 2].max(), float(height), look, bool(abs(one - other) < 0.5 * height)
