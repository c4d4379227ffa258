"""The kernels that read a frame's pixels. None reads them all.

A pixel's contrast is its projection (see `Appearance`), divided by its row's gain, less the background. Animals have
positive contrast. `planes` is always three arrays: a grey picture repeats its only one.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.image import Image
from ...core.jit import kernel
from ..linking.records import Build

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]

BLOB = np.dtype(
    [(name, "f8") for name in ("x", "y", "reach")]  # The circle around its bounding box.
    + [(name, "i8") for name in ("left", "top", "right", "bottom", "first", "end")]
)
"""Connected pixels: rows `first` to `end` of the frame's list of x, y and contrast. `right` and `bottom` are inside."""

MAX_BLOBS = 16384
MAX_BLOB_ANIMALS = 30
"""A blob is not followed beyond this many animals' area."""
MAX_HITS = 16384
FLOOR_MEMORY_S = 3.0
"""How soon the background follows a change that could not be an animal."""
OBJECT_MEMORY_S = 40.0
"""How soon it takes in something that could be one but has no track. It never changes under a track."""


class Sight(NamedTuple):
    """How contrast is measured, and the memory in which blobs are built."""

    channel: np.ndarray
    background: np.ndarray
    threshold: float
    smoothing_px: int
    taken: np.ndarray
    """For each pixel whether a blob of this frame has it. Clear between frames."""
    scratch: np.ndarray
    pixels: np.ndarray
    blobs: np.ndarray

    @classmethod
    def of(cls, channel: np.ndarray, background: np.ndarray, threshold: float, smoothing_px: int) -> "Sight":
        height, width = background.shape
        taken, scratch = np.zeros((height, width), np.uint8), np.empty((height + 2) * (width + 2), np.float32)
        pixels, blobs = np.empty((height * width, 3), np.float32), np.empty(MAX_BLOBS, BLOB)
        return cls(channel, background, float(threshold), smoothing_px, taken, scratch, pixels, blobs)


