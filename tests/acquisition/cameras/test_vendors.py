"""The whole GenICam camera, on descriptions that behave as vendors' do. Time is simulated."""

import socket
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from genicam.gentl import PAYLOADTYPE_INFO_IDS
from pfnc import packed
from vendor_cameras import VENDORS, Acquirer, Declining, node_map_of, producers_with

from rigtrack.acquisition.cameras import genicam_camera, genicam_stream, links
from rigtrack.core.config.cameras import GenicamSettings
from rigtrack.core.errors import RigtrackError

TELLING = [vendor for vendor in VENDORS if vendor not in ("Point Grey", "FLIR Blackfly S", "reticent")]
"""Those that accept any rate, and tell what comes of it."""


@pytest.fixture
def opened(monkeypatch):
    def open_camera(acquirer, **settings):
        if not isinstance(acquirer, Acquirer):
            acquirer = Acquirer(acquirer)
        monkeypatch.setattr(genicam_camera, "Producers", producers_with(acquirer))
        monkeypatch.setattr(genicam_stream, "time", acquirer)
        return genicam_camera.GenicamCamera(GenicamSettings(**settings))

    return open_camera


def arm_every_trigger(node_map):
    for selector in node_map.TriggerSelector.symbolics:
        node_map.TriggerSelector.value = selector
        node_map.TriggerMode.value = "On"
    return node_map


def left_in_a_mess(vendor):
    node_map = node_map_of(vendor, BinningHorizontal=2, BinningVertical=2, OffsetX=200, OffsetY=100, CenterX=True)
    node_map.IsRateOn.value = 1
    node_map.ExposureAuto.value = "Continuous"
    node_map.GainAuto.value = "Continuous"
    node_map.GainIndex.value = 1
    node_map.PixelFormat.value = "RGB10p32"
    node_map.TLParamsLocked.value = 1
    return arm_every_trigger(node_map)


@pytest.mark.parametrize("vendor", VENDORS)
def test_the_result_does_not_depend_on_how_the_camera_was_left(opened, vendor):
    gain_name = "GainRaw" if vendor == "Basler ace GigE" else "Gain"
    gain = {"features": {"gainraw": 6}} if gain_name == "GainRaw" else {"gain_db": 6}
    settings = {"pixel_format": "mono12P", "width": 640, "offset_y": 30, "height": 400, "trigger": "off"} | gain
    found = []
    for node_map in (node_map_of(vendor), left_in_a_mess(vendor)):
        # The exposure is too long for the old rate, and then the next rate is too high for that exposure.
        for fps, exposure_us in ((20, 40_000), (150, 2000)):
            info = opened(node_map, fps=fps, exposure_us=exposure_us, **settings).info
            assert (info.fps, node_map.TrueRate.value, info.is_triggered, info.alerts) == (fps, fps, False, {})
        assert [getattr(node_map, f"{gain_name}{index}").value for index in (0, 1)] == [6, 0]
        assert (node_map.IsWaiting.value, node_map.AcquisitionMode.value) == (0, "Continuous")
        found.append(info)
    assert found[0] == found[1]
    assert found[0].format[:3] == (640, 400, 12)
    assert found[0].features.items() >= {"OffsetX": 0, "OffsetY": 30, gain_name: 6, "GainAuto": "Off"}.items()


def test_an_offset_alone_gives_the_rest_of_the_sensor_and_the_other_side_stays(opened):
    features = opened(node_map_of("Basler ace 2", Width=640, OffsetY=10), offset_x=100).info.features
    assert [features[name] for name in ("OffsetX", "Width", "OffsetY", "Height")] == [100, 536, 10, 64]


@pytest.mark.parametrize("vendor", ["Point Grey", "FLIR Blackfly S"])
def test_an_exposure_alone_lowers_an_old_rate_no_further_than_it_must(opened, vendor):
    node_map = node_map_of(vendor)
    opened(node_map, fps=100)
    assert opened(node_map, exposure_us=25_000).info.fps == 40


