"""From blobs to animals: count the animals in each blob, split those that touch, and turn down the rest.

A blob's pixels are rows of x, y and contrast, and its mass is the sum of their contrast above the threshold. These
kernels call each other, so they have to share a file.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.jit import Record, Records, kernel, lean_kernel
from ...core.tracks import REJECTED, Flag, Reason
from ..linking.records import CROWDED, DETECTION, BodySize

# What is turned down. Areas and lengths are in those of a typical animal.
MIN_AREA_NEW = 0.2
MIN_AREA_KNOWN = 0.1
"""A known animal may fade further than a newcomer."""
MIN_AREA_PX = 2
MAX_AREA = 3.7
MAX_LENGTH = 2.5
"""For each animal in a blob. They allow for spread wings, a shadow and the largest individuals."""
MAX_GHOSTLINESS = 0.75
"""See `_ghostliness`. An animal in a corner can have half."""
MAX_GHOSTLINESS_WARY = 0.2
"""While a hand may be in the picture, a newcomer has to stand out on nearly all sides."""
GHOST_RIM_PX = 2
GHOST_CONTRAST_SHARE = 0.6
"""A blob does not stand out from a part of its rim where the background explains this share of its contrast."""
COMPANION_REACH_BL = 2.0
COMPANION_SHARE = 0.75
"""A blob within this many lengths of a heavier one, with under this share of its contrast, is its limb, shadow or
reflection."""

# Which tracks a blob holds.
CLAIM_REACH_BL = 0.5
"""A track claims a blob that has a pixel within this many body lengths of its expected centre, plus its step."""
CLAIM_PIXELS = 24
"""About this many of a blob's pixels are enough to tell how near it is."""
LEAST_AREA_PROVEN = 0.5
LEAST_AREA_UNPROVEN = 0.9
"""The least area that a track is taken to need. Two parts of one animal would account for their blob for ever, so a
track that has not moved on its own must show most of a whole."""
VISIBLE_SHARE_PROVEN = 0.35
VISIBLE_SHARE_UNPROVEN = 0.7
"""The share of the smaller of two overlapping animals that must add to their blob's area."""
MIN_AREA_OF_FREE_BLOB = 0.5
"""A blob that nobody claims could be a track's animal if it has this share of the track's area."""

# How many newcomers it holds.
MAX_NEWCOMERS_IN_A_BLOB = 5
"""A blob that would need more is something else."""
MIN_AREA_PAIR = 1.6
"""A smaller blob is one large animal."""
NEWCOMER_STRENGTHS = 0.6, 1.5
"""A blob whose mean contrast is outside these multiples of the animals' is not made of them."""
MAX_AREA_OF_ONE = 1.4
"""Where the count says that an animal is missing, a track that is larger than this may be of two already."""
MIN_EXTRA_MASS = 0.75
MIN_MASS_UNKNOWN = 1.2
"""In typical animals, the mass that a blob needs beyond its known animals', or in all if none is known."""
MIN_EXCESS_SHARE = 0.1
"""A typical pixel is taken to exceed the threshold by at least this share of it, so that a mass is never 0."""
SINGLE_ELONGATIONS = 0.75, 1.33
SOLID_FILL = 0.85
"""A blob with a typical animal's elongation, that also fills its ellipse nearly as well, is one large animal."""
MAX_SOLID_WIDTH = 2.8
"""So wide a blob without gaps is a hand or a shadow, since animals side by side leave gaps."""
ROUND_UP_FROM = 0.6
"""An area counts for one more animal from this fraction of one."""

# Splitting it.
SPLIT_ROUNDS = 3
SPLIT_ROUNDS_WITH_NEWCOMERS = 12
"""Known animals start near their places, while newcomers start from a guess."""
SPLIT_PIXELS = 150
"""About this many pixels for each animal are enough to place it within a shared blob."""
COVERED_DISTANCE = 0.6
"""A pixel within this squared distance of a known animal, whose outline is at 1, counts for it whoever is nearer."""

_TOUCHING = Flag.TOUCHING.value
_AT_EDGE = Flag.AT_EDGE.value
_ACCEPTED = 0
_TOO_SMALL = Reason.TOO_SMALL.value
_TOO_LARGE = Reason.TOO_LARGE.value
_GHOST = Reason.GHOST.value


