import numpy as np
from film import draw_body
from hypothesis import given
from hypothesis import strategies as st

from rigtrack.core.arena import Arena
from rigtrack.core.config import TrackingSettings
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
    floor, noise = rng.uniform(0, 255) + rng.normal(0, rng.choice([0, 30]), shape), rng.choice([0, 2, 20])
    bodies = rng.uniform((0, 0, 0, 2), (width, height, 6, 30), (rng.integers(0, 6), 4))
    value, images = rng.uniform(0, 255, shape[2:]), []
    for number in range(30):
        picture = np.roll(floor, 3 * (number > 20), 0).astype(np.float32)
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
