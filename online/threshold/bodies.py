"""From blobs to animals: join the pieces of one, split those that touch, and turn down the rest."""

import math

import numpy as np

from ...core.jit import Record, Records, kernel, lean_kernel
from ...core.tracks import REJECTED, Flag, Reason
from ..linking.records import CROWDED, DETECTION, Build

MIN_AREA_NEW, MIN_AREA_KNOWN, MAX_AREA = 0.2, 0.1, 3.7
"""In typical animals. A known animal may fade further than a newcomer."""
MAX_LENGTH = 2.5
MIN_AREA_PAIR = 1.6
MAX_NEWCOMERS_IN_A_BLOB = 5
SPLIT_ROUNDS = 3
SPLIT_PIXELS = 150
"""About this many pixels for each animal are enough to place it within a shared blob."""

_TOUCHING, _AT_EDGE = Flag.TOUCHING.value, Flag.AT_EDGE.value
_TOO_SMALL, _TOO_LARGE, _GHOST = Reason.TOO_SMALL.value, Reason.TOO_LARGE.value, Reason.GHOST.value


@kernel
def join_pieces(blobs: Records, pixels: np.ndarray, build: Build, lacks_half: bool) -> np.ndarray:
    """Merge neighbouring blobs that together are no more than one animal, as a thin waist or a faint wing leaves.

    While half of a count is lacking, two like halves stay apart: `build` may have been measured on a pair.
    """
    xs = np.empty(len(blobs))
    for index in range(len(blobs)):
        xs[index] = blobs[index]["x"]
    order, free = np.argsort(xs), blobs[len(blobs) - 1]["end"]
    for place in range(len(order)):
        blob = blobs[order[place]]
        for later in order[place + 1 :]:
            other = blobs[later]
            if blob["end"] == blob["first"] or xs[later] - blob["x"] > 0.7 * build.length_px:
                break
            area = blob["end"] - blob["first"] + other["end"] - other["first"]
            left, top = min(blob["left"], other["left"]), min(blob["top"], other["top"])
            right, bottom = max(blob["right"], other["right"]), max(blob["bottom"], other["bottom"])
            reach = math.sqrt((right - left) ** 2 + (bottom - top) ** 2) / 2
            is_one = area <= 1.25 * build.area_px and reach <= 0.6 * math.hypot(build.length_px, build.width_px)
            is_one &= not (lacks_half and 0.35 < (other["end"] - other["first"]) / area < 0.65)
            if is_one and other["end"] > other["first"] and free + area <= len(pixels):
                middle = free + blob["end"] - blob["first"]
                pixels[free:middle] = pixels[blob["first"] : blob["end"]]
                pixels[middle : free + area] = pixels[other["first"] : other["end"]]
                blob["first"], blob["end"], other["end"], free = free, free + area, other["first"], free + area
                blob["left"], blob["top"], blob["right"], blob["bottom"] = left, top, right, bottom
                blob["x"], blob["y"], blob["reach"] = (left + right) / 2, (top + bottom) / 2, reach
    count = 0
    for index in range(len(blobs)):
        if blobs[index]["end"] > blobs[index]["first"]:
            blobs[count] = blobs[index]
            count += 1
    return blobs[:count]


