"""The kernels that read a frame's pixels. None reads them all.

A pixel's contrast is its projection (see `Weights`), divided by its row's gain, less the background, times the lift
that makes up for a dim floor. Animals have positive contrast. Unsigned indices spare Numba the test for counting from
the end, which lets it vectorise the loops.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ...core.image import Image
from ...core.jit import Record, Records, lean_kernel, long_kernel
from ..linking.records import Build

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A grey picture repeats its only plane."""

BLOB = np.dtype(
    [(name, "f8") for name in ("x", "y", "reach")]  # The circle around its bounding box.
    + [(name, "i8") for name in ("left", "top", "right", "bottom", "first", "end")]
)
"""Connected pixels: rows `first` to `end` of the frame's list of x, y and contrast. `right` and `bottom` are inside."""

MAX_BLOBS = 16384
MAX_BLOB_ANIMALS = 30
"""A blob is not followed beyond this many animals' area."""
FLOOR_MEMORY_S = 3.0
"""How soon the background follows a change that could not be an animal."""
OBJECT_MEMORY_S = 40.0
"""How soon it takes in something that could be one but has no track. It never changes under a track."""
MIN_LIFT = 0.7

_BLACK, _SHIFT_X, _SHIFT_Y, _USUAL_FLOOR, _MAX_LIFT = range(3, 8)
"""What follows the three weights in a `channel`."""
_BLOBS, _PIXELS, _SEARCHED = range(3)
_MOST_BOXES = 3 * MAX_BLOBS


