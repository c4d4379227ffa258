from itertools import islice

import cv2
import numpy as np
import pytest

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.core.config.arena import Arena
from rigtrack.core.config.cameras import SimulatedSettings


def camera(arenas=(), count=None, **settings):
    return SimulatedCamera(SimulatedSettings(width=800, height=600, **settings), arenas, count, paced=False)


def test_a_seed_fixes_the_film():
    same, again, other = (list(islice(camera(seed=seed).frames(), 9))[-1].image.planes[0] for seed in (1, 1, 2))
    assert np.array_equal(same, again)
    assert not np.array_equal(same, other)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("name", "bits"), [("Mono12p", 12), ("BayerGR8", 8), ("BayerBG12Packed", 12), ("BGRa8", 8), ("YUV422_8", 8)]
)
def test_a_pixel_format_shows_the_same_scene(name, bits, colour):
    filmed = camera(pixel_format=name, colour=colour, noise=0)
    image = next(filmed.frames()).image
    plain = next(camera(bits=bits, colour=colour, noise=0).frames()).image
    assert image.format == filmed.info.format
    assert (image.format.bits, image.format.colour) == (bits, name != "Mono12p")
    for plane, true in zip(image.planes, plain.planes, strict=False):
        shrunk = cv2.resize(true, plane.shape[::-1], interpolation=cv2.INTER_AREA)
        assert np.abs(plane - shrunk.astype(float)).mean() < 0.003 * 2**bits


def test_the_ant_is_drawn_at_its_true_place_and_leaves_no_trace():
    filmed, empty = camera(noise=0), camera(noise=0, ants=0)
    for frame, floor in islice(zip(filmed.frames(), empty.frames(), strict=True), 100):
        cover = 1 - frame.image.planes[0] / floor.image.planes[0]
        y, x = np.nonzero(cover)
        assert np.average([x, y], axis=1, weights=cover[y, x]) == pytest.approx(filmed.truth_px[0, :2], abs=0.25)


def test_ants_stay_in_their_arenas_at_the_papers_speed():
    filmed = camera([Arena(circle_px=(200, 300, 90), count=3), Arena(rectangle_px=(400, 100, 200, 80))], count=2)
    truth = np.array([filmed.truth_px for _ in islice(filmed.frames(), 1500)])
    assert truth.shape[1] == 5
    assert np.hypot(truth[:, :3, 0] - 200, truth[:, :3, 1] - 300).max() == pytest.approx(90)
    assert np.all(np.abs(truth[:, 3:, :2] - (500, 140)) <= (100.001, 40.001))
    speeds = np.linalg.norm(np.diff(truth[..., :2], axis=0), axis=2) * 60 * filmed.info.mm_per_px
    assert np.median(speeds[speeds > 5]) == pytest.approx(16.3, rel=0.01)