@kernel
def find_bodies(
    blobs: Records,
    pixels: np.ndarray,
    background: np.ndarray,
    threshold: float,
    tracks: Records,
    first: np.ndarray,
    found: np.ndarray,
    arenas: np.ndarray,
    counts: np.ndarray,
    previous_s: float,
    build: Build,
    flags: int,
    is_wary: bool,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The detections, which all get `flags`, the rejected blobs, and the number of the others.

    `first` and `found` list the blobs in each track's reach. `is_wary` says that something large may be in the picture.
    """
    head, after = _claims(blobs, pixels, tracks, first, found, previous_s, build)
    vacancies = counts.copy()
    for track in tracks:
        vacancies[track["arena"]] -= track["id"] >= 0 and track["seen_s"] >= previous_s
    bodies = np.empty(len(tracks) + (MAX_NEWCOMERS_IN_A_BLOB + 1) * len(blobs) + 1, DETECTION)
    rejected, count, refused = np.empty(len(blobs), REJECTED), 0, 0
    height, width = background.shape
    for index in range(len(blobs)):
        blob, whole = blobs[index], bodies[len(bodies) - 1]
        own = pixels[blob["first"] : blob["end"]]
        _measure(own, threshold, whole)
        known, is_crowded = _admit(index, head, after, blobs, tracks, first, found, bodies[count:], build)
        arena = arenas[round(whole["y"]), round(whole["x"])]
        is_counted = bool(arena >= 0 and counts[arena] > 0)
        # Without a count, nothing says that a heap of known animals hides another.
        room = vacancies[arena] if is_counted else MAX_NEWCOMERS_IN_A_BLOB * (arena >= 0 and known < 2)
        parts = max(
            known + min(room, _newcomers(whole, bodies[count : count + known], is_counted, threshold, build)), 1
        )
        reason = 0
        if whole["area"] < max((MIN_AREA_KNOWN if known else MIN_AREA_NEW) * build.area_px, 2):
            reason = _TOO_SMALL
        elif whole["area"] > MAX_AREA * parts * build.area_px:
            reason = _TOO_LARGE
        elif not known:
            if whole["length"] > MAX_LENGTH * parts * build.length_px:
                reason = _TOO_LARGE
            elif _ghostliness(blob, own, background, whole["strength"]) > (0.2 if is_wary else 0.75):
                reason = _GHOST
        if reason:
            blame = rejected[refused]
            blame["x_px"], blame["y_px"], blame["area_px"], blame["reason"] = whole["x"], whole["y"], len(own), reason
            refused += 1
            continue
        is_cut = blob["left"] == 0 or blob["top"] == 0 or blob["right"] == width - 1 or blob["bottom"] == height - 1
        shared = flags | _AT_EDGE * is_cut | _TOUCHING * (parts > 1) | CROWDED * is_crowded
        if parts == 1:
            bodies[count] = whole
        else:
            _split(own, threshold, whole, bodies[count : count + parts], known, build)
        for part in range(parts):
            # Only those who came last to a crowded blob are in doubt.
            bodies[count + part]["flags"] = shared if part else shared & ~CROWDED
            bodies[count + part]["tag"] = 0
        count += parts
    return bodies[:count], rejected[:refused], len(blobs) - refused


@kernel
def _claims(
    blobs: Records,
    pixels: np.ndarray,
    tracks: Records,
    first: np.ndarray,
    found: np.ndarray,
    previous_s: float,
    build: Build,
) -> tuple[np.ndarray, np.ndarray]:
    """Each track that was just seen claims the blob nearest to where it is expected.

    A blob's claimants are `head[blob]`, `after[head[blob]]` and so on to -1: those with an identity first.
    """
    head, after = np.full(len(blobs), -1), np.full(len(tracks), -1)
    for has_id in (False, True):
        for index in range(len(tracks) - 1, -1, -1):
            track = tracks[index]
            if track["seen_s"] < previous_s or (track["id"] >= 0) != has_id:
                continue
            best, least = (
                -1,
                (0.5 * build.length_px + abs(track["x"] - track["seen_x"]) + abs(track["y"] - track["seen_y"])) ** 2,
            )
            for other in found[first[index] : first[index + 1]]:
                start, end = blobs[other]["first"], blobs[other]["end"]
                if end - start >= MIN_AREA_KNOWN * build.area_px:
                    for pixel in range(start, end, 1 + (end - start) // 24):
                        squared = (pixels[pixel, 0] - track["x"]) ** 2 + (pixels[pixel, 1] - track["y"]) ** 2
                        if squared < least:
                            best, least = other, squared
            if best >= 0:
                head[best], after[index] = index, head[best]
    return head, after


@lean_kernel
def _admit(
    blob: int,
    head: np.ndarray,
    after: np.ndarray,
    blobs: Records,
    tracks: Records,
    first: np.ndarray,
    found: np.ndarray,
    bodies: Records,
    build: Build,
) -> tuple[int, bool]:
    """Write the claimants that a blob can hold into `bodies`. Returns their number, and whether the blob is too
    small to show them all."""
    area, count, needed, is_crowded = blobs[blob]["end"] - blobs[blob]["first"], 0, 0.0, False
    index, largest = head[blob], 0.0
    while index >= 0:
        track = tracks[index]
        # Two parts of one animal would account for their blob for ever, so an unproven track must show most of a whole.
        is_proven = track["id"] >= 0 and track["has_moved"]
        size = max(track["area"], (0.5 if is_proven else 0.9) * build.area_px)
        extra = (0.35 if is_proven else 0.7) * min(size, largest) + max(size - largest, 0)
        has_room = count == 0 or area >= needed + extra
        # One animal can climb onto another, but only if they touched before and no free blob is near to be it.
        is_hidden = not has_room and track["flags"] & _TOUCHING != 0
        for other in found[first[index] : first[index + 1]]:
            is_hidden &= head[other] >= 0 or blobs[other]["end"] - blobs[other]["first"] < 0.5 * track["area"]
        if has_room or is_hidden:
            body = bodies[count]
            body["x"], body["y"], body["angle"] = track["x"], track["y"], track["angle"]
            body["length"], body["width"] = track["length"], track["width"]
            body["area"], body["strength"] = track["area"], track["strength"]
            needed, largest = needed + extra, max(largest, size)
            count, is_crowded = count + 1, is_crowded or is_hidden
        index = after[index]
    return count, bool(is_crowded)


@lean_kernel
def _newcomers(whole: Record, known: Records, is_counted: bool, threshold: float, build: Build) -> int:
    """How many animals a blob seems to hold besides the known ones.

    Spread wings add area but little mass, and one large animal has the shape of a small one.
    """
    usual_mass = build.area_px * max(build.strength - threshold, 0.1 * threshold)
    area = mass = 0.0
    for body in known:
        # Where the count says that one is missing, a track far too large may be of two animals already.
        share = min(1.0, 1.4 * build.area_px / body["area"]) if is_counted else 1.0
        area, mass = area + share * body["area"], mass + share * body["area"] * (body["strength"] - threshold)
    whole_mass = whole["area"] * (whole["strength"] - threshold)
    if whole["area"] < MIN_AREA_PAIR * build.area_px or not 0.6 < whole["strength"] / build.strength < 1.5:
        return 0
    if whole_mass - mass < (0.75 if mass else 1.2) * usual_mass:
        return 0
    stretch = whole["length"] / whole["width"] * build.width_px / build.length_px
    fill = whole["area"] / (whole["length"] * whole["width"]) * build.length_px * build.width_px / build.area_px
    if 0.75 < stretch < 1.33 and fill > 0.85:
        return 0
    newcomers = int((whole["area"] - area) / build.area_px + 0.4)
    is_solid = whole["width"] > 2.8 * build.width_px and fill > 0.85
    return 0 if is_solid or newcomers > MAX_NEWCOMERS_IN_A_BLOB else max(newcomers, 0)


@kernel
def _ghostliness(blob: Record, own: np.ndarray, background: np.ndarray, strength: float) -> float:
    """The share of a blob's rim from which it does not stand out in the frame itself.

    That is nearly all for a ghost, about half for the advancing edge of a hand, and less for an animal at a wall.
    """
    height, width = background.shape
    left, top = max(blob["left"] - 2, 0), max(blob["top"] - 2, 0)
    right, bottom = min(blob["right"] + 2, width - 1), min(blob["bottom"] + 2, height - 1)
    rim = np.concatenate(
        (
            background[top, left : right + 1].copy(),
            background[bottom, left : right + 1].copy(),
            background[top : bottom + 1, left].copy(),
            background[top : bottom + 1, right].copy(),
        )
    )
    inside = 0.0
    for pixel in range(len(own)):
        inside += background[int(own[pixel, 1]), int(own[pixel, 0])] / len(own)
    return np.sum(rim - inside > 0.6 * strength) / len(rim)


@lean_kernel
def _measure(own: np.ndarray, threshold: float, body: Record) -> None:
    """Each pixel counts for the centre and the axis by its contrast above the threshold, so a pixel that joins or
    leaves the outline does not make them jump."""
    x0, y0 = own[0, 0], own[0, 1]
    mass = x = y = xx = xy = yy = 0.0
    plain_x = plain_y = plain_xx = plain_xy = plain_yy = 0.0
    for pixel in range(np.uint64(len(own))):
        dx, dy, weight = own[pixel, 0] - x0, own[pixel, 1] - y0, max(own[pixel, 2] - threshold, 1e-3)
        mass, x, y = mass + weight, x + weight * dx, y + weight * dy
        xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
        plain_x, plain_y = plain_x + dx, plain_y + dy
        plain_xx, plain_xy, plain_yy = plain_xx + dx * dx, plain_xy + dx * dy, plain_yy + dy * dy
    area, x, y = len(own), x / mass, y / mass
    body["x"], body["y"], body["reach"] = x0 + x, y0 + y, 0.0
    body["area"], body["strength"] = area, threshold + mass / area
    body["angle"] = math.atan2(2 * (xy / mass - x * y), (xx / mass - x * x) - (yy / mass - y * y)) / 2
    x, y = plain_x / area, plain_y / area
    xx, xy, yy = plain_xx / area - x * x, plain_xy / area - x * y, plain_yy / area - y * y
    mean, spread = (xx + yy) / 2 + 1 / 12, math.sqrt((xx - yy) ** 2 / 4 + xy**2)
    body["length"], body["width"] = 4 * math.sqrt(mean + spread), 4 * math.sqrt(mean - spread)


@kernel
def build_of(own: np.ndarray, threshold: float) -> Build:
    """The build of the animal that has these rows of x, y and contrast."""
    body = np.empty(1, DETECTION)[0]
    _measure(own, threshold, body)
    return Build(body["area"], body["length"], body["width"], body["strength"])


@kernel
def _split(own: np.ndarray, threshold: float, whole: Record, parts: Records, known: int, build: Build) -> None:
    """Fit an ellipse of its own size for each animal. The first `known` start where their tracks expect them.

    A pixel counts for the nearest ellipse and for any other that covers it, since one animal can lie over another.
    """
    count, stride = len(parts), 1 + len(own) // (SPLIT_PIXELS * len(parts))
    for part in range(known, count):
        _seed(own, whole, parts, part, build)
    sizes = np.empty((count, 2))
    for part in range(count):
        # With newcomers in the blob, a known track may have been measured together with them.
        sizes[part, 0] = parts[part]["length"] if known == count else build.length_px
        sizes[part, 1] = parts[part]["width"] if known == count else build.width_px
    own = own[::stride].copy()
    distances, least, share = np.empty((count, len(own)), np.float32), np.empty(len(own), np.float32), own.copy()
    for _ in range(SPLIT_ROUNDS if known == count else 4 * SPLIT_ROUNDS):
        least[:] = np.inf
        for part in range(count):
            _distances(own, parts[part], sizes[part, 0], sizes[part, 1], distances[part], least)
        for part in range(count):
            taken, covers = 0, np.float32(0.6 if known == count else 0.0)
            for pixel in range(np.uint64(len(own))):
                place = np.uint64(taken)
                share[place, 0], share[place, 1], share[place, 2] = own[pixel, 0], own[pixel, 1], own[pixel, 2]
                taken += distances[part, pixel] <= max(least[pixel], covers)
            _measure(share[:taken] if taken else own, threshold, parts[part])
            parts[part]["area"] *= stride


@lean_kernel
def _distances(own: np.ndarray, body: Record, length: float, width: float, out: np.ndarray, least: np.ndarray) -> None:
    """Each pixel's squared distance from a body, 1 being its outline. `least` keeps the smallest so far."""
    x, y, cos, sin = np.float32(body["x"]), np.float32(body["y"]), math.cos(body["angle"]), math.sin(body["angle"])
    along_x, along_y = np.float32(2 * cos / length), np.float32(2 * sin / length)
    across_x, across_y = np.float32(-2 * sin / width), np.float32(2 * cos / width)
    for pixel in range(np.uint64(len(own))):
        dx, dy = own[pixel, 0] - x, own[pixel, 1] - y
        along, across = dx * along_x + dy * along_y, dx * across_x + dy * across_y
        out[pixel] = along * along + across * across
        least[pixel] = min(least[pixel], out[pixel])


@kernel
def _seed(own: np.ndarray, whole: Record, parts: Records, part: int, build: Build) -> None:
    """Start a newcomer along the blob's axis, at the pixel that the animals placed so far explain least."""
    distances, least = np.empty(len(own), np.float32), np.full(len(own), np.inf, np.float32)
    for other in range(max(part, 1)):
        _distances(own, parts[other] if part else whole, build.length_px, build.width_px, distances, least)
    farthest = least.argmax()
    parts[part]["x"], parts[part]["y"], parts[part]["angle"] = own[farthest, 0], own[farthest, 1], whole["angle"]
