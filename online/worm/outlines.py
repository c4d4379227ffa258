"""The kernels that read a frame's pixels: the sub-pixel outlines of whatever stands out, and sections across a worm.

Contrast is measured against the floor of the same frame, so neither a resting worm nor a moving plate needs a history.
It is computed only where it is asked for: at a sparse grid of probes, and along the outlines that those lead to.
"""

import math

import numpy as np

from ...core.jit import Record, Records, kernel, lean_kernel, long_kernel
from .segmentation import CLUTTER_STEP, LocalBackground, Segmentation

LOOP = np.dtype(
    [(name, "f8") for name in ("x", "y", "area", "perimeter", "left", "top", "right", "bottom")]
    + [(name, "i8") for name in ("first", "end", "at_edge")]
)
"""A closed outline: rows `first` to `end` of a list of points, of which the last repeats the first. The inside is to
the right as the picture is seen, and a hole's area is negative."""

MAX_LOOPS, MAX_POINTS = 8192, 1 << 19
SEED_LEVEL = 1.5
"""A blob is outlined only if some probe in it has this many times the threshold."""


@lean_kernel
def _contrast(value: float, x: float, y: float, floor: LocalBackground, lens: Segmentation) -> float:
    levels = floor.levels
    u = min(max((x - floor.first_px) / floor.pitch_px, 0.0), levels.shape[1] - 1.001)
    v = min(max((y - floor.first_px) / floor.pitch_px, 0.0), levels.shape[0] - 1.001)
    column, row = int(u), int(v)
    upper = levels[row, column] + (u - column) * (levels[row, column + 1] - levels[row, column])
    lower = levels[row + 1, column] + (u - column) * (levels[row + 1, column + 1] - levels[row + 1, column])
    level = upper + (v - row) * (lower - upper)
    excess = value - floor.black - level
    return -excess * lens.usual_background / max(level, lens.usual_background / 3) if lens.is_dark else excess


@lean_kernel
def _excess(
    luma: np.ndarray, columns: int, rows: int, column: int, row: int, floor: LocalBackground, lens: Segmentation
) -> float:
    """The contrast beyond the threshold at a point of the grid. Nothing stands out beyond the picture."""
    if not (0 <= column < columns and 0 <= row < rows):
        return -lens.threshold
    left, top = column * lens.pitch_px, row * lens.pitch_px
    contrast = _mean_contrast(luma, left, top, floor, lens)
    if len(floor.clutter) and floor.clutter[np.uint64(top), np.uint64(left)]:
        # A dark worm takes its share of the light that a speck has left.
        speck = floor.clutter[top, left] * CLUTTER_STEP * lens.threshold
        contrast = (contrast - speck) / (max(1 - speck / lens.usual_background, 0.5) if lens.is_dark else 1.0)
    return contrast - lens.threshold


@lean_kernel
def _mean_contrast(luma: np.ndarray, left: int, top: int, floor: LocalBackground, lens: Segmentation) -> float:
    side, total = lens.side_px, 0
    for y in range(np.uint64(top), np.uint64(top + side)):
        for x in range(np.uint64(left), np.uint64(left + side)):
            total += np.int64(luma[y, x])
    return _contrast(total / (side * side), left + (side - 1) / 2, top + (side - 1) / 2, floor, lens)