class Sight(NamedTuple):
    """How contrast is measured, and the memory in which blobs are built."""

    channel: np.ndarray
    background: np.ndarray
    threshold: float
    smoothing_px: int
    taken: np.ndarray
    """For each pixel whether a blob of this frame has it. Clear between frames."""
    scratch: np.ndarray
    numbers: np.ndarray
    """Room for a tally, the tracks' boxes and a fill's stack."""
    pixels: np.ndarray
    blobs: Records

    @classmethod
    def of(cls, channel: np.ndarray, background: np.ndarray, threshold: float, smoothing_px: int) -> "Sight":
        height, width = background.shape
        taken, scratch = np.zeros((height, width), np.uint8), np.empty((3, (height + 2) * (width + 2)), float32)
        numbers = np.empty((1 + _MOST_BOXES + (height // 4 + 4) * width, 4), np.int32)
        pixels, blobs = np.empty((height * width + width, 3), float32), np.empty(MAX_BLOBS, BLOB)
        return cls(channel, background, float(threshold), smoothing_px, taken, scratch, numbers, pixels, blobs)


def planes_of(image: Image) -> Planes:
    buffers = image.buffers
    return buffers[0], buffers[len(buffers) // 2], buffers[-1]


@lean_kernel
def find_blobs(
    planes: Planes,
    gains: np.ndarray,
    sight: Sight,
    tracks: Records,
    build: Build,
    interval_s: float,
    phase: int,
    period: int,
    full_stride: int,
    expected_blobs: int,
) -> tuple[int, float]:
    """Look where the tracks are expected, then scan every `period`-th row from `phase` for anything else.

    Those rows also keep the background current. If the tracks' places held fewer than `expected_blobs`, every
    `full_stride`-th row is scanned too. With `period` 0 there is no scan. Returns the number of `sight.blobs`, and
    the share of the scanned pixels that are neither floor nor known animals.
    """
    tally, boxes, guarded = sight.numbers[0], sight.numbers[1 : 1 + _MOST_BOXES], 0
    tally[_BLOBS] = tally[_PIXELS] = tally[_SEARCHED] = 0
    height, width = sight.taken.shape
    for track in tracks[:_MOST_BOXES]:
        left, top, right, bottom = _expected_box(track, interval_s)
        x, y = round(track["x"]), round(track["y"])
        if right < 0 or bottom < 0 or left >= width or top >= height:
            continue
        if not (0 <= x < width and 0 <= y < height and sight.taken[y, x]):
            _search(planes, gains, sight, left, top, right, bottom, build)
        if track["id"] >= 0:
            margin = 1 + (right - left + bottom - top) // 8
            boxes[guarded, 0], boxes[guarded, 2] = max(left - margin, 0), min(right + margin + 1, width)
            boxes[guarded, 1], boxes[guarded, 3] = top - margin, bottom + margin + 1
            guarded += 1
    is_short, strange = tally[_BLOBS] < expected_blobs, 0.0
    if period:
        strange = _scan(planes, gains, sight, boxes[:guarded], build, phase, period, interval_s * period)
        if is_short and full_stride < period:
            _scan(planes, gains, sight, boxes[:0], build, phase % full_stride, full_stride, 0.0)
    _release(sight, 0, tally[_PIXELS])
    return tally[_BLOBS], strange


@long_kernel
def project(planes: Planes, gains: np.ndarray, channel: np.ndarray, out: np.ndarray) -> None:
    """The whole picture in the background's units."""
    for y in range(len(out)):
        _project_row(planes, channel, gains[y], y, 0, out[y])


@long_kernel
def contrast_of(picture: np.ndarray, background: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """The contrast of a whole projected picture."""
    contrast = picture.copy()
    for y in range(len(contrast)):
        _subtract_row(contrast[y], background[y], channel)
    return contrast


@lean_kernel
def _project_row(planes: Planes, channel: np.ndarray, gain: float, y: int, left: int, out: np.ndarray) -> None:
    scale = float32(1) / float32(gain)
    weight, black, luma = channel[0] * scale, channel[_BLACK] * scale, planes[0][y, left:]
    for x in range(uint64(len(out))):
        out[x] = weight * float32(luma[x]) - black
    if channel[1] != 0 or channel[2] != 0:
        shift, row = uint64(channel[_SHIFT_X]), y >> int(channel[_SHIFT_Y])
        blue, red, blue_weight, red_weight = planes[1][row], planes[2][row], channel[1] * scale, channel[2] * scale
        for x in range(uint64(len(out))):
            column = (uint64(left) + x) >> shift
            out[x] += blue_weight * float32(blue[column]) + red_weight * float32(red[column])


@lean_kernel
def _subtract_row(row: np.ndarray, background: np.ndarray, channel: np.ndarray) -> None:
    """A dark animal takes away a share of the floor's light, so its contrast is lifted where the floor is dim."""
    usual, most = channel[_USUAL_FLOOR], channel[_MAX_LIFT]
    for x in range(uint64(len(row))):
        lift = min(max(usual / (abs(background[x]) + float32(1e-3)), float32(MIN_LIFT)), most)
        row[x] = (row[x] - background[x]) * lift


@lean_kernel
def _expected_box(track: Record, interval_s: float) -> tuple[int, int, int, int]:
    cos, sin, length, width = math.cos(track["angle"]), math.sin(track["angle"]), track["length"], track["width"]
    slack = 0.5 * min(interval_s * math.sqrt(track["vx"] ** 2 + track["vy"] ** 2), length)
    across = slack + math.sqrt((length * cos) ** 2 + (width * sin) ** 2) / 2
    down = slack + math.sqrt((length * sin) ** 2 + (width * cos) ** 2) / 2
    x, y = track["x"], track["y"]
    return math.floor(x - across), math.floor(y - down), math.ceil(x + across), math.ceil(y + down)


@lean_kernel
def _scan(
    planes: Planes,
    gains: np.ndarray,
    sight: Sight,
    guarded: np.ndarray,
    build: Build,
    phase: int,
    period: int,
    revisit_s: float,
) -> float:
    """Search around each run of contrast that no blob has yet. Returns the share of strange pixels."""
    height, width = sight.background.shape
    threshold, shortest, reach = float32(sight.threshold), 2 * sight.smoothing_px + 1, int(0.6 * build.length_px) + 1
    fast, slow = float32(min(revisit_s / FLOOR_MEMORY_S, 0.4)), float32(min(revisit_s / OBJECT_MEMORY_S, 0.1))
    row, strange, rows = sight.scratch[2, :width], 0, 0
    for y in range(phase, height, period):
        background, taken = sight.background[y], sight.taken[y]
        _project_row(planes, sight.channel, gains[y], y, 0, row)
        _subtract_row(row, background, sight.channel)
        if _count_fresh(row, taken, threshold) >= shortest:
            run = 0
            for x in range(width + 1):
                if x < width and row[uint64(x)] > threshold and not taken[uint64(x)]:
                    run += 1
                    continue
                # The budget bounds a frame's time when the whole picture differs from the background.
                if run >= shortest and sight.numbers[0, _SEARCHED] < 2 * height * width:
                    middle = x - 1 - run // 2
                    _search(planes, gains, sight, middle - reach, y - reach, middle + reach, y + reach, build)
                run = 0
        if revisit_s > 0:
            for index in range(len(guarded)):
                if guarded[index, 1] <= y < guarded[index, 3]:
                    for x in range(uint64(guarded[index, 0]), uint64(guarded[index, 2])):
                        row[x] = 0
            strange += _adapt(background, row, threshold, fast, slow)
        rows += 1
    return float(strange / max(rows * width, 1))


@lean_kernel
def _count_fresh(row: np.ndarray, taken: np.ndarray, threshold: float32) -> np.int32:
    above = np.int32(0)
    for x in range(uint64(len(row))):
        above = np.int32(above + (row[x] > threshold))
    fresh = np.int32(0)
    for x in range(uint64(len(row) if above else 0)):
        fresh = np.int32(fresh + ((row[x] > threshold) & (taken[x] == 0)))
    return fresh


@lean_kernel
def _adapt(background: np.ndarray, contrast: np.ndarray, threshold: float32, fast: float32, slow: float32) -> np.int32:
    """Move a row of the background towards the frame, and count the pixels that are far from it."""
    strange = np.int32(0)
    for x in range(uint64(len(contrast))):
        background[x] += contrast[x] * (slow if contrast[x] > threshold * float32(0.5) else fast)
        strange = np.int32(strange + (abs(contrast[x]) > threshold))
    return strange


@lean_kernel
def _search(
    planes: Planes, gains: np.ndarray, sight: Sight, left: int, top: int, right: int, bottom: int, build: Build
) -> None:
    """Add the whole blobs that reach into a box, widening the window around it until none of them is cut."""
    height, width = sight.background.shape
    tally, margin, step = (
        sight.numbers[0],
        2 + sight.smoothing_px + int(0.06 * build.length_px),
        1 + int(build.width_px / 6),
    )
    x0, y0, x1, y1 = left - margin, top - margin, right + margin, bottom + margin
    # The grid of seeds includes the box's middle, which is where a scan saw something.
    left, top = max(left, 0), max(top, 0)
    left, top = left + ((x0 + x1) // 2 - left) % step, top + ((y0 + y1) // 2 - top) % step
    is_whole = False
    while not is_whole:
        x0, y0, y1 = max(x0, 0), max(y0, 0), min(y1, height - 1)
        x1 = min(x0 + ((x1 - x0) | 7), width - 1)  # Whole vectors.
        window = sight.scratch[0, : (y1 - y0 + 3) * (x1 - x0 + 3)].reshape(y1 - y0 + 3, x1 - x0 + 3)
        _cut_window(planes, gains, sight, x0, y0, window)
        tally[_SEARCHED] += window.size
        # The rim gives the floor's level, which a shadow or a patch of light may have moved. A high one is trusted
        # only so far, since in a crowd the rim is not floor.
        level = float32(min(_rim_level(window), 0.75 * sight.threshold))
        cutoff, is_whole = float32(level + sight.threshold), True
        for y in range(top, min(bottom, height - 1) + 1, step):
            for x in range(left, min(right, width - 1) + 1, step):
                if not window[uint64(y - y0 + 1), uint64(x - x0 + 1)] > cutoff or tally[_BLOBS] == MAX_BLOBS:
                    continue
                blob = sight.blobs[tally[_BLOBS]]
                is_new = _fill(window, x0, y0, x, y, level, sight, blob)
                cut_left, cut_right = 0 < x0 == blob["left"], blob["right"] == x1 < width - 1
                cut_top, cut_bottom = 0 < y0 == blob["top"], blob["bottom"] == y1 < height - 1
                is_cut = cut_left or cut_right or cut_top or cut_bottom
                if is_new and not (is_cut and blob["end"] - blob["first"] < MAX_BLOB_ANIMALS * build.area_px):
                    tally[_BLOBS], tally[_PIXELS] = tally[_BLOBS] + 1, blob["end"]
                    continue
                _release(sight, blob["first"], blob["end"])
                if is_new:
                    growth = max(int(0.8 * build.length_px) + 2, (x1 - x0 + y1 - y0) // 6)
                    x0, x1 = x0 - growth * cut_left, x1 + growth * cut_right
                    y0, y1 = y0 - growth * cut_top, y1 + growth * cut_bottom
                    is_whole = False
                    break
            if not is_whole:
                break


@lean_kernel
def _cut_window(planes: Planes, gains: np.ndarray, sight: Sight, x0: int, y0: int, window: np.ndarray) -> None:
    """Write the smoothed contrast from (x0, y0) onwards, inside a border of one pixel that no fill can enter."""
    rows, columns = window.shape
    for y in range(y0, y0 + rows - 2):
        _project_row(planes, sight.channel, gains[y], y, x0, window[y - y0 + 1, 1:-1])
    for y in range(y0, y0 + rows - 2):
        _subtract_row(window[y - y0 + 1, 1:-1], sight.background[y, x0:], sight.channel)
    for _ in range(sight.smoothing_px):
        _smooth(window, sight.scratch[1, : rows * columns].reshape(rows, columns))
    for x in range(uint64(columns)):
        window[0, x] = window[rows - 1, x] = -np.inf
    for y in range(uint64(rows)):
        window[y, 0] = window[y, columns - 1] = -np.inf


@lean_kernel
def _smooth(window: np.ndarray, sums: np.ndarray) -> None:
    """Replace the inside of a window by its 3×3 means, repeating the pixels at its edge."""
    rows, columns = window.shape
    for y in range(1, rows - 1):
        window[y, 0], window[y, columns - 1] = window[y, 1], window[y, columns - 2]
        for x in range(uint64(columns - 2)):
            sums[y, x] = window[y, x] + window[y, x + uint64(1)] + window[y, x + uint64(2)]
    for y in range(1, rows - 1):
        above, below = max(y - 1, 1), min(y + 1, rows - 2)
        for x in range(uint64(columns - 2)):
            window[y, x + uint64(1)] = (sums[above, x] + sums[y, x] + sums[below, x]) * float32(1 / 9)


@lean_kernel
def _rim_level(window: np.ndarray) -> float32:
    """The mean of the middle two of the mean levels of the window's four sides."""
    rows, columns = window.shape
    top = bottom = left = right = float32(0)
    across, down = range(1, columns - 1, 1 + columns // 16), range(1, rows - 1, 1 + rows // 16)
    for x in across:
        top, bottom = top + window[1, x], bottom + window[rows - 2, x]
    for y in down:
        left, right = left + window[y, 1], right + window[y, columns - 2]
    top, bottom, left, right = top / len(across), bottom / len(across), left / len(down), right / len(down)
    return (top + bottom + left + right - max(top, bottom, left, right) - min(top, bottom, left, right)) / 2


@lean_kernel
def _fill(window: np.ndarray, x0: int, y0: int, x: int, y: int, level: float32, sight: Sight, blob: Record) -> bool:
    """Take the pixels connected to (x, y) out of the window, a run at a time, and list those that no blob has yet.

    False if that is the lesser part: windows differ in level, so a known blob comes out a little larger in another.
    """
    pixels, stack, cutoff = sight.pixels, sight.numbers[1 + _MOST_BOXES :], float32(level + sight.threshold)
    end = blob["first"] = sight.numbers[0, _PIXELS]
    left, top, right, bottom, seen = x, y, x, y, 0
    stack[0, 0], stack[0, 1], depth = x - x0 + 1, y - y0 + 1, 1
    while depth:
        depth -= 1
        start = stop = uint64(stack[depth, 0])
        row = stack[depth, 1]
        line, y = window[row], row - 1 + y0
        if not line[start] > cutoff:
            continue
        while line[start - uint64(1)] > cutoff:
            start -= uint64(1)
        while line[stop] > cutoff:
            stop += uint64(1)
        taken = sight.taken[y, x0:]
        for column in range(start, stop):
            place = uint64(end)
            pixels[place, 0], pixels[place, 1], pixels[place, 2] = np.int64(column) - 1 + x0, y, line[column] - level
            end += taken[column - uint64(1)] == 0
            taken[column - uint64(1)], line[column] = 1, -np.inf
        left, right = min(left, np.int64(start) - 1 + x0), max(right, np.int64(stop) - 2 + x0)
        top, bottom, seen = min(top, y), max(bottom, y), seen + np.int64(stop - start)
        for beside in range(row - 1, row + 2 if depth + window.shape[1] + 2 < len(stack) else 0, 2):
            line, was_on = window[beside], False
            for column in range(start - uint64(1), stop + uint64(1)):
                is_on = line[column] > cutoff
                stack[uint64(depth), 0], stack[uint64(depth), 1] = column, beside
                depth, was_on = depth + (is_on & ~was_on), is_on
    blob["left"], blob["top"], blob["right"], blob["bottom"], blob["end"] = left, top, right, bottom, end
    blob["x"], blob["y"] = (left + right) / 2, (top + bottom) / 2
    blob["reach"] = math.sqrt((right - left) ** 2 + (bottom - top) ** 2) / 2
    return 2 * (end - blob["first"]) > seen


@lean_kernel
def _release(sight: Sight, first: int, end: int) -> None:
    for index in range(uint64(first), uint64(end)):
        sight.taken[np.uint32(sight.pixels[index, 1]), np.uint32(sight.pixels[index, 0])] = 0
