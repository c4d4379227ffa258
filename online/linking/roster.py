"""Who gets an identity.

Everything that might be an animal is followed as a candidate. An arena with a count has that many identities, each
held for good by the most convincing track. An arena without one gives every convincing candidate a new identity.
"""

import math

import numpy as np

from ...core.jit import Record, Records, kernel
from ...core.tracks import ANIMAL, REJECTED, Flag, Reason
from .records import ADRIFT, ALIVE, CROWDED, TRUSTED

TRIAL_S, TRIAL_FRAMES = 0.1, 3
"""A candidate must last this long before it counts as a newcomer."""
CHALLENGE_S = 0.3
"""And this long before it takes the identity of something that is still in view."""
CANDIDATE_LOST_S, LOST_S = 0.2, 1.0
HIDDEN_S = 1.0
"""Without a count, an animal that has shown no sign of itself inside another's blob for this long has gone."""
ALIKE, PLAUSIBLE = 0.55, 1.3
"""The greatest misfit of a newcomer that has not moved, and of one that has."""

_TOUCHING, _UNCONFIRMED, _JUMPED = Flag.TOUCHING.value, Flag.UNCONFIRMED.value, Flag.JUMPED.value
_OUTSIDE, _OVER_COUNT, _ON_TRIAL = Reason.OUTSIDE_ARENAS.value, Reason.OVER_COUNT.value, Reason.ON_TRIAL.value


@kernel
def call_roll(
    tracks: Records,
    detections: Records,
    is_outside: np.ndarray,
    counts: np.ndarray,
    issued: np.ndarray,
    time_s: float,
    is_first: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]:
    """What `_enrol` returns, and then what `_report` does."""
    tracks, withdrawn = _enrol(tracks, counts, issued, time_s, is_first)
    animals, rejected, has_mover = _report(tracks, detections, is_outside, counts, time_s)
    return tracks, withdrawn, animals, rejected, has_mover


