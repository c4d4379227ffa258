"""What every simulated scene in the table must do."""

import numpy as np
import pytest

from rigtrack.acquisition.simulation.scenes import SCENES, scene_of_animal, scene_of_model
from rigtrack.core.animals import ANIMALS
from rigtrack.core.config.arena import Arena
from rigtrack.core.config.cameras import SimulatedSettings

pytestmark = pytest.mark.parametrize("animal", SCENES.names)


def scene_of(animal, arenas=(), count=None, **settings):
    return SCENES[animal](SimulatedSettings(width=640, height=480, **settings), arenas, count)


def test_the_scene_is_found_by_its_animal_and_by_its_model(animal):
    scene_type = SCENES[animal]
    assert animal in ANIMALS
    assert scene_of_animal(animal) is scene_type
    if scene_type.model_type:
        assert scene_of_model(scene_type.model_type()) is scene_type


@pytest.mark.parametrize("settings", [{}, {"colour": True}, {"bits": 12}])
def test_pictures_have_the_format_that_was_asked_for(animal, settings):
    scene = scene_of(animal, **settings)
    image = scene.render(0)
    assert image.format == scene.format
    assert image.format[:4] == (640, 480, settings.get("bits", 8), settings.get("colour", False))
    assert 0 < image.planes[0].max() < 2**image.format.bits


def test_a_seed_fixes_the_pixels_even_if_frames_are_skipped(animal):
    every_frame = scene_of(animal, seed=1)
    for number in range(100):
        every_frame.render(number)
    picture = every_frame.render(100).planes[0]
    assert np.array_equal(picture, scene_of(animal, seed=1).render(100).planes[0])
    assert not np.array_equal(picture, scene_of(animal, seed=2).render(100).planes[0])


def test_each_arena_has_its_own_count_or_else_the_rigs(animal):
    arenas = Arena(circle_px=(160, 240, 150), count=3), Arena(rectangle_px=(330, 50, 300, 380))
    scene = scene_of(animal, arenas, count=2)
    scene.render(0)
    assert scene.arenas == arenas
    assert len(scene.truth_px) == 5


def test_the_picture_changes_only_where_the_animal_was_or_is(animal):
    scene = scene_of(animal, noise=0, flicker=0)
    pictures = []
    points_px = []
    for number in (0, 120):
        pictures.append(scene.render(number).planes[0].copy())
        points_px.append(np.atleast_2d(scene.truth_px[0])[:, :2])
    changed_px = np.argwhere(pictures[0] != pictures[1])[:, ::-1]
    distances_px = np.linalg.norm(changed_px[:, None] - np.concatenate(points_px), axis=2)
    assert len(changed_px) > 20
    assert distances_px.min(axis=1).max() < 12
