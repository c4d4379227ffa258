"""How a track is expected to move, which detection continues it, and what it learns from that."""

import math

import numpy as np

from ...core.jit import Record, Records, kernel, lean_kernel
from ...core.tracks import ROUND, Flag
from .records import ADRIFT, ALIVE, CROWDED, TRACK, Build

TOP_SPEED_LENGTHS_PER_S = 20.0
MAX_REACH_LENGTHS = 6.0
COAST_S = 0.25
"""An unseen animal is taken to keep its velocity for this long."""
VELOCITY_MEMORY_S = 0.06
BUILD_MEMORY_S = 0.5
MOVED_LENGTHS = 0.75
"""What has come this far from where it was first seen is alive."""
JUMP_LENGTHS = 2.0
MISS_COST = 1000.0

_TOUCHING, _DISTURBED, _JUMPED = Flag.TOUCHING.value, Flag.DISTURBED.value, Flag.JUMPED.value


@lean_kernel
def predict(tracks: Records, time_s: float, build: Build) -> None:
    for track in tracks:
        unseen_s = time_s - track["seen_s"]
        coast_s = min(unseen_s, COAST_S)
        track["x"], track["y"] = track["seen_x"] + coast_s * track["vx"], track["seen_y"] + coast_s * track["vy"]
        lengths = min(1 + TOP_SPEED_LENGTHS_PER_S * unseen_s, MAX_REACH_LENGTHS)
        track["reach"] = lengths * build.length_px + 2 * coast_s * math.hypot(track["vx"], track["vy"])


@kernel
def pair_costs(
    tracks: Records,
    detections: Records,
    first: np.ndarray,
    found: np.ndarray,
    arenas: np.ndarray,
    previous_s: float,
    build: Build,
) -> np.ndarray:
    """The cost of continuing each track with each detection in its reach, in body lengths."""
    costs = np.empty(len(found))
    for index in range(len(tracks)):
        track = tracks[index]
        # A track that was just seen has the first claim, or a lost one would take a passer-by from its owner.
        handicap = MISS_COST / 2 if track["seen_s"] < previous_s else 0.0 if track["id"] >= 0 else 0.3
        for pair in range(first[index], first[index + 1]):
            seen = detections[found[pair]]
            if not _is_near_arena(arenas, track["arena"], seen["x"], seen["y"], build.length_px / 2):
                costs[pair] = np.inf
                continue
            distance = math.sqrt((seen["x"] - track["x"]) ** 2 + (seen["y"] - track["y"]) ** 2) / build.length_px
            unlike = abs(seen["area"] - track["area"]) / max(seen["area"], track["area"])
            turn = (1 - track["width"] / track["length"]) * math.sin(seen["angle"] - track["angle"]) ** 2
            costs[pair] = handicap + distance + 0.5 * unlike + 0.3 * turn
            if seen["tag"]:
                costs[pair] = 0.0 if seen["tag"] == track["tag"] else MISS_COST * 0.9 + 0.01 * costs[pair]
    return costs


@kernel
def update(
    tracks: Records,
    detections: Records,
    choice: np.ndarray,
    arenas: np.ndarray,
    previous_s: float,
    time_s: float,
    build: Build,
) -> tuple[np.ndarray, np.ndarray]:
    """Continue the tracks, and start a candidate for every other detection. Also returns those outside the arenas."""
    is_left = np.ones(len(detections), np.bool_)
    for index in range(len(tracks)):
        if choice[index] >= 0:
            is_left[choice[index]], tracks[index]["source"] = False, choice[index]
            _continue(tracks[index], detections[choice[index]], previous_s, time_s, build)
    grown, count = np.zeros(len(tracks) + is_left.sum(), TRACK), len(tracks)
    for index in range(count):
        grown[index] = tracks[index]
    for index in range(len(detections)):
        seen = detections[index]
        arena = _arena_at(arenas, seen["x"], seen["y"])
        if is_left[index] and arena >= 0:
            is_left[index] = False
            track = grown[count]
            track["id"], track["arena"], track["born_s"], track["source"] = -1, arena, time_s, index
            track["born_x"], track["born_y"], track["angle"] = seen["x"], seen["y"], seen["angle"]
            _learn_build(track, seen, 1.0, build)
            _note_sighting(track, seen, time_s)
            count += 1
    return grown[:count], is_left