@pytest.mark.parametrize("vendor", TELLING)
def test_a_rate_that_is_accepted_but_not_reached_is_an_error(opened, vendor):
    with pytest.raises(RigtrackError, match="reaches only 30 Hz with these settings, not 100"):
        opened(node_map_of(vendor), fps=100, exposure_us=1e6 / 30)
    info = opened(node_map_of(vendor), exposure_us=1e6 / 30).info
    assert (info.fps, info.alerts) == (pytest.approx(30), {})


@pytest.mark.parametrize("vendor", ["reticent", "Basler ace USB"])
def test_a_shortfall_that_is_not_told_or_comes_of_the_light_is_recorded_and_announced(opened, vendor):
    node_map = node_map_of(vendor, ExposureTime=1e6 / 30, ExposureAuto="Continuous")
    info = opened(node_map, fps=100).info
    assert info.fps == pytest.approx(30)
    assert "delivers 30 Hz, not 100" in info.alerts["camera_rate"]


@pytest.mark.parametrize(
    ("vendor", "time_name", "ticks_per_s", "clock", "alert"),
    [
        ("Basler ace GigE", "timestamp", 125e6, "camera", None),
        ("Basler ace GigE", "timestamp_ns", 125e6, "camera", "ticks 125,000,000 times a second, and not 1,000,000,000"),
        ("Basler ace GigE", "timestamp", 1e9, "camera", "ticks 1,000,000,000 times a second, and not 125,000,000"),
        ("Hikrobot", "timestamp", 1e8, "camera", None),
        ("Hikrobot", "timestamp_ns", 3e8, "host", "does not keep time"),
        ("Hikrobot", "no_time", 1, "host", None),
    ],
)
def test_a_minute_lasts_a_minute_in_whatever_unit_the_clock_ticks(opened, vendor, time_name, ticks_per_s, clock, alert):
    camera = opened(Acquirer(node_map_of(vendor), ticks_per_s, time_name), fps=10)
    first, *_, last = islice(camera.frames(), 601)
    assert (last.time_s - first.time_s, camera.info.clock, camera.info.fps) == (pytest.approx(60), clock, 10)
    assert list(camera.info.alerts) == (["camera_clock"] if alert else [])
    assert not alert or alert in camera.info.alerts["camera_clock"]


@pytest.mark.parametrize("vendor", VENDORS)
def test_only_the_frames_trigger_is_on_and_no_old_rate_holds_pulses_back(opened, vendor):
    node_map = left_in_a_mess(vendor)
    acquirer = Acquirer(node_map)
    camera = opened(acquirer, pixel_format="Mono8", trigger="line1", trigger_edge="Falling", fps=50)
    selector = {"Hikrobot": "FrameBurstStart", "reticent": "ExposureStart"}.get(vendor, "FrameStart")
    expected = {"TriggerSelector": selector, "TriggerSource": "Line1", "TriggerActivation": "FallingEdge"}
    assert camera.info.features.items() >= expected.items()
    assert (camera.info.is_triggered, camera.info.fps, camera.info.alerts) == (True, 50, {})
    assert (node_map.IsWaiting.value, node_map.TrueRate.value) == (1, 200)
    assert vendor != "Hikrobot" or node_map.AcquisitionBurstFrameCount.value == 1
    acquirer.has_pulse = iter([False, True, True, False]).__next__
    assert [frame and frame.number for frame in islice(camera.frames(), 5)] == [None, None, 0, 1, None]


def test_a_trigger_that_the_settings_leave_out_is_noticed_under_any_selector(opened):
    node_map = node_map_of("Basler ace USB", TriggerMode="On", TriggerSource="Line1", TriggerIndex=1)
    info = opened(node_map).info
    assert (info.is_triggered, info.fps, info.features["TriggerSelector"]) == (True, None, "FrameBurstStart")
    assert (node_map.Armed0.value, node_map.Armed1.value) == (1, 0)


