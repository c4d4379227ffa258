"""What becomes of arenas, zones and the scale when the camera's region changes."""

import pytest

from rigtrack.core.config.loading import load_rig
from rigtrack.core.config.rig_files import change_settings, written_settings
from rigtrack.core.net.commands import CameraState
from rigtrack.dashboard.server.camera_region import following_region, held_by, region_between

OUTLINES = """
[calibration]
mm_per_px = 0.1
[[arenas]]
rectangle_px = [100, 100, 300, 200]
count = 2
[[Zones]]
name = "food"
circle_px = [200, 150, 20]
[[Zones]]
name = "corner"
polygon_px = [[100, 100], [150, 100], [100, 150]]
"""
FEATURES = {"Width": 800, "Height": 600, "OffsetX": 32, "OffsetY": 16, "TriggerMode": "Off"}
CAMERA = CameraState("genicam", "a camera", 800, 600, 30.0, False, FEATURES)


def rig_file(folder, kind):
    (folder / "rig.toml").write_text(f'[camera]\nkind = "{kind}"\n{OUTLINES}')
    return folder / "rig.toml"


def test_a_clicked_region_holds_both_corners_and_the_outlines_stay_over_the_same_places(tmp_path):
    path = rig_file(tmp_path, "genicam")
    original = load_rig(path)
    changes = region_between([(799.4, 40.0), (70.0, 410.0)], CAMERA)
    assert changes == {"camera.width": 736, "camera.offset_x": 96, "camera.height": 384, "camera.offset_y": 48}
    changes |= following_region(original, changes, CAMERA)
    before = written_settings(path, changes)
    change_settings(path, changes)
    rig = load_rig(path)
    assert (rig.arenas[0].rectangle_px, rig.arenas[0].count) == ((36, 68, 300, 200), 2)
    assert (rig.zones[0].circle_px, rig.zones[1].polygon_px) == ((136, 118, 20), ((36, 68), (86, 68), (36, 118)))
    assert rig.calibration.mm_per_px == 0.1
    change_settings(path, before)
    assert load_rig(path) == original


@pytest.mark.parametrize(
    ("kind", "changes", "removed"),
    [
        ("usb", {"camera.width": 640}, ["arenas", "zones", "calibration.mm_per_px"]),
        ("usb", {"camera.fps": 15}, []),
        ("genicam", {"camera.offset_x": 64}, ["arenas", "zones"]),
        ("genicam", {"camera.width": 640}, []),
    ],
)
def test_what_cannot_be_kept_true_is_removed(tmp_path, kind, changes, removed):
    assert following_region(load_rig(rig_file(tmp_path, kind)), changes, None) == dict.fromkeys(removed)


def test_a_new_size_keeps_the_offset_that_the_camera_holds(tmp_path):
    rig = load_rig(rig_file(tmp_path, "genicam"))
    assert following_region(rig, {"camera.width": 640}, CAMERA) == {"camera.offset_x": 32}


def test_going_back_names_only_what_the_camera_has():
    plain = CameraState("genicam", "a camera", 400, 400, 10.0, False, {"Width": 400, "ResultingFrameRate": 10.0})
    assert held_by(plain) == {"camera.width": 400}
    assert held_by(CAMERA)["camera.trigger"] == "off"
