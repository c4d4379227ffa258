"""Examples of animals, as people write them."""

import cv2
import numpy as np
import pytest

from rigtrack.core.config.examples import Example, check_examples
from rigtrack.core.config.loading import load_rig
from rigtrack.core.config.rig import TrackingSettings
from rigtrack.core.errors import RigtrackError
from rigtrack.daemon.batch.examples import pointed_animals
from rigtrack.daemon.batch.track_file import rig_for

CAMERA = '[camera]\nkind = "simulated"\n[tracking]\n'


@pytest.mark.parametrize(
    "written", ["[[112, 39]]", "[112, 39]", "[[112.0, 39.0, 0]]", '"112,39"', '["(112, 39)"]', "[{x_px=112, y_px=39}]"]
)
def test_an_example_may_be_written_in_several_ways(tmp_path, written):
    (tmp_path / "rig.toml").write_text(f"{CAMERA}examples = {written}")
    tracking = load_rig(tmp_path / "rig.toml").tracking
    assert tracking.examples == (Example(x_px=112, y_px=39),)
    assert TrackingSettings.model_validate(tracking.model_dump(mode="json")) == tracking


@pytest.mark.parametrize("written", ["[[112]]", "[[1, 2, 3, 4]]", "[[-1, 2]]", "[[1, 2, 0.5]]", '"here"', "[[nan, 2]]"])
def test_a_bad_example_is_refused_by_name(tmp_path, written):
    (tmp_path / "rig.toml").write_text(f"{CAMERA}examples = {written}")
    with pytest.raises(RigtrackError, match=r"tracking\.examples\.1"):
        load_rig(tmp_path / "rig.toml")


def test_an_example_outside_the_picture_is_refused():
    with pytest.raises(RigtrackError, match="outside the picture, which is 320×240"):
        check_examples((Example(x_px=39, y_px=300),), width=320, height=240)


def test_each_example_comes_with_its_own_frame(tmp_path):
    for number in range(5):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((32, 32), 10 * number, np.uint8))
    rig = rig_for(tmp_path, None, camera={"fps": 5}, tracking={"examples": ["1,2,3", "4,5", "6,7,3"]})
    pointed = pointed_animals(rig.camera, rig.tracking.examples)
    assert [(one.x_px, one.image.planes[0][0, 0]) for one in pointed] == [(4, 0), (1, 30), (6, 30)]
    with pytest.raises(RigtrackError, match=r"in frame 5, but the last frame of .* is 4"):
        pointed_animals(rig.camera, [Example(x_px=1, y_px=1, frame=5)])
