import numpy as np
import pytest
from film import draw_body
from hypothesis import given
from hypothesis import settings as search
from hypothesis import strategies as st

from rigtrack.core.config.arena import Arena
from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.image import Image
from rigtrack.online.threshold.tracker import ThresholdTracker

SETTINGS = st.builds(
    TrackingSettings,
    count=st.sampled_from([None, 1, 3]),
    polarity=st.sampled_from([None, "dark", "bright", "colour"]),
    threshold=st.sampled_from([None, 0.5, 30, 1000]),
    area_px=st.sampled_from([None, 2, 40, 1e6]),
)


@given(st.integers(0, 10**6), st.integers(16, 150), st.integers(16, 150), st.booleans(), st.booleans(), SETTINGS)
def test_whatever_the_pictures_the_answer_is_well_formed(seed, width, height, colour, primed, settings):
    rng = np.random.default_rng(seed)
    shape = (height, width, 3) if colour else (height, width)
    floor = rng.uniform(0, 255) + rng.normal(0, rng.choice([0, 30]), shape)
    noise = rng.choice([0, 2, 20])
    bodies = rng.uniform((0, 0, 0, 2), (width, height, 6, 30), (rng.integers(0, 6), 4))
    value = rng.uniform(0, 255, shape[2:])
    images = []
    for number in range(30):
        picture = np.roll(floor, 3 if number > 20 else 0, 0).astype(np.float32)
        for x, y, heading, length in bodies:
            draw_body(
                picture,
                x + number * np.cos(heading),
                y + number * np.sin(heading),
                heading,
                (length, length / 3),
                value,
            )
        pixels = (picture + rng.normal(0, noise if rng.random() < 0.9 else 200, shape)).clip(0, 255).astype(np.uint8)
        images.append(Image.of_rgb(pixels) if colour else Image.of_grey(pixels))
    arenas = [Arena(circle_px=(width / 2, height / 2, width / 3))] * rng.integers(2)
    tracker = ThresholdTracker(images[0].format, settings, arenas)
    if primed:
        tracker.prime(images[:: rng.choice([2, 15, 30])])
    for number, image in enumerate(images):
        animals = tracker.step(image, number / 10).animals
        assert np.all((animals["x_px"] > -0.5) & (animals["x_px"] < width) & (animals["y_px"] < height))
        assert np.isfinite(animals.tolist()).all()
        assert len(set(animals["track"])) == len(animals)
        assert not settings.count or np.all(animals["track"] < settings.count)


@search(max_examples=20)
@given(st.integers(0, 10**6), st.integers(100, 150), st.integers(100, 150), st.booleans(), st.booleans())
def test_whatever_the_size_and_colour_a_plain_animal_is_found(seed, width, height, colour, primed):
    rng = np.random.default_rng(seed)
    shape = (height, width, 3) if colour else (height, width)
    floor = rng.uniform(90, 160, shape[2:])
    body = floor + rng.choice([-1, 1]) * rng.uniform(50, 90)
    heading = rng.uniform(0, 2 * np.pi)
    path = np.outer(np.linspace(-35, 35, 30), (np.cos(heading), np.sin(heading))) + np.array([width, height]) / 2
    images = []
    for x, y in path:
        picture = np.full(shape, floor, np.float32)
        draw_body(picture, x, y, heading, (14, 6), body)
        pixels = (picture + rng.normal(0, 2, shape)).clip(0, 255).astype(np.uint8)
        images.append(Image.of_rgb(pixels) if colour else Image.of_grey(pixels))
    tracker = ThresholdTracker(images[0].format, TrackingSettings(count=rng.choice([None, 1])))
    if primed:
        tracker.prime(images[::2])
    seen = [tracker.step(image, number / 10).animals for number, image in enumerate(images)]
    first = 0 if primed else 15
    for animals, (x, y) in zip(seen[first:], path[first:], strict=True):
        assert animals[["x_px", "y_px"]].tolist() == [pytest.approx((x, y), abs=0.5)]
