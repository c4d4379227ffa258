import numpy as np

from rigtrack.behaviour.zones import ZoneWatch
from rigtrack.core.config.arena import Zone
from rigtrack.core.tracks import ANIMAL, NO_REJECTED, Event, Flag, Observation


def watch(*frames):
    """Each frame is an x, or None, with any flags and events. Returns the events by frame."""
    zones, found = ZoneWatch([Zone(name="food", rectangle_px=(100, 0, 50, 50))]), []
    for number, (x, flags, events) in enumerate((*frame, 0, ())[:3] if len(frame) == 1 else frame for frame in frames):
        animals = np.array([(x, 25, 60, 20, 4, 0, 1, 7, 0, flags)] * (x is not None), ANIMAL)
        found += [
            (number, event.kind, event.details.get("was_lost"))
            for event in zones.step(Observation(animals, NO_REJECTED, events), number / 2)
        ]
    return found


def test_jitter_on_the_border_is_one_visit():
    assert watch([90], [100.2], [99.5], [100.3], [99], [97]) == [(1, "zone_entered", None), (5, "zone_left", False)]


def test_an_animal_that_is_lost_for_long_has_left_and_debris_never_enters():
    assert watch([120], [None], [120], [None], [None], [None]) == [(0, "zone_entered", None), (5, "zone_left", True)]
    assert watch((120, Flag.UNCONFIRMED, ())) == []


def test_a_zone_moves_with_the_arena():
    moved = (Event("scene_moved", {"transform": [[1.0, 0, 200], [0, 1, 0]]}),)
    assert watch([120], (320, 0, moved), [120]) == [(0, "zone_entered", None), (2, "zone_left", False)]