@lean_kernel
def _continue(track: Record, seen: Record, previous_s: float, time_s: float, build: Build) -> None:
    interval_s = max(time_s - track["seen_s"], 1e-9)
    dx, dy = seen["x"] - track["seen_x"], seen["y"] - track["seen_y"]
    if (
        track["seen_s"] < previous_s
        and math.hypot(seen["x"] - track["x"], seen["y"] - track["y"]) > JUMP_LENGTHS * build.length_px
    ):
        seen["flags"] |= _JUMPED  # It may be something else, which has yet to show that it moves.
        track["born_x"], track["born_y"], track["has_moved"] = seen["x"], seen["y"], 0
    if seen["flags"] & (_DISTURBED | _JUMPED):  # The step need not be the animal's.
        dx = dy = 0.0
    is_alone = not seen["flags"] & _TOUCHING
    # The positions of touching animals are estimates that lean on the velocity, so they change it only slowly.
    share = interval_s / (interval_s + VELOCITY_MEMORY_S * (1 if is_alone else 3))
    track["vx"] += share * (dx / interval_s - track["vx"])
    track["vy"] += share * (dy / interval_s - track["vy"])
    _turn(track, seen, dx, dy, build)
    track["hidden_s"] = track["hidden_s"] + interval_s if seen["flags"] & CROWDED else 0.0
    if is_alone:
        _learn_build(track, seen, max(interval_s / (interval_s + BUILD_MEMORY_S), 1 / (track["sightings"] + 1)), build)
        squared = (seen["x"] - track["born_x"]) ** 2 + (seen["y"] - track["born_y"]) ** 2
        if squared > (MOVED_LENGTHS * build.length_px) ** 2 and not seen["flags"] & ADRIFT:
            track["has_moved"] = 1
    _note_sighting(track, seen, time_s)


@lean_kernel
def _turn(track: Record, seen: Record, dx: float, dy: float, build: Build) -> None:
    """Follow the body's axis, and put the head at the end that has lately led. A round body heads where it goes."""
    if track["length"] < ROUND * track["width"]:
        if math.hypot(track["vx"], track["vy"]) > 0.2 * build.length_px:
            track["angle"] = math.atan2(track["vy"], track["vx"])
        return
    angle, alignment = seen["angle"], math.cos(seen["angle"] - track["angle"])
    if alignment < 0:
        angle += math.pi
    # After a sharp turn between two frames, what was known about the head counts for little.
    forwardness = track["forwardness"] * (1.0 if abs(alignment) > 0.8 else 0.1)
    forwardness += (dx * math.cos(angle) + dy * math.sin(angle)) / build.length_px
    if forwardness < -0.1:
        angle, forwardness = angle + math.pi, -forwardness
    track["angle"], track["forwardness"] = (angle + math.pi) % (2 * math.pi) - math.pi, min(forwardness, 0.5)


@lean_kernel
def _learn_build(track: Record, seen: Record, share: float, build: Build) -> None:
    track["length"] += share * (seen["length"] - track["length"])
    track["width"] += share * (seen["width"] - track["width"])
    track["area"] += share * (seen["area"] - track["area"])
    track["strength"] += share * (seen["strength"] - track["strength"])
    faintness = max(0.0, math.log(build.strength / track["strength"]))
    misshape = math.log(build.length_px / build.width_px * track["width"] / track["length"])
    track["misfit"] = math.sqrt(math.log(track["area"] / build.area_px) ** 2 + 2 * faintness**2 + 0.5 * misshape**2)


@lean_kernel
def _note_sighting(track: Record, seen: Record, time_s: float) -> None:
    track["x"], track["y"], track["flags"] = seen["x"], seen["y"], seen["flags"]
    track["seen_x"], track["seen_y"], track["seen_area"], track["seen_s"] = seen["x"], seen["y"], seen["area"], time_s
    track["sightings"], track["tag"] = track["sightings"] + 1, seen["tag"]
    track["has_moved"] |= seen["flags"] & ALIVE > 0


@lean_kernel
def _arena_at(arenas: np.ndarray, x: float, y: float) -> int:
    height, width = arenas.shape
    return arenas[min(max(round(y), 0), height - 1), min(max(round(x), 0), width - 1)]


@lean_kernel
def _is_near_arena(arenas: np.ndarray, arena: int, x: float, y: float, margin: float) -> bool:
    """An animal on the wall may lean out of its arena, though not into another."""
    here = _arena_at(arenas, x, y)
    if here >= 0:
        return here == arena
    for step in range(16):
        radius, angle = margin / (1 + step // 8), step * math.pi / 4
        if _arena_at(arenas, x + radius * math.cos(angle), y + radius * math.sin(angle)) == arena:
            return True
    return False
