import numpy as np

from rigtrack.behaviour.zones import ZoneMonitor
from rigtrack.core.config.arena import Zone
from rigtrack.core.tracks import ANIMAL, NO_REJECTED, Event, Flag, Observation


def frame(x_px, flags=0, events=()):
    """A frame with one animal at this x, or with no animal if `x_px` is None."""
    animals = np.zeros(0 if x_px is None else 1, ANIMAL)
    if x_px is not None:
        animals["x_px"] = x_px
        animals["y_px"] = 25
        animals["length_px"] = 20
        animals["flags"] = flags
    return Observation(animals, NO_REJECTED, events)


def watch(*frames):
    """The frame number, the kind and `was_lost` of each event that these frames raise, at two frames a second."""
    zones = ZoneMonitor([Zone(name="food", rectangle_px=(100, 0, 50, 50))])
    found = []
    for number, observation in enumerate(frames):
        for event in zones.step(observation, number / 2):
            found.append((number, event.kind, event.details.get("was_lost")))
    return found


def test_jitter_on_the_border_is_one_visit():
    frames = map(frame, [90, 100.2, 99.5, 100.3, 99, 97])
    assert watch(*frames) == [(1, "zone_entered", None), (5, "zone_left", False)]


def test_an_animal_that_is_lost_for_long_has_left_and_debris_never_enters():
    frames = map(frame, [120, None, 120, None, None, None])
    assert watch(*frames) == [(0, "zone_entered", None), (5, "zone_left", True)]
    assert watch(frame(120, Flag.UNCONFIRMED)) == []


def test_a_zone_moves_with_the_arena():
    moved = (Event("scene_moved", {"transform": [[1.0, 0, 200], [0, 1, 0]]}),)
    frames = frame(120), frame(320, events=moved), frame(120)
    assert watch(*frames) == [(0, "zone_entered", None), (2, "zone_left", False)]
