"""What the tracker and the live estimator of every animal in the table do, on that animal's simulated scene."""

from itertools import islice

import msgspec
import numpy as np
import pytest
from film import SlowWorker

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.acquisition.simulation.scenes import SCENES
from rigtrack.core.animals import ANIMALS
from rigtrack.core.appearance import read_appearance
from rigtrack.core.config.loading import load_rig
from rigtrack.core.image import Image
from rigtrack.core.tracks import ANIMAL, BODY_COLUMNS
from rigtrack.offline.animals import OFFLINE_ANIMALS
from rigtrack.online.trackers import TRACKING, open_estimator, open_tracker

FPS = 10
FRAMES = 40


class Simulation:
    """A few seconds of one simulated animal, with where it truly is."""

    def __init__(self, animal):
        sections = {"camera": {"kind": "simulated", "fps": FPS}, "tracking": {"animal": animal, "count": 1}}
        camera = SimulatedCamera(load_rig(None, **sections).camera, count=1, animal=animal, paced=False)
        self.rig = load_rig(None, **sections, calibration={"mm_per_px": camera.info.mm_per_px})
        self.images = []
        self.true_px = []
        for frame in islice(camera.frames(), FRAMES):
            self.images.append(frame.image.copy())
            self.true_px.append(np.atleast_2d(camera.truth_px[0])[:, :2].mean(axis=0))

    def tracker(self, worker=None):
        return open_tracker(self.rig, self.images[0].format, worker)

    def track(self, tracker, numbers=range(FRAMES), worker=None):
        observations = []
        for number in numbers:
            observations.append(tracker.step(self.images[number], number / FPS))
            if worker:
                worker.tick()
        return observations

    def is_found(self, observation, number):
        (animal,) = observation.animals
        error_px = np.hypot(*(self.true_px[number] - (animal["x_px"], animal["y_px"])))
        return animal["track"] == 0 and error_px < 0.1 * animal["length_px"]


@pytest.fixture(scope="module", params=TRACKING.names)
def simulation(request):
    return Simulation(request.param)


def appearances_in(observations):
    events = [event for observation in observations for event in observation.events]
    return [read_appearance(event.details) for event in events if event.kind == "appearance"]


def test_the_tables_by_animal_have_the_same_names():
    assert set(TRACKING.names) == set(OFFLINE_ANIMALS.names) == set(ANIMALS.names)
    assert set(SCENES.names) <= set(ANIMALS.names)  # An animal without a scene of its own is shown by the default one.


@pytest.mark.parametrize("has_worker", [False, True])
def test_live_the_animal_is_found_within_seconds_and_its_appearance_is_announced(simulation, has_worker):
    worker = SlowWorker() if has_worker else None
    tracker = simulation.tracker(worker)
    assert (tracker.appearance, tracker.masker(), tracker.is_settled) == (None, None, False)
    observations = simulation.track(tracker, worker=worker)
    assert all(simulation.is_found(observations[number], number) for number in range(3 * FPS, FRAMES))
    assert tracker.is_settled
    assert appearances_in(observations)[-1].polarity == tracker.appearance.polarity
    assert read_appearance(msgspec.json.decode(msgspec.json.encode(tracker.appearance))) == tracker.appearance


def test_in_a_file_the_animal_is_found_from_the_first_frame(simulation):
    tracker = simulation.tracker()
    tracker.prime(simulation.images[::3])
    for number, observation in enumerate(simulation.track(tracker)):
        assert simulation.is_found(observation, number)
        assert observation.animals.dtype == ANIMAL
        assert set(observation.body) <= set(BODY_COLUMNS)
        assert ("points_x_px" in observation.body) == ANIMALS[simulation.rig.tracking.animal].has_centerline


def test_a_blank_frame_shows_no_animal_and_costs_it_no_identity(simulation):
    tracker = simulation.tracker()
    simulation.track(tracker, range(30))
    blank = Image.of_grey(np.zeros_like(simulation.images[0].planes[0]))
    assert len(tracker.step(blank, 30 / FPS).animals) == 0
    assert simulation.is_found(simulation.track(tracker, range(31, FRAMES))[-1], FRAMES - 1)


def test_a_new_threshold_is_taken_up_while_the_animal_keeps_its_identity(simulation):
    tracker = simulation.tracker()
    simulation.track(tracker, range(20))
    threshold = round(1.2 * tracker.appearance.threshold)
    tracker.retune(simulation.rig.tracking.model_copy(update={"threshold": threshold}))
    observations = simulation.track(tracker, range(20, FRAMES))
    assert appearances_in(observations)[0].threshold == tracker.appearance.threshold == threshold
    assert simulation.is_found(observations[-1], FRAMES - 1)


def test_the_mask_for_setting_up_covers_the_animal_and_little_else(simulation):
    tracker = simulation.tracker()
    (animal,) = simulation.track(tracker)[-1].animals
    mask, contrast = tracker.masker()(simulation.images[-1])
    rows, columns = np.nonzero(mask)
    is_near = np.hypot(columns - animal["x_px"], rows - animal["y_px"]) < 0.7 * animal["length_px"]
    assert is_near.sum() == pytest.approx(animal["area_px"], rel=0.3)
    assert is_near.mean() > 0.8
    assert contrast > tracker.appearance.threshold


def test_the_estimator_gives_a_value_for_each_animal_in_each_column(simulation):
    estimator = open_estimator(simulation.rig, FPS)
    assert (estimator is None) == (TRACKING[simulation.rig.tracking.animal].open_estimator is None)
    if estimator is None:
        return
    for number, observation in enumerate(simulation.track(simulation.tracker())):
        if number == FRAMES // 2:
            estimator.restart()
        columns = estimator.step(observation, number / FPS)
        assert {len(values) for values in columns.values()} == {len(observation.animals)}
    assert isinstance(columns["state"][0], str)


def test_runs_are_not_estimated_without_a_scale():
    rig = load_rig(None, camera={"kind": "simulated"}, tracking={"animal": "ant"})
    assert open_estimator(rig, FPS) is None