def test_a_failed_probe_leaves_the_triggers_on(opened):
    acquirer = Acquirer(arm_every_trigger(node_map_of("Basler ace 2")))
    acquirer.is_silent = True
    with pytest.raises(RigtrackError, match="no whole frames"):
        opened(acquirer)
    node_map = acquirer.remote_device.node_map
    assert (node_map.IsWaiting.value, node_map.TLParamsLocked.value) == (3, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"width": 203}, "refuses width = 203.*16 to 640 in steps of 8"),
        ({"trigger": "Line9"}, "refuses trigger = Line9. It takes Software, Line1"),
        ({"gain_db": 3}, r"set GainRaw under \[camera.features\]. It takes whole numbers from 0 to 500"),
        ({"features": {"Absent": 3}}, "refuses features.Absent = 3. It has no such setting"),
        ({"features": {"ExposureAuto": "Continuous", "ExposureTimeAbs": 50}}, "locked"),
        ({"features": {"Width": "wide"}}, "refuses features.Width = wide"),
        ({"width": 96, "features": {"WidthHeld": 128}}, "changed width from 96 to 128"),
        ({"pixel_format": "RGB10p32"}, "RGB10p32 cannot be read"),
    ],
)
def test_what_the_camera_does_not_do_is_an_error(opened, settings, message):
    with pytest.raises(RigtrackError, match=message):
        opened(node_map_of("Basler ace GigE"), **settings)


@pytest.mark.parametrize("is_multipart", [False, True])
def test_a_picture_is_found_after_its_offset_and_between_its_padding(opened, is_multipart):
    levels = np.random.default_rng(0).integers(0, 2**14, (64, 64))
    content = b"head" + b"".join(packed("Mono14p", row) + b"pad" for row in levels) + b"chunks"
    told = {"image_offset": 4, "padding_x": 3}
    if is_multipart:
        part = Declining(data_offset=4, x_padding=3)
        told = {"payload_type": PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_MULTI_PART, "parts": [part]}
    camera = opened(Acquirer(node_map_of("Basler ace 2"), content=content, **told), pixel_format="Mono14p")
    assert np.array_equal(next(camera.frames()).image.planes[0], levels)


@pytest.mark.parametrize(("limit_mb", "is_enough"), [(16, False), (1000, True), (0, True)])
def test_linuxs_usb_memory_is_compared_with_the_buffers(opened, monkeypatch, tmp_path, limit_mb, is_enough):
    monkeypatch.setattr(links, "USBFS_MEMORY", tmp_path / "usbfs_memory_mb")
    links.USBFS_MEMORY.write_text(f"{limit_mb}\n")
    link = links.check_link(opened(Acquirer(node_map_of("Basler ace USB"), tl_type="U3V")).info.features)
    assert ("buffers take 244 MB" in link.text, link.remedy is None) == (True, is_enough)


def test_packets_that_are_too_large_are_named_as_the_reason_for_no_frames(opened, monkeypatch):
    cards = {"office": "198.51.100.7", "cameras": "192.0.2.1"}
    addresses = {
        name: [SimpleNamespace(family=socket.AF_INET, address=address, netmask="255.255.255.0")]
        for name, address in cards.items()
    }
    states = {"office": SimpleNamespace(isup=True, mtu=9000), "cameras": SimpleNamespace(isup=True, mtu=1500)}
    monkeypatch.setattr(links, "psutil", SimpleNamespace(net_if_addrs=lambda: addresses, net_if_stats=lambda: states))
    assert links.check_link(opened(node_map_of("Basler ace GigE")).info.features).remedy is None
    acquirer = Acquirer(node_map_of("Basler ace GigE", GevSCPSPacketSize=9000))
    acquirer.is_silent = True
    with pytest.raises(RigtrackError, match=r"packets of 9000 bytes, and the MTU of cameras is 1500. Turn jumbo"):
        opened(acquirer)
