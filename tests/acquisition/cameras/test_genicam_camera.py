from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from genicam import gentl
from rigs import VIKY

from rigtrack.acquisition.cameras import genicam_stream, timing
from rigtrack.acquisition.cameras.genicam_camera import GenicamCamera
from rigtrack.acquisition.cameras.genicam_stream import frames_between
from rigtrack.acquisition.cameras.gentl_faults import forgive_producers
from rigtrack.core.config.cameras import GenicamSettings
from rigtrack.core.errors import RigtrackError


@pytest.fixture(autouse=True)
def believe_the_rate(monkeypatch):
    """Timing is checked elsewhere, in simulated time."""
    monkeypatch.setattr(timing, "TOLERANCE", np.inf)
    monkeypatch.setattr(timing, "CHECK_S", 0)


@pytest.mark.parametrize(("device", "ball"), [("VikyTL_DEV_red", 0), (1, 1), ("2", 2)])
def test_a_camera_is_chosen_by_id_or_serial_and_its_colours_are_right(device, ball, monkeypatch):
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(VIKY.parent))
    with closing(GenicamCamera(GenicamSettings(device=device))) as camera:
        image = next(camera.frames()).image
        assert camera.info.clock == "host"
    pixels = image.to_rgb().reshape(-1, 3)
    assert pixels[pixels.sum(axis=1).argmin()].astype(int) == pytest.approx(255 * np.eye(3)[ball], abs=6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "several cameras.*VikyTL_DEV_green"),
        ({"device": "99"}, "No single camera is called '99'.*serial 2"),
        ({"device": "0", "fps": 5000}, "refuses fps = 5000.*1 to 200"),
        ({"device": "0", "width": 900}, "refuses width = 900.*100 to 800"),
        ({"producer": VIKY.with_name("none.cti")}, "no GenTL producer at"),
        ({"producer": VIKY.with_name("README.rst")}, r"producer does not work: \S*README.rst cannot be loaded \(.+\)"),
        ({"producer": np._core._multiarray_umath.__file__}, "is a library of another kind"),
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
        monkeypatch.setattr(genicam_stream, "frames_between", lambda *_: 1)  # As if its frames had no ids.
        assert [frame.number for frame in islice(camera.frames(), 4)] == [0, 2, 5, 6]


@pytest.fixture
def break_call(monkeypatch):
    """Makes a call to the virtual producer raise, beneath rigtrack's workarounds."""
    forgive_producers()
    compiled = gentl._gentl._compiled
    monkeypatch.setattr(gentl, "_gentl", compiled)

    def break_it(name, error):
        def fail(*_):
            raise error

        monkeypatch.setattr(compiled, name, fail)

    return break_it


def garbled(code):
    """What Python raises for a producer's error whose text is not UTF-8."""
    text = b"GenTL exception: Not now. (Message from the source: \xb8\xc3\xff) (ID: %d)" % code
    return UnicodeDecodeError("utf-8", text, 52, 53, "invalid start byte")


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("DeviceInfo__get_user_defined_name", garbled(-1014)),
        ("Device_register_event", garbled(-1001)),
        ("Device_register_event", gentl.NotAvailableException("no events")),
        ("System_register_event", gentl.ErrorException("no events")),
    ],
)
def test_a_producers_harmless_errors_keep_no_camera_shut(break_call, call, error):
    break_call(call, error)
    with closing(GenicamCamera(GenicamSettings(producer=VIKY, device="1"))) as camera:
        assert next(camera.frames()).number == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [("System_open", "producer does not work: .*Not now"), ("Device_open", "Cannot open the camera: .*Not now")],
)
def test_a_producers_real_error_is_named_even_if_it_is_garbled(break_call, call, message):
    break_call(call, garbled(-1004))
    with pytest.raises(RigtrackError, match=message):
        GenicamCamera(GenicamSettings(producer=VIKY, device="1"))
