import sys
from types import SimpleNamespace

import numpy as np
import pytest

from rigtrack.acquisition import ring
from rigtrack.acquisition.ring import FrameRing
from rigtrack.core.image import Image


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_a_full_ring_drops_new_pictures_and_never_changes_those_being_read(platform, monkeypatch):
    monkeypatch.setattr(ring, "sys", SimpleNamespace(platform=platform))
    images = [Image.of_rgb(np.random.default_rng(seed).integers(0, 256, (21, 33, 3), np.uint8)) for seed in range(4)]
    writer = FrameRing(images[0].format, 3)
    reader = FrameRing(images[0].format, 3, writer.name)
    reader.unlink()
    assert [writer.put(image) for image in images] == [0, 1, 2, None]
    reader.release(1)
    assert writer.put(images[3]) == 1
    pictures = [reader.get(slot) for slot in range(3)]
    del reader, writer
    for picture, image in zip(pictures, [images[0], images[3], images[2]], strict=True):
        assert np.array_equal(picture.planes, image.planes)