@lean_kernel
def note_clutter(
    luma: np.ndarray, width: int, floor: LocalBackground, lens: Segmentation, left: int, top: int, is_hidden: np.ndarray
) -> None:
    """Take whatever is not hidden in a box for clutter. What is too faint to matter is left out, with its noise."""
    pitch = lens.pitch_px
    for y in range(-(-top // pitch) * pitch, min(top + len(is_hidden), len(luma) - lens.side_px + 1), pitch):
        for x in range(-(-left // pitch) * pitch, min(left + is_hidden.shape[1], width - lens.side_px + 1), pitch):
            if not is_hidden[y - top, x - left]:
                contrast = _mean_contrast(luma, x, y, floor, lens) / lens.threshold
                floor.clutter[y, x] = min(max(min(contrast, 3 * (contrast - 0.25)), 0.0) / CLUTTER_STEP, 255)


@long_kernel
def find_loops(
    luma: np.ndarray,
    width: int,
    floor: LocalBackground,
    lens: Segmentation,
    box: tuple[float, float, float, float],
    stride: int,
    least_area: float,
    points: np.ndarray,
) -> Records:
    """The outlines met by every `stride`-th row of the grid within a box of left, top, right and bottom.

    Their points are written to `points`. Blobs and holes under `least_area` are left out.
    """
    pitch, middle = lens.pitch_px, (lens.side_px - 1) // 2
    columns, rows = (width - lens.side_px) // pitch + 1, (len(luma) - lens.side_px) // pitch + 1
    left, right = max(int(box[0] - middle) // pitch, 0), min(int(box[2]) // pitch + 1, columns)
    top, bottom = max(int(box[1] - middle) // pitch, 0), min(int(box[3]) // pitch + 1, rows)
    is_met = np.zeros((max(bottom - top, 0) // stride + 1, columns), np.bool_)
    loops, count, used, budget = np.empty(MAX_LOOPS, LOOP), 0, 0, 4 * len(points)
    sign, seed, hop = -1.0 if lens.is_dark else 1.0, SEED_LEVEL * lens.threshold, (stride + 1) // 2
    limits, cells = np.empty(floor.levels.shape[1]), np.empty(columns, np.uint32)
    for column in range(columns):
        cells[column] = min(max(round((column * pitch + middle - floor.first_px) / floor.pitch_px), 0), len(limits) - 1)
    for row in range(top, bottom, stride):
        line = luma[row * pitch + middle, middle:]
        near = min(max(round((row * pitch + middle - floor.first_px) / floor.pitch_px), 0), len(floor.levels) - 1)
        for cell in range(len(limits)):
            level = floor.levels[near, cell]
            limits[cell] = sign * (level + floor.black) + seed * (
                level / lens.usual_background if lens.is_dark else 1.0
            )
        free = left
        for column in range(left, right, hop):
            if sign * line[np.uint64(column * pitch)] <= limits[cells[np.uint64(column)]] or column < free:
                continue
            if _excess(luma, columns, rows, column, row, floor, lens) < seed - lens.threshold:
                continue
            start, free = column, column + 1
            while _excess(luma, columns, rows, start - 1, row, floor, lens) > 0:
                start -= 1
            while _excess(luma, columns, rows, free, row, floor, lens) > 0:
                free += 1
            if is_met[(row - top) // stride, start]:
                continue
            loop = loops[count]
            loop["first"] = used
            is_closed = _follow(luma, columns, rows, start, row, floor, lens, is_met, top, stride, points, loop)
            budget -= loop["end"] - used
            if is_closed and _measure(points, loop) >= least_area:
                count, used = count + 1, loop["end"]
            if count == MAX_LOOPS or budget < 0:  # It bounds the time when the whole picture stands out.
                return loops[:count].copy()
    return loops[:count].copy()


@lean_kernel
def _follow(
    luma: np.ndarray,
    columns: int,
    rows: int,
    first_column: int,
    first_row: int,
    floor: LocalBackground,
    lens: Segmentation,
    is_met: np.ndarray,
    top: int,
    stride: int,
    points: np.ndarray,
    loop: Record,
) -> bool:
    """Marching squares, from a point of the grid that is inside and whose left neighbour is not. (dx, dy) leads from
    the point inside to the one outside. False if `points` ran out."""
    x, y, dx, dy, middle = first_column, first_row, -1, 0, (lens.side_px - 1) / 2
    inner, outer = _excess(luma, columns, rows, x, y, floor, lens), _excess(luma, columns, rows, x - 1, y, floor, lens)
    loop["at_edge"] = 0
    for index in range(loop["first"], len(points)):
        share = inner / (inner - outer)
        points[index, 0] = (x + share * dx) * lens.pitch_px + middle
        points[index, 1] = (y + share * dy) * lens.pitch_px + middle
        loop["end"] = index + 1
        loop["at_edge"] |= not (0 <= x + dx < columns and 0 <= y + dy < rows)
        if dx == -1:
            if x == first_column and y == first_row and index > loop["first"]:
                return True
            if y >= top and (y - top) % stride == 0 and (y - top) // stride < len(is_met):
                is_met[(y - top) // stride, x] = True
        ahead = _excess(luma, columns, rows, x - dy, y + dx, floor, lens)
        corner = _excess(luma, columns, rows, x - dy + dx, y + dx + dy, floor, lens)
        if corner > 0:
            x, y, dx, dy, inner = x - dy + dx, y + dx + dy, dy, -dx, corner
        elif ahead > 0:
            x, y, inner, outer = x - dy, y + dx, ahead, corner
        else:
            dx, dy, outer = -dy, dx, ahead
    loop["end"] = len(points)
    return False


@lean_kernel
def _measure(points: np.ndarray, loop: Record) -> float:
    """Fill in a loop's centroid, size and box, and return the size of its area."""
    area = perimeter = moment_x = moment_y = 0.0
    left = right = points[loop["first"], 0]
    top = bottom = points[loop["first"], 1]
    for index in range(loop["first"] + 1, loop["end"]):
        x0, y0, x1, y1 = points[index - 1, 0], points[index - 1, 1], points[index, 0], points[index, 1]
        cross = x0 * y1 - x1 * y0
        area, moment_x, moment_y = area + cross, moment_x + cross * (x0 + x1), moment_y + cross * (y0 + y1)
        perimeter += math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        left, right, top, bottom = min(left, x1), max(right, x1), min(top, y1), max(bottom, y1)
    loop["x"], loop["y"] = moment_x / (3 * area), moment_y / (3 * area)
    loop["area"], loop["perimeter"] = area / 2, perimeter
    loop["left"], loop["top"], loop["right"], loop["bottom"] = left, top, right, bottom
    return abs(area) / 2


@lean_kernel
def _pixel(luma: np.ndarray, width: int, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), width - 1.001), min(max(y, 0.0), len(luma) - 1.001)
    column, row = int(x), int(y)
    upper = luma[row, column] + (x - column) * (float(luma[row, column + 1]) - float(luma[row, column]))
    lower = luma[row + 1, column] + (x - column) * (float(luma[row + 1, column + 1]) - float(luma[row + 1, column]))
    return upper + (y - row) * (lower - upper)


@kernel
def cross_sections(
    luma: np.ndarray, width: int, floor: LocalBackground, lens: Segmentation, line: np.ndarray
) -> np.ndarray:
    """For rows of x, y and radius, rows of: the width at half height, that height, and the contrast on either side."""
    reach = 6
    sections, across = np.zeros((len(line), 4)), np.empty(2 * reach + 1)
    for row in range(len(line)):
        x, y, before, after = line[row, 0], line[row, 1], max(row - 1, 0), min(row + 1, len(line) - 1)
        dx, dy = line[before, 1] - line[after, 1], line[after, 0] - line[before, 0]
        step = (max(line[row, 2], 0.0) + 0.5 * lens.pitch_px) / (reach - 1)
        scale = step / max(math.sqrt(dx * dx + dy * dy), 1e-9)
        zero = _contrast(0.0, x, y, floor, lens)
        gain = _contrast(1.0, x, y, floor, lens) - zero
        for probe in range(-reach, reach + 1):
            far = probe * scale * (1.4 if abs(probe) == reach else 1.0)
            across[reach + probe] = zero + gain * _pixel(luma, width, x + far * dx, y + far * dy)
        height = max((across[reach - 1] + across[reach] + across[reach + 1]) / 3, 1e-9)
        for way in (-1, 1):
            probe = reach - 1  # From the outside in, since a worm in dark field is dimmer in its middle.
            while probe > 0 and across[reach + way * probe] < height / 2:
                probe -= 1
            inner, outer = across[reach + way * probe], across[reach + way * (probe + 1)]
            part = (inner - height / 2) / (inner - outer) if probe < reach - 1 and inner > height / 2 else 0.0
            sections[row, 0] += step * (probe + part)
        sections[row, 1], sections[row, 2], sections[row, 3] = height, across[0], across[-1]
    return sections