@kernel
def _enrol(
    tracks: Records, counts: np.ndarray, issued: np.ndarray, time_s: float, is_first: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Give out and pass on identities, and drop the tracks that have ended.

    `counts` is 0 for an arena without one. `issued` holds the identities given out so far in each arena, and last the
    next that is free for an arena without a count. Also returns the identities taken from what proved to be debris.
    """
    withdrawn, count = np.empty(len(tracks), np.int64), 0
    for index in _candidates_by_merit(tracks, time_s):
        candidate = tracks[index]
        arena, age_s = candidate["arena"], time_s - candidate["born_s"]
        has_lasted = (
            is_first
            or candidate["flags"] & TRUSTED != 0
            or (age_s >= TRIAL_S and candidate["sightings"] >= TRIAL_FRAMES)
        )
        is_convincing = candidate["misfit"] < (PLAUSIBLE if candidate["has_moved"] else ALIKE)
        if counts[arena] == 0:
            if has_lasted and is_convincing and candidate["hidden_s"] == 0:
                candidate["id"] = issued[-1]
                issued[-1] += 1
        elif issued[arena] < counts[arena]:
            if is_convincing or (has_lasted and candidate["misfit"] < PLAUSIBLE):
                candidate["id"] = counts[:arena].sum() + issued[arena]
                issued[arena] += 1
        else:
            weakest = _weakest_holder(tracks, candidate, time_s, is_convincing, has_lasted)
            if weakest < 0:
                continue
            holder = tracks[weakest]
            if holder["seen_s"] == time_s and not holder["has_moved"] and holder["hidden_s"] == 0:
                withdrawn[count] = holder["id"]
                count += 1
            candidate["id"], holder["id"] = holder["id"], -1
            candidate["flags"] |= _JUMPED
    return _survivors(tracks, counts, time_s), withdrawn[:count]


@kernel
def _candidates_by_merit(tracks: Records, time_s: float) -> np.ndarray:
    indices, demerits, count = np.empty(len(tracks), np.int64), np.empty(len(tracks)), 0
    for index in range(len(tracks)):
        track = tracks[index]
        if track["id"] < 0 and track["seen_s"] == time_s:
            indices[count], demerits[count] = index, track["misfit"] - track["has_moved"]
            count += 1
    return indices[np.argsort(demerits[:count])]


@kernel
def _weakest_holder(tracks: Records, rival: Record, time_s: float, is_convincing: bool, has_lasted: bool) -> int:
    """The track whose identity more likely belongs to the candidate `rival`, or -1."""
    best, best_rank = -1, np.inf
    is_proven = rival["has_moved"] and time_s - rival["born_s"] >= CHALLENGE_S
    for index in range(len(tracks) if rival["hidden_s"] == 0 and rival["misfit"] < PLAUSIBLE else 0):
        holder = tracks[index]
        if holder["id"] < 0 or holder["arena"] != rival["arena"]:
            continue
        distance = math.hypot(holder["x"] - rival["x"], holder["y"] - rival["y"])
        # What was there while the holder was still in plain view is something else, unless it moves and the holder
        # stays away.
        vanished_s = holder["seen_s"] - holder["hidden_s"]
        may_be_it = rival["born_s"] >= vanished_s - TRIAL_S or (rival["has_moved"] and time_s - vanished_s > HIDDEN_S)
        may_be_it |= rival["flags"] & TRUSTED != 0
        if holder["seen_s"] < time_s:
            rank = distance if may_be_it and (is_convincing or has_lasted) else np.inf
        elif holder["hidden_s"] > 0:
            rank = 1e6 + distance if may_be_it and is_convincing and has_lasted else np.inf
        else:
            advantage = holder["misfit"] - rival["misfit"] + (-0.7 if holder["has_moved"] else 0.4)
            rank = 2e6 - advantage if is_proven and advantage > 0 else np.inf
        if rank < best_rank:
            best, best_rank = index, rank
    return best


@kernel
def _survivors(tracks: Records, counts: np.ndarray, time_s: float) -> np.ndarray:
    count = 0
    for index in range(len(tracks)):
        track = tracks[index]
        unseen_s = time_s - track["seen_s"]
        if track["id"] < 0:
            lives = unseen_s <= CANDIDATE_LOST_S and track["hidden_s"] <= (HIDDEN_S if track["has_moved"] else 0.0)
        else:
            lives = counts[track["arena"]] > 0 or (unseen_s <= LOST_S and track["hidden_s"] <= HIDDEN_S)
        if lives:
            tracks[count] = tracks[index]
            count += 1
    return tracks[:count]


@kernel
def _report(
    tracks: Records, detections: Records, is_outside: np.ndarray, counts: np.ndarray, time_s: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The animals seen in this frame by identity, the detections that have none, and whether any animal has moved."""
    ids = np.empty(len(tracks))
    for index in range(len(tracks)):
        ids[index] = tracks[index]["id"]
    animals, rejected = np.empty(len(tracks), ANIMAL), np.empty(len(tracks) + len(detections), REJECTED)
    found, refused, has_mover = 0, 0, False
    for index in np.argsort(ids):
        track = tracks[index]
        if track["seen_s"] < time_s:
            continue
        if track["id"] < 0:
            is_surplus = counts[track["arena"]] > 0 and track["misfit"] < ALIKE
            _reject(
                rejected[refused], track["x"], track["y"], track["seen_area"], _OVER_COUNT if is_surplus else _ON_TRIAL
            )
            refused += 1
            continue
        animal = animals[found]
        animal["x_px"], animal["y_px"], animal["area_px"] = track["x"], track["y"], track["seen_area"]
        animal["heading_rad"], animal["track"], animal["arena"] = track["angle"], track["id"], track["arena"]
        animal["length_px"], animal["width_px"] = track["length"], track["width"]
        animal["flags"] = track["flags"] & ~(CROWDED | ADRIFT | ALIVE | TRUSTED) | (
            0 if track["has_moved"] else _UNCONFIRMED
        )
        doubt = 0.5 if track["flags"] & _TOUCHING else 1.0
        animal["confidence"] = doubt * min(track["seen_area"] / track["area"], track["area"] / track["seen_area"])
        found, has_mover = found + 1, has_mover or track["has_moved"] > 0
    for index in range(len(detections)):
        if is_outside[index]:
            _reject(
                rejected[refused], detections[index]["x"], detections[index]["y"], detections[index]["area"], _OUTSIDE
            )
            refused += 1
    return animals[:found], rejected[:refused], has_mover


@kernel
def reported_sources(tracks: Records, time_s: float) -> np.ndarray:
    ids, sources, count = np.empty(len(tracks)), np.empty(len(tracks), np.int64), 0
    for track in tracks:
        ids[count], sources[count] = track["id"], track["source"]
        count += track["id"] >= 0 and track["seen_s"] == time_s
    return sources[np.argsort(ids[:count])]


@kernel
def _reject(blob: Record, x: float, y: float, area: float, reason: int) -> None:
    blob["x_px"], blob["y_px"], blob["area_px"], blob["reason"] = x, y, area, reason
