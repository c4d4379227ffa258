"""Live, a survey or the measuring of a move ends many frames after it began."""

import cv2
import numpy as np
import pytest
from film import HEIGHT, WIDTH, Film, SlowWorker, circling, resting

from rigtrack.core.config.arena import Arena
from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.tracks import Flag
from rigtrack.online.threshold.tracker import ThresholdTracker

DELAY_FRAMES = SlowWorker.DELAY_FRAMES


def follow(film, worker, arenas=(), **settings):
    tracker = ThresholdTracker(film.image(0).format, TrackingSettings(**settings), arenas, worker)
    observations = []
    for number in range(len(film)):
        observations.append(tracker.step(film.image(number), number / film.fps))
        worker.tick()
    return observations


def moved_after_5_s(shift):
    move = np.column_stack([np.eye(2), shift])
    return lambda p, t: p if t < 5 else cv2.warpAffine(p, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("count", [1, None])
@pytest.mark.parametrize("shift", [(3, 2), (30, -18)])
@pytest.mark.parametrize("rest_s", [0, 4])
def test_a_move_costs_only_the_frames_it_takes_to_measure_and_none_is_wrong_unflagged(shift, rest_s, count):
    film = Film([resting(circling(), 3, 3 + rest_s)], seconds=8, effect=moved_after_5_s(shift))
    seen = follow(film, SlowWorker(), [Arena(circle_px=(200, 150, 100))], count=count)
    for number, (animals, *_) in list(enumerate(seen))[30:]:
        if 150 <= number <= 150 + DELAY_FRAMES:
            assert np.all(animals["flags"] & Flag.DISTURBED) or number == 150 + DELAY_FRAMES
        else:
            true = film.truth(number)[0, :2] + np.multiply(shift, number >= 150)
            assert animals[["track", "x_px", "y_px"]].tolist() == [pytest.approx((0, *true), abs=0.7)]
    assert [event.kind for one in seen[30:] for event in one.events if "scene" in event.kind] == ["scene_moved"]


def test_after_a_slight_move_the_animal_is_kept_and_flagged_until_the_move_is_measured():
    film = Film(seconds=6, effect=moved_after_5_s((3, 2)))
    seen = follow(film, SlowWorker(), count=1)
    flagged = [number for number, one in enumerate(seen) if np.any(one.animals["flags"] & Flag.DISTURBED)]
    assert flagged == list(range(150, 150 + DELAY_FRAMES))
    for number in flagged:
        true = film.truth(number)[0, :2] + (3, 2)
        assert seen[number].animals[["x_px", "y_px"]].tolist() == [pytest.approx(true, abs=2)]


def test_a_survey_that_fails_is_noted_and_tracking_goes_on():
    worker = SlowWorker(fails=lambda: len(worker.jobs) > 1)
    seen = follow(Film(), worker, count=1)
    assert "survey_failed" in [event.kind for one in seen for event in one.events]
    assert all(len(one.animals) == 1 for one in seen[30:])