class _Claims(NamedTuple):
    """Which tracks claim each blob, and which blobs are near each track."""

    first_claimant: np.ndarray
    next_claimant: np.ndarray
    """A blob's claimants are `first_claimant[blob]`, then `next_claimant` of that track, and so on until -1."""
    first_near: np.ndarray
    near: np.ndarray
    """The blobs in a track's reach are `near[first_near[track] : first_near[track + 1]]`."""


@kernel
def find_bodies(
    blobs: Records,
    pixels: np.ndarray,
    background: np.ndarray,
    threshold: float,
    tracks: Records,
    typical: BodySize,
    first_near: np.ndarray,
    near: np.ndarray,
    arenas: np.ndarray,
    counts: np.ndarray,
    previous_s: float,
    flags: int,
    is_wary: bool,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The detections, which all get `flags`, the rejected blobs, and the number of blobs that were accepted.

    `first_near` and `near` are as in `_Claims`. `is_wary` says that something large may be in the picture.
    """
    claims = _Claims(np.full(len(blobs), -1), np.full(len(tracks), -1), first_near, near)
    _claim_blobs(claims, blobs, pixels, tracks, previous_s, typical)
    vacancies = _vacancies(counts, tracks, previous_s)
    max_ghostliness = MAX_GHOSTLINESS_WARY if is_wary else MAX_GHOSTLINESS
    bodies = np.empty(len(tracks) + (MAX_NEWCOMERS_IN_A_BLOB + 1) * len(blobs) + 1, DETECTION)
    whole = bodies[len(bodies) - 1]  # The spare record holds the measures of each blob in turn.
    rejected = np.empty(len(blobs), REJECTED)
    is_unproven = np.zeros(len(bodies), np.bool_)
    body_count = 0
    rejected_count = 0
    for index in range(len(blobs)):
        blob = blobs[index]
        own = pixels[blob["first"] : blob["end"]]
        _measure(own, threshold, whole)
        known, is_crowded = _admit_claimants(index, claims, blobs, tracks, typical, bodies[body_count:])
        arena = arenas[round(whole["y"]), round(whole["x"])]
        is_counted = bool(arena >= 0 and counts[arena] > 0)
        newcomers = _newcomers(whole, bodies[body_count : body_count + known], is_counted, threshold, typical)
        if is_counted:
            newcomers = min(newcomers, int(vacancies[arena]))
        elif arena < 0 or known >= 2:  # Without a count, nothing says that a heap of known animals hides another.
            newcomers = 0
        animals = max(known + newcomers, 1)

        reason = _reason_by_size(whole, known, animals, typical)
        if reason == _ACCEPTED and not known and _ghostliness(blob, own, background, whole) > max_ghostliness:
            reason = _GHOST
        if reason != _ACCEPTED:
            _write_rejection(rejected[rejected_count], whole, reason)
            rejected_count += 1
            continue

        if animals == 1:
            bodies[body_count] = whole
            is_unproven[body_count] = not known or not _is_proven(tracks[claims.first_claimant[index]])
        else:
            _split(own, threshold, whole, bodies[body_count : body_count + animals], known, typical)
        _write_flags(bodies[body_count : body_count + animals], flags, _is_at_edge(blob, background), is_crowded)
        body_count += animals
    kept_count = _reject_companions(bodies[:body_count], is_unproven, typical, rejected[rejected_count:])
    rejected_count += body_count - kept_count
    return bodies[:kept_count], rejected[:rejected_count], len(blobs) - rejected_count


@lean_kernel
def _is_proven(track: Record) -> bool:
    return track["id"] >= 0 and track["has_moved"] != 0


@kernel
def _vacancies(counts: np.ndarray, tracks: Records, previous_s: float) -> np.ndarray:
    """For each arena, its count less the animals that the last frame showed in it."""
    vacancies = counts.copy()
    for track in tracks:
        if track["id"] >= 0 and track["seen_s"] >= previous_s:
            vacancies[track["arena"]] -= 1
    return vacancies


@lean_kernel
def _is_at_edge(blob: Record, picture: np.ndarray) -> bool:
    height, width = picture.shape
    return blob["left"] == 0 or blob["top"] == 0 or blob["right"] == width - 1 or blob["bottom"] == height - 1


@lean_kernel
def _write_flags(bodies: Records, flags: int, is_at_edge: bool, is_crowded: bool) -> None:
    """Give the animals of one blob their flags."""
    if is_at_edge:
        flags |= _AT_EDGE
    if len(bodies) > 1:
        flags |= _TOUCHING
    for index in range(len(bodies)):
        is_in_doubt = is_crowded and index > 0  # The first claimant of a crowded blob is surely there.
        bodies[index]["flags"] = flags | CROWDED if is_in_doubt else flags
        bodies[index]["tag"] = 0


# Which tracks a blob holds.


@lean_kernel
def _claim_blobs(
    claims: _Claims, blobs: Records, pixels: np.ndarray, tracks: Records, previous_s: float, typical: BodySize
) -> None:
    """Let each track that was just seen claim a blob. A blob's claimants are listed with the identified ones first."""
    for has_id in (False, True):  # Each claimant goes to the front of the list, so the order here is the reverse.
        for index in range(len(tracks) - 1, -1, -1):
            track = tracks[index]
            if track["seen_s"] < previous_s or (track["id"] >= 0) != has_id:
                continue
            near = claims.near[claims.first_near[index] : claims.first_near[index + 1]]
            blob = _nearest_blob(track, near, blobs, pixels, typical)
            if blob >= 0:
                claims.next_claimant[index] = claims.first_claimant[blob]
                claims.first_claimant[blob] = index


@lean_kernel
def _nearest_blob(track: Record, near: np.ndarray, blobs: Records, pixels: np.ndarray, typical: BodySize) -> int:
    """Of the blobs `near`, the one with the pixel nearest to where a track is expected. -1 if none is within reach."""
    step_x = abs(track["x"] - track["seen_x"])
    step_y = abs(track["y"] - track["seen_y"])
    least_squared = (CLAIM_REACH_BL * typical.length_px + step_x + step_y) ** 2
    nearest = -1
    for index in near:
        first = blobs[index]["first"]
        end = blobs[index]["end"]
        if end - first < MIN_AREA_KNOWN * typical.least_area_share * typical.area_px:
            continue
        for pixel in range(first, end, 1 + (end - first) // CLAIM_PIXELS):
            squared = (pixels[pixel, 0] - track["x"]) ** 2 + (pixels[pixel, 1] - track["y"]) ** 2
            if squared < least_squared:
                nearest = index
                least_squared = squared
    return nearest


@lean_kernel
def _admit_claimants(
    blob: int, claims: _Claims, blobs: Records, tracks: Records, typical: BodySize, bodies: Records
) -> tuple[int, bool]:
    """Write the claimants that a blob can hold into `bodies`.

    Returns their number, and whether the blob is too small to show them all.
    """
    area = blobs[blob]["end"] - blobs[blob]["first"]
    count = 0
    is_crowded = False
    needed_area = 0.0
    largest_area = 0.0
    index = int(claims.first_claimant[blob])
    while index >= 0:
        track = tracks[index]
        is_proven = _is_proven(track)
        least_share = (LEAST_AREA_PROVEN if is_proven else LEAST_AREA_UNPROVEN) * typical.least_area_share
        own_area = max(track["area"], least_share * typical.area_px)
        visible_share = VISIBLE_SHARE_PROVEN if is_proven else VISIBLE_SHARE_UNPROVEN
        added_area = visible_share * min(own_area, largest_area) + max(own_area - largest_area, 0)
        has_room = count == 0 or area >= needed_area + added_area
        if has_room or _may_be_hidden(track, index, claims, blobs):
            _copy_shape(track, bodies[count])
            count += 1
            needed_area += added_area
            largest_area = max(largest_area, own_area)
            if not has_room:
                is_crowded = True
        index = int(claims.next_claimant[index])
    return count, is_crowded


@lean_kernel
def _may_be_hidden(track: Record, index: int, claims: _Claims, blobs: Records) -> bool:
    """One animal can climb onto another, but only if they touched before and no free blob is near to be it."""
    if not track["flags"] & _TOUCHING:
        return False
    for other in claims.near[claims.first_near[index] : claims.first_near[index + 1]]:
        is_free = claims.first_claimant[other] < 0
        if is_free and blobs[other]["end"] - blobs[other]["first"] >= MIN_AREA_OF_FREE_BLOB * track["area"]:
            return False
    return True


@lean_kernel
def _copy_shape(track: Record, body: Record) -> None:
    body["x"] = track["x"]
    body["y"] = track["y"]
    body["angle"] = track["angle"]
    body["length"] = track["length"]
    body["width"] = track["width"]
    body["area"] = track["area"]
    body["strength"] = track["strength"]


# How many newcomers it holds.


@lean_kernel
def _newcomers(whole: Record, known: Records, is_counted: bool, threshold: float, typical: BodySize) -> int:
    """How many animals a blob seems to hold besides the known ones. Spread wings add area, but little mass."""
    if whole["area"] < MIN_AREA_PAIR * typical.most_area_share * typical.area_px:
        return 0
    if not NEWCOMER_STRENGTHS[0] < whole["strength"] / typical.strength < NEWCOMER_STRENGTHS[1]:
        return 0
    known_area = 0.0
    known_mass = 0.0
    for body in known:
        share = (
            min(1.0, MAX_AREA_OF_ONE * typical.most_area_share * typical.area_px / body["area"]) if is_counted else 1.0
        )
        known_area += share * body["area"]
        known_mass += share * body["area"] * (body["strength"] - threshold)
    typical_mass = typical.area_px * max(typical.strength - threshold, MIN_EXCESS_SHARE * threshold)
    extra_mass = whole["area"] * (whole["strength"] - threshold) - known_mass
    if extra_mass < (MIN_EXTRA_MASS if known_mass else MIN_MASS_UNKNOWN) * typical_mass:
        return 0
    if _is_one_thing(whole, typical):
        return 0
    newcomers = int((whole["area"] - known_area) / typical.area_px + (1 - ROUND_UP_FROM))
    return newcomers if 0 < newcomers <= MAX_NEWCOMERS_IN_A_BLOB else 0


@lean_kernel
def _is_one_thing(whole: Record, typical: BodySize) -> bool:
    """Whether a blob has the shape of one large animal, or of something solid, and so not that of several animals."""
    elongation = whole["length"] / whole["width"] * typical.width_px / typical.length_px
    fill = whole["area"] / (whole["length"] * whole["width"]) * typical.length_px * typical.width_px / typical.area_px
    has_animal_shape = SINGLE_ELONGATIONS[0] < elongation < SINGLE_ELONGATIONS[1]
    is_wide = whole["width"] > MAX_SOLID_WIDTH * typical.width_px
    return fill > SOLID_FILL and (has_animal_shape or is_wide)


# What is turned down.


@lean_kernel
def _reason_by_size(whole: Record, known: int, animals: int, typical: BodySize) -> int:
    """The `Reason` why a blob cannot be so many animals, of which some are known, or else `_ACCEPTED`."""
    min_area = MIN_AREA_KNOWN if known else MIN_AREA_NEW
    if whole["area"] < max(min_area * typical.least_area_share * typical.area_px, MIN_AREA_PX):
        return _TOO_SMALL
    if whole["area"] > MAX_AREA * animals * typical.most_area_share * typical.area_px:
        return _TOO_LARGE
    if not known and whole["length"] > MAX_LENGTH * animals * math.sqrt(typical.most_area_share) * typical.length_px:
        return _TOO_LARGE
    return _ACCEPTED


@lean_kernel
def _reject_companions(bodies: Records, is_unproven: np.ndarray, typical: BodySize, rejected: Records) -> int:
    """Write the unproven bodies that belong to another into `rejected`, close up the rest, and return their number."""
    kept_count = 0
    for index in range(len(bodies)):
        body = bodies[index]
        is_faint = body["strength"] < COMPANION_SHARE * typical.strength
        if is_unproven[index] and is_faint and _has_owner(body, bodies, typical):
            _write_rejection(rejected[index - kept_count], body, _GHOST)
        else:
            bodies[kept_count] = body
            kept_count += 1
    return kept_count


@lean_kernel
def _has_owner(body: Record, bodies: Records, typical: BodySize) -> bool:
    """Whether a body belongs to another. Blur makes a small kind of animal faint, but it is no limb of a large one."""
    has_small_kind = typical.most_area_share > MAX_AREA * typical.least_area_share
    for other in bodies:
        is_fainter = body["strength"] < COMPANION_SHARE * other["strength"]
        is_lighter = body["strength"] * body["area"] < other["strength"] * other["area"]
        distance_px = math.hypot(body["x"] - other["x"], body["y"] - other["y"])
        if has_small_kind and other["area"] > MAX_AREA * body["area"]:
            continue
        if is_fainter and is_lighter and distance_px < COMPANION_REACH_BL * other["length"]:
            return True
    return False


@kernel
def _ghostliness(blob: Record, own: np.ndarray, background: np.ndarray, whole: Record) -> float:
    """The share of a blob's rim from which it does not stand out in the frame itself.

    A ghost differs from the background only because something has left the background there. The share is nearly 1 for
    a ghost, about half for the advancing edge of a hand, and less for an animal at a wall.
    """
    height, width = background.shape
    left = max(blob["left"] - GHOST_RIM_PX, 0)
    top = max(blob["top"] - GHOST_RIM_PX, 0)
    right = min(blob["right"] + GHOST_RIM_PX, width - 1)
    bottom = min(blob["bottom"] + GHOST_RIM_PX, height - 1)
    rim = np.concatenate(
        (
            background[top, left : right + 1].copy(),
            background[bottom, left : right + 1].copy(),
            background[top : bottom + 1, left].copy(),
            background[top : bottom + 1, right].copy(),
        )
    )
    mean_under_blob = 0.0
    for pixel in range(len(own)):
        mean_under_blob += background[int(own[pixel, 1]), int(own[pixel, 0])] / len(own)
    return np.sum(rim - mean_under_blob > GHOST_CONTRAST_SHARE * whole["strength"]) / len(rim)


@lean_kernel
def _write_rejection(rejection: Record, whole: Record, reason: int) -> None:
    rejection["x_px"] = whole["x"]
    rejection["y_px"] = whole["y"]
    rejection["area_px"] = whole["area"]
    rejection["reason"] = reason


# Measuring and splitting.


def body_size_of(own: np.ndarray, threshold: float) -> BodySize:
    """The size of the animal that has these rows of x, y and contrast."""
    bodies: Records = np.empty(1, DETECTION)  # Made here, because in a kernel a record does not keep its array alive.
    _measure_first(own, threshold, bodies)
    body = bodies[0]
    return BodySize(float(body["area"]), float(body["length"]), float(body["width"]), float(body["strength"]))


@lean_kernel
def _measure_first(own: np.ndarray, threshold: float, bodies: Records) -> None:
    _measure(own, threshold, bodies[0])


@lean_kernel
def _measure(own: np.ndarray, threshold: float, body: Record) -> None:
    """Write the centre, axis and size of the animal that has these pixels, from their moments.

    For the centre and the axis, each pixel is weighted by its contrast above the threshold, so that one which joins or
    leaves the outline does not make them jump. For length and width, all pixels count alike.
    """
    origin_x = own[0, 0]
    origin_y = own[0, 1]
    mass = 0.0
    weighted_x = 0.0
    weighted_y = 0.0
    weighted_xx = 0.0
    weighted_xy = 0.0
    weighted_yy = 0.0
    sum_x = 0.0
    sum_y = 0.0
    sum_xx = 0.0
    sum_xy = 0.0
    sum_yy = 0.0
    for pixel in range(np.uint64(len(own))):
        x = own[pixel, 0] - origin_x
        y = own[pixel, 1] - origin_y
        weight = max(own[pixel, 2] - threshold, 1e-3)
        mass += weight
        weighted_x += weight * x
        weighted_y += weight * y
        weighted_xx += weight * x * x
        weighted_xy += weight * x * y
        weighted_yy += weight * y * y
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_xy += x * y
        sum_yy += y * y
    area = len(own)
    body["x"] = origin_x + weighted_x / mass
    body["y"] = origin_y + weighted_y / mass
    body["reach"] = 0.0
    body["area"] = area
    body["strength"] = threshold + mass / area

    xx, xy, yy = _covariance(mass, weighted_x, weighted_y, weighted_xx, weighted_xy, weighted_yy)
    body["angle"] = math.atan2(2 * xy, xx - yy) / 2

    xx, xy, yy = _covariance(float(area), sum_x, sum_y, sum_xx, sum_xy, sum_yy)
    mean_variance = (xx + yy) / 2 + 1 / 12  # A pixel is a square, with a variance of its own.
    half_difference = math.sqrt((xx - yy) ** 2 / 4 + xy**2)
    body["length"] = 4 * math.sqrt(mean_variance + half_difference)  # An ellipse's axis is 4 standard deviations long.
    body["width"] = 4 * math.sqrt(mean_variance - half_difference)


@lean_kernel
def _covariance(
    total: float, sum_x: float, sum_y: float, sum_xx: float, sum_xy: float, sum_yy: float
) -> tuple[float, float, float]:
    """The variance of x, the covariance, and the variance of y, from sums over points of this total weight."""
    mean_x = sum_x / total
    mean_y = sum_y / total
    return sum_xx / total - mean_x * mean_x, sum_xy / total - mean_x * mean_y, sum_yy / total - mean_y * mean_y


@kernel
def _split(own: np.ndarray, threshold: float, whole: Record, parts: Records, known: int, typical: BodySize) -> None:
    """Fit an ellipse of its own size for each animal, as in k-means. The first `known` start at their tracks.

    A pixel counts for the nearest ellipse and for any other that covers it, since one animal can lie over another.
    """
    count = len(parts)
    are_all_known = known == count
    for part in range(known, count):
        _seed(own, whole, parts, part, typical)
    lengths = np.full(count, float(typical.length_px))
    widths = np.full(count, float(typical.width_px))
    if are_all_known:  # With newcomers in the blob, a known track may have been measured together with them.
        for part in range(count):
            lengths[part] = parts[part]["length"]
            widths[part] = parts[part]["width"]
    covered_distance = np.float32(COVERED_DISTANCE if are_all_known else 0.0)

    stride = 1 + len(own) // (SPLIT_PIXELS * count)
    sampled = own[::stride].copy()
    assigned = np.empty_like(sampled)
    distances = np.empty((count, len(sampled)), np.float32)
    least = np.empty(len(sampled), np.float32)
    for _ in range(SPLIT_ROUNDS if are_all_known else SPLIT_ROUNDS_WITH_NEWCOMERS):
        least[:] = np.inf
        for part in range(count):
            _distances(sampled, parts[part], lengths[part], widths[part], distances[part], least)
        for part in range(count):
            taken = _assign(sampled, distances[part], least, covered_distance, assigned)
            _measure(assigned[:taken] if taken else sampled, threshold, parts[part])
            parts[part]["area"] *= stride


@lean_kernel
def _assign(own: np.ndarray, distances: np.ndarray, least: np.ndarray, covered: np.float32, out: np.ndarray) -> int:
    """Copy to `out` the pixels that an ellipse at these distances covers or is nearest to, and return their number."""
    taken = 0
    for pixel in range(np.uint64(len(own))):
        # Every pixel is written and only some are kept, which compiles without a branch.
        out[np.uint64(taken), 0] = own[pixel, 0]
        out[np.uint64(taken), 1] = own[pixel, 1]
        out[np.uint64(taken), 2] = own[pixel, 2]
        if distances[pixel] <= max(least[pixel], covered):
            taken += 1
    return taken


@lean_kernel
def _distances(own: np.ndarray, body: Record, length: float, width: float, out: np.ndarray, least: np.ndarray) -> None:
    """Write each pixel's squared distance from a body, 1 being its outline. `least` keeps the smallest so far."""
    x = np.float32(body["x"])
    y = np.float32(body["y"])
    cos = math.cos(body["angle"])
    sin = math.sin(body["angle"])
    along_x = np.float32(2 * cos / length)
    along_y = np.float32(2 * sin / length)
    across_x = np.float32(-2 * sin / width)
    across_y = np.float32(2 * cos / width)
    for pixel in range(np.uint64(len(own))):
        dx = own[pixel, 0] - x
        dy = own[pixel, 1] - y
        along = dx * along_x + dy * along_y
        across = dx * across_x + dy * across_y
        out[pixel] = along * along + across * across
        least[pixel] = min(least[pixel], out[pixel])


@kernel
def _seed(own: np.ndarray, whole: Record, parts: Records, part: int, typical: BodySize) -> None:
    """Start a newcomer along the blob's axis, at the pixel that the animals placed so far explain least."""
    distances = np.empty(len(own), np.float32)
    least = np.full(len(own), np.inf, np.float32)
    if part == 0:
        _distances(own, whole, typical.length_px, typical.width_px, distances, least)
    for other in range(part):
        _distances(own, parts[other], typical.length_px, typical.width_px, distances, least)
    farthest = least.argmax()
    parts[part]["x"] = own[farthest, 0]
    parts[part]["y"] = own[farthest, 1]
    parts[part]["angle"] = whole["angle"]
