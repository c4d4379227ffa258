from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from genicam import gentl
from rigs import VIKY

from rigtrack.acquisition.cameras import genicam_camera
from rigtrack.acquisition.cameras.genicam_camera import GenicamCamera, frames_between
from rigtrack.acquisition.cameras.pixel_formats import to_image
from rigtrack.core.config.cameras import GenicamSettings
from rigtrack.core.errors import RigtrackError


@pytest.mark.parametrize(("device", "ball"), [("VikyTL_DEV_red", 0), (1, 1), ("2", 2)])
def test_a_camera_is_chosen_by_id_or_serial_and_its_colours_are_right(device, ball, monkeypatch):
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(VIKY.parent))
    with closing(GenicamCamera(GenicamSettings(device=device))) as camera:
        image = next(camera.frames()).image
        assert camera.info.clock == "host"
    pixels = image.to_rgb().reshape(-1, 3)
    assert pixels[pixels.sum(axis=1).argmin()].astype(int) == pytest.approx(255 * np.eye(3)[ball], abs=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "several cameras.*VikyTL_DEV_green"),
        ({"device": "99"}, "No single camera is called '99'.*serial 2"),
        ({"device": "0", "fps": 5000}, "refuses fps = 5000.*1 to 200"),
        ({"device": "0", "width": 900}, "refuses width = 900.*100 to 800"),
        ({"producer": VIKY.with_name("none.cti")}, "no GenTL producer at"),
        ({"producer": VIKY.with_name("README.rst")}, "producer"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(settings, message):
    with pytest.raises(RigtrackError, match=message):
        GenicamCamera(GenicamSettings(**{"producer": VIKY} | settings))


@pytest.mark.parametrize(
    ("ids", "step"), [((5, 6), 1), ((5, 9), 4), ((65535, 1), 1), ((65533, 2), 4), ((0, 0), 1), ((None, 7), 1)]
)
def test_gaps_in_frame_ids_are_counted_across_a_wrap(ids, step):
    assert frames_between(*ids) == step


def test_padding_at_the_end_of_rows_is_no_part_of_the_picture():
    rows = np.arange(24, dtype=np.uint16).reshape(4, 6)
    image = to_image(SimpleNamespace(data_format="Mono12", width=4, height=4, data=rows.ravel()))
    assert image.format.bits == 12
    assert np.array_equal(image.planes[0], rows[:, :4])


def test_any_feature_is_set_by_name_and_shows_in_the_frames():
    settings = GenicamSettings(
        producer=VIKY, device="1", pixel_format="mono8", width=200, features={"bouncingballsize": 30}
    )
    with closing(GenicamCamera(settings)) as camera:
        picture = next(frame.image.planes[0].copy() for frame in camera.frames())
    assert camera.info.features.items() >= {"PixelFormat": "Mono8", "Width": 200, "BouncingBallSize": 30}.items()
    assert (picture.shape, np.count_nonzero(picture != np.median(picture))) == ((400, 200), 900)


def test_an_incomplete_buffer_counts_as_a_dropped_frame(monkeypatch):
    with closing(GenicamCamera(GenicamSettings(producer=VIKY, device="1", fps=100))) as camera:
        verdicts = iter([True, False, True, False, False, True, True])
        monkeypatch.setattr(gentl.Buffer, "is_complete", lambda _: next(verdicts))
        monkeypatch.setattr(genicam_camera, "frames_between", lambda *_: 1)  # As if its frames had no ids.
        assert [frame.number for frame in islice(camera.frames(), 4)] == [0, 2, 5, 6]


def test_timestamps_in_ticks_are_used_if_their_rate_is_known(monkeypatch):
    monkeypatch.setattr(gentl.Buffer, "timestamp", property(lambda buffer: 1000 + 1_250_000 * buffer.frame_id))
    monkeypatch.setattr(gentl.Device, "timestamp_frequency", property(lambda _: 125_000_000))
    with closing(GenicamCamera(GenicamSettings(producer=VIKY, device="1", fps=100))) as camera:
        numbers, times_s = np.transpose([(frame.number, frame.time_s) for frame in islice(camera.frames(), 4)])
    assert camera.info.clock == "camera"
    assert np.diff(times_s) == pytest.approx(0.01 * np.diff(numbers))
