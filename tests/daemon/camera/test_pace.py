import numpy as np
import pytest
from rigs import IMAGE

from rigtrack.acquisition.cameras.timing import Stamp, Timing, check_timing
from rigtrack.core.config.loading import load_rig
from rigtrack.core.frame import CameraInfo, Frame
from rigtrack.daemon.alerts import Alerts
from rigtrack.daemon.camera import supervisor

FPS = 50


def late(true_s):
    """When a busy host gets the frames: each a little late, and in bursts after stalls of 0.4 s."""
    delays_s = np.random.default_rng(0).exponential(0.002, len(true_s))
    delays_s[10::245] = 0.4
    return np.maximum.accumulate(true_s + delays_s) + 1e-7 * np.arange(len(true_s))


@pytest.fixture
def supervised(monkeypatch):
    """Gives the times of the frames as they leave the supervisor, and the alerts that were raised."""

    def run(camera_s, host_s, alerts_on_opening=()):
        class Process:
            def __init__(self, *_):
                pass

            def opened(self):
                return CameraInfo("made up", IMAGE.format, FPS, "camera", alerts=dict(alerts_on_opening))

            def frames(self):
                for number, (time_s, grabbed_s) in enumerate(zip(camera_s, host_s, strict=True)):
                    yield Frame(number, time_s, round(1e9 * grabbed_s), IMAGE)

            def close(self, _):
                pass

        monkeypatch.setattr(supervisor, "CameraProcess", Process)
        rig = load_rig(None, camera={"kind": "simulated", "fps": FPS})
        with Alerts("rig") as alerts, supervisor.CameraSupervisor(rig, alerts) as camera:
            camera.open()
            times_s = np.array([arrival.time_s for arrival in camera.arrivals()])
        return times_s - times_s[0], {alert.kind: alert for alert in alerts.listed}

    return run


def test_a_busy_host_is_no_fault_of_the_camera(supervised):
    true_s = np.arange(300 * FPS) / FPS
    host_s = late(true_s * 1.0001)
    stamps = map(Stamp, range(len(true_s)), 1e9 * true_s, host_s)
    assert check_timing(stamps, Timing(1e9, FPS)) == (1e9, FPS)
    times_s, alerts = supervised(true_s, host_s)
    assert (list(times_s), alerts) == (list(true_s), {})


@pytest.mark.parametrize("pace", [0.96, 1.02])
def test_a_clock_that_runs_apart_later_gives_way_to_the_hosts(supervised, pace):
    true_s = np.arange(300 * FPS) / FPS
    times_s, alerts = supervised(pace * true_s, late(true_s))
    assert list(alerts) == ["camera_clock"]
    assert np.all(np.diff(times_s) > 0)
    assert times_s[-1] == pytest.approx(true_s[-1], abs=1.5)


def test_a_rate_that_falls_is_announced_until_it_is_back(supervised):
    true_s = np.cumsum(np.repeat([1 / FPS, 2 / FPS, 1 / FPS], 1000))
    _, alerts = supervised(true_s[:2000], late(true_s[:2000]))
    assert (alerts["camera_rate"].is_over, "Hz, not 50" in alerts["camera_rate"].text) == (False, True)
    _, alerts = supervised(true_s, late(true_s))
    assert alerts["camera_rate"].is_over


def test_what_was_found_on_opening_becomes_an_alert(supervised):
    _, alerts = supervised([1.0], [1.0], {"camera_clock": "Its unit is wrong."})
    assert (alerts["camera_clock"].text, alerts["camera_clock"].is_over) == ("Its unit is wrong.", False)
