from itertools import islice

import numpy as np
import pytest

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.behaviour.crawl import CrawlModel
from rigtrack.core.config.loading import load_rig
from rigtrack.daemon.tracking import Tracking


@pytest.mark.parametrize(("animal", "model"), [("ant", None), ("worm", CrawlModel())])
def test_the_mask_for_setting_up_covers_the_animal_and_little_else(animal, model):
    rig = load_rig(None, camera={"kind": "simulated", "fps": 10}, tracking={"animal": animal, "count": 1})
    camera = SimulatedCamera(rig.camera, count=1, model=model, paced=False)
    tracking = Tracking(rig, camera.info, None)
    for frame in islice(camera.frames(), 40):
        (found, *_) = [*tracking.step(frame.image, frame.time_s).animals, None]
    rows, columns = np.nonzero(tracking.tracker.masker()(frame.image)[0])
    is_near = np.hypot(columns - found["x_px"], rows - found["y_px"]) < 0.7 * found["length_px"]
    assert is_near.sum() == pytest.approx(found["area_px"], rel=0.3)
    assert is_near.mean() > 0.8
