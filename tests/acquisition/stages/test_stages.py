"""What every stage in the table must do, and Micro-Manager's demo devices."""

import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest
from micromanager_demo import DEMO
from rigs import eventually

from rigtrack.acquisition.camera import open_camera
from rigtrack.acquisition.stages.driver import driving
from rigtrack.acquisition.stages.link import StageLink
from rigtrack.acquisition.stages.stage import STAGES
from rigtrack.core.config.loading import load_rig
from rigtrack.core.config.stages import STAGE_SETTINGS
from rigtrack.core.errors import RigtrackError

DEMO_CAMERA = DEMO | {"exposure_us": 20_000, "properties": {"FastImage": 1}}
CAMERA_AND_STAGE = {"simulated": ({"kind": "simulated"}, {"kind": "simulated"}), "micromanager": (DEMO_CAMERA, DEMO)}


def test_both_tables_have_the_same_kinds():
    assert STAGES.names == STAGE_SETTINGS.names


@pytest.mark.parametrize("kind", STAGES.names)
def test_a_stage_goes_where_it_is_sent_and_can_be_stopped(kind):
    camera, stage = CAMERA_AND_STAGE[kind]
    rig = load_rig(None, camera=camera, tracking={"animal": "worm"}, stage=stage)
    link = StageLink()
    link.order(5 + 5j)  # It is from before the stage was opened, so it is not obeyed.

    def place_mm():
        return link.readings(1).place_mm[-1]

    with closing(open_camera(rig)) as opened, driving(rig.stage, opened, link):
        start_mm = place_mm()
        assert link.resting_since_s < time.perf_counter()
        link.order(start_mm + 0.3 - 0.2j)
        assert eventually(lambda: link.resting_since_s < time.perf_counter())
        assert place_mm() - start_mm == pytest.approx(0.3 - 0.2j, abs=0.001)
        link.order(start_mm + 1000)
        assert eventually(lambda: (place_mm() - start_mm).real > 0.4)
        link.order(None)
        assert eventually(lambda: link.resting_since_s < time.perf_counter())
        assert (place_mm() - start_mm).real < 900
        assert not link.error


def test_micro_managers_camera_takes_its_settings_and_counts_an_overflow_as_drops():
    settings = DEMO | {"exposure_us": 10_000, "width": 200, "offset_y": 56}
    rig = load_rig(None, camera=settings | {"properties": {"FastImage": 1, "Binning": 2, "BitDepth": 12}})
    with closing(open_camera(rig)) as camera, closing(camera.frames()) as frames:
        assert camera.info.format[:3] == (200, 200, 12)
        first = next(frames)
        assert first.image.planes[0].shape == (200, 200)
        assert eventually(lambda: time.sleep(1) or next(frames).number > first.number + 30)
        later = list(islice(frames, 3))
    assert first.time_s + 0.3 < later[0].time_s < later[1].time_s < later[2].time_s


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"config": Path("absent.cfg")}, "There is no file"),
        ({"label": "Orca"}, "no camera 'Orca'.*it has: Camera"),
        ({"properties": {"Binning": 3}}, "refuses its settings.*Binning"),
        ({"properties": {"PixelType": "32bitRGB"}}, "one grey picture"),
    ],
)
def test_what_micro_manager_refuses_is_explained(change, cause, tmp_path):
    config = tmp_path / "own.cfg"
    config.write_bytes(DEMO["config"].read_bytes())
    with pytest.raises(RigtrackError, match=cause):
        open_camera(load_rig(None, camera=DEMO | {"config": config} | change))


def test_a_missing_adapter_is_named(tmp_path):
    (tmp_path / "own.cfg").write_text("Device,Orca,HamamatsuHam,HamamatsuHam_DCAM\n")
    with pytest.raises(RigtrackError, match=r"HamamatsuHam.*mmcore install"):
        open_camera(load_rig(None, camera=DEMO | {"config": tmp_path / "own.cfg"}))