def planes_of(image: Image) -> Planes:
    buffers = image.buffers
    return buffers[0], buffers[len(buffers) // 2], buffers[-1]


@kernel
def find_blobs(
    planes: Planes,
    gains: np.ndarray,
    sight: Sight,
    tracks: np.ndarray,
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
    tally = np.zeros(3, np.int64)  # Blobs, their pixels, and the pixels of all windows.
    boxes = _track_boxes(tracks, interval_s)
    for box in boxes:
        _search(planes, gains, sight, box[0], box[1], box[2], box[3], build, tally)
    is_short, strange = tally[0] < expected_blobs, 0.0
    if period:
        hits, strange = _scan(planes, gains, sight, boxes, phase, period, interval_s * period)
        _search_hits(planes, gains, sight, hits, build, tally)
        if is_short and full_stride < period:
            hits, _ = _scan(planes, gains, sight, boxes[:0], phase % full_stride, full_stride, 0.0)
            _search_hits(planes, gains, sight, hits, build, tally)
    for index in range(tally[1]):
        sight.taken[int(sight.pixels[index, 1]), int(sight.pixels[index, 0])] = 0
    return tally[0], strange


@kernel
def project(planes: Planes, gains: np.ndarray, channel: np.ndarray, out: np.ndarray) -> None:
    """The whole picture in the background's units."""
    zeros = np.zeros(out.shape[1], np.float32)
    for y in range(len(out)):
        _contrast_row(planes, channel, gains[y], zeros, y, 0, out[y])


@kernel
def _contrast_row(
    planes: Planes, channel: np.ndarray, gain: float, background: np.ndarray, y: int, left: int, out: np.ndarray
) -> None:
    scale = np.float32(1 / gain)
    weight, black, luma = channel[0] * scale, channel[3] * scale, planes[0]
    start = np.uint64(left)  # Unsigned indices need no test for counting from the end, so the loops vectorise.
    for x in range(np.uint64(len(out))):
        out[x] = weight * np.float32(luma[y, start + x]) - black - background[start + x]
    if channel[1] != 0 or channel[2] != 0:
        shift, row = np.uint64(channel[4]), y >> int(channel[5])
        blue, red, blue_weight, red_weight = planes[1], planes[2], channel[1] * scale, channel[2] * scale
        for x in range(np.uint64(len(out))):
            column = (start + x) >> shift
            out[x] += blue_weight * np.float32(blue[row, column]) + red_weight * np.float32(red[row, column])


@kernel
def _track_boxes(tracks: np.ndarray, interval_s: float) -> np.ndarray:
    """Left, top, right and bottom of each body where it is expected, and whether it has an identity."""
    boxes = np.empty((len(tracks), 5), np.int64)
    for index in range(len(tracks)):
        track = tracks[index]
        cos, sin, length, width = math.cos(track["angle"]), math.sin(track["angle"]), track["length"], track["width"]
        slack = 1 + 0.05 * length + 0.5 * min(interval_s * math.sqrt(track["vx"] ** 2 + track["vy"] ** 2), length)
        across = slack + math.sqrt((length * cos) ** 2 + (width * sin) ** 2) / 2
        down = slack + math.sqrt((length * sin) ** 2 + (width * cos) ** 2) / 2
        boxes[index, 0], boxes[index, 2] = math.floor(track["x"] - across), math.ceil(track["x"] + across)
        boxes[index, 1], boxes[index, 3] = math.floor(track["y"] - down), math.ceil(track["y"] + down)
        boxes[index, 4] = track["id"] >= 0
    return boxes


@kernel
def _scan(
    planes: Planes, gains: np.ndarray, sight: Sight, boxes: np.ndarray, phase: int, period: int, revisit_s: float
) -> tuple[np.ndarray, float]:
    """Rows of y, left and right for the runs of contrast that no blob has yet, and the share of strange pixels."""
    height, width = sight.background.shape
    threshold, shortest = np.float32(sight.threshold), 2 * sight.smoothing_px + 1
    fast, slow = np.float32(min(revisit_s / FLOOR_MEMORY_S, 0.5)), np.float32(min(revisit_s / OBJECT_MEMORY_S, 0.1))
    row, hits, count, strange, rows = np.empty(width, np.float32), np.empty((MAX_HITS, 3), np.int32), 0, 0, 0
    for y in range(phase, height, period):
        background, taken = sight.background[y], sight.taken[y]
        _contrast_row(planes, sight.channel, gains[y], background, y, 0, row)
        fresh = odd = np.int32(0)
        for x in range(np.uint64(width)):
            fresh += np.int32((row[x] > threshold) & (taken[x] == 0))
            odd += np.int32(abs(row[x]) > threshold)
        run = 0
        for x in range(width + 1 if fresh >= shortest else 0):
            if x < width and row[x] > threshold and not taken[x]:
                run += 1
            elif run:
                if run >= shortest and count < MAX_HITS:
                    hits[count, 0], hits[count, 1], hits[count, 2] = y, x - run, x - 1
                    count += 1
                run = 0
        if revisit_s > 0:
            for index in range(len(boxes)):
                margin = 1 + (boxes[index, 2] - boxes[index, 0] + boxes[index, 3] - boxes[index, 1]) // 8
                if boxes[index, 4] and boxes[index, 1] - margin <= y <= boxes[index, 3] + margin:
                    for x in range(max(boxes[index, 0] - margin, 0), min(boxes[index, 2] + margin + 1, width)):
                        odd -= np.int32(abs(row[x]) > threshold)
                        row[x] = 0
            for x in range(np.uint64(width)):
                background[x] += row[x] * (slow if row[x] > threshold / np.float32(2) else fast)
        strange, rows = strange + odd, rows + 1
    return hits[:count], strange / max(rows * width, 1)


@kernel
def _search_hits(
    planes: Planes, gains: np.ndarray, sight: Sight, hits: np.ndarray, build: Build, tally: np.ndarray
) -> None:
    reach = int(0.6 * build.length_px) + 1
    for index in range(len(hits)):
        y, left, right = np.int64(hits[index, 0]), np.int64(hits[index, 1]), np.int64(hits[index, 2])
        middle = (left + right) // 2
        # The budget bounds a frame's time when the whole picture differs from the background.
        if not sight.taken[y, middle] and tally[2] < 2 * sight.taken.size:
            _search(planes, gains, sight, middle - reach, y - reach, middle + reach, y + reach, build, tally)


@kernel
def _search(
    planes: Planes,
    gains: np.ndarray,
    sight: Sight,
    left: int,
    top: int,
    right: int,
    bottom: int,
    build: Build,
    tally: np.ndarray,
) -> None:
    """Add the whole blobs that reach into a box, widening the window around it until none of them is cut."""
    height, width = sight.background.shape
    left, top, right, bottom = max(left, 0), max(top, 0), min(right, width - 1), min(bottom, height - 1)
    margin = 2 + sight.smoothing_px + int(0.05 * build.length_px)
    x0, y0, x1, y1 = left - margin, top - margin, right + margin, bottom + margin
    while left <= right and top <= bottom:
        x0, y0, x1, y1 = max(x0, 0), max(y0, 0), min(x1, width - 1), min(y1, height - 1)
        window = _cut_window(planes, gains, sight, x0, y0, x1, y1)
        tally[2] += window.size
        # The rim gives the floor's level, which a shadow or a patch of light may have moved. That is trusted less
        # than the threshold: in a crowd or beside a large animal, the rim is not floor.
        level = min(_rim_level(window), np.float32(0.75 * sight.threshold))
        is_whole = True
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                if not (is_whole and window[y - y0 + 1, np.uint64(x - x0 + 1)] > level + sight.threshold):
                    continue
                if tally[0] == MAX_BLOBS:
                    return
                blob = sight.blobs[tally[0]]
                is_new = _fill(window, x0, y0, x, y, level, sight, blob, tally[1])
                if not is_new:
                    continue
                cut_left, cut_right = 0 < x0 == blob["left"], blob["right"] == x1 < width - 1
                cut_top, cut_bottom = 0 < y0 == blob["top"], blob["bottom"] == y1 < height - 1
                is_cut = cut_left or cut_right or cut_top or cut_bottom
                if is_cut and blob["end"] - blob["first"] < MAX_BLOB_ANIMALS * build.area_px:
                    step = max(int(build.length_px / 2) + 2, (x1 - x0 + y1 - y0) // 6)
                    x0, x1 = x0 - step * cut_left, x1 + step * cut_right
                    y0, y1 = y0 - step * cut_top, y1 + step * cut_bottom
                    is_whole = False
                    continue
                for index in range(blob["first"], blob["end"]):
                    sight.taken[int(sight.pixels[index, 1]), int(sight.pixels[index, 0])] = 1
                tally[0], tally[1] = tally[0] + 1, blob["end"]
        if is_whole:
            return


@kernel
def _cut_window(planes: Planes, gains: np.ndarray, sight: Sight, x0: int, y0: int, x1: int, y1: int) -> np.ndarray:
    """The smoothed contrast from (x0, y0) to (x1, y1), inside a border of one pixel that no fill can enter."""
    rows, columns = y1 - y0 + 3, x1 - x0 + 3
    window = sight.scratch[: rows * columns].reshape(rows, columns)
    for y in range(y0, y1 + 1):
        _contrast_row(planes, sight.channel, gains[y], sight.background[y], y, x0, window[y - y0 + 1, 1:-1])
    for _ in range(sight.smoothing_px):
        _smooth(window)
    for x in range(columns):
        window[0, x] = window[rows - 1, x] = -np.inf
    for y in range(rows):
        window[y, 0] = window[y, columns - 1] = -np.inf
    return window


@kernel
def _smooth(window: np.ndarray) -> None:
    """Replace the inside of a window by its 3×3 means, repeating the pixels at its edge."""
    rows, columns = window.shape
    sums = np.empty((rows, columns), np.float32)
    for y in range(1, rows - 1):
        window[y, 0], window[y, columns - 1] = window[y, 1], window[y, columns - 2]
        for x in range(np.uint64(columns - 2)):
            sums[y, x] = window[y, x] + window[y, x + np.uint64(1)] + window[y, x + np.uint64(2)]
    for y in range(1, rows - 1):
        above, below = max(y - 1, 1), min(y + 1, rows - 2)
        for x in range(np.uint64(columns - 2)):
            window[y, x + np.uint64(1)] = (sums[above, x] + sums[y, x] + sums[below, x]) * np.float32(1 / 9)


@kernel
def _rim_level(window: np.ndarray) -> float:
    """The mean of the middle two of the mean levels of the window's four sides."""
    rows, columns = window.shape
    top = bottom = left = right = np.float32(0)
    for x in range(1, columns - 1):
        top, bottom = top + window[1, x], bottom + window[rows - 2, x]
    for y in range(1, rows - 1):
        left, right = left + window[y, 1], right + window[y, columns - 2]
    top, bottom, left, right = top / (columns - 2), bottom / (columns - 2), left / (rows - 2), right / (rows - 2)
    return np.float32((top + bottom + left + right - max(top, bottom, left, right) - min(top, bottom, left, right)) / 2)


@kernel
def _fill(
    window: np.ndarray, x0: int, y0: int, x: int, y: int, level: float, sight: Sight, blob: np.void, first: int
) -> bool:
    """Move the pixels connected to (x, y) from the window to the list. False if an earlier blob has any of them."""
    pixels, cutoff = sight.pixels, np.float32(level + sight.threshold)
    left, top, right, bottom, is_new = x, y, x, y, True
    pixels[first, 0], pixels[first, 1], pixels[first, 2] = x, y, window[y - y0 + 1, x - x0 + 1] - level
    window[y - y0 + 1, x - x0 + 1] = -np.inf
    index, end = first, first + 1
    while index < end < len(pixels) - 8:
        x, y = int(pixels[index, 0]), int(pixels[index, 1])
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        is_new &= sight.taken[np.uint64(y), np.uint64(x)] == 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                row, column = np.uint64(y + dy - y0 + 1), np.uint64(x + dx - x0 + 1)
                if window[row, column] > cutoff:
                    pixels[end, 0], pixels[end, 1], pixels[end, 2] = x + dx, y + dy, window[row, column] - level
                    window[row, column] = -np.inf
                    end += 1
        index += 1
    blob["left"], blob["top"], blob["right"], blob["bottom"] = left, top, right, bottom
    blob["x"], blob["y"] = (left + right) / 2, (top + bottom) / 2
    blob["reach"], blob["first"], blob["end"] = math.sqrt((right - left) ** 2 + (bottom - top) ** 2) / 2, first, end
    return is_new and end < len(pixels) - 8
