from contextlib import closing
from types import SimpleNamespace

from drawn import observation, picture, walkers
from rigs import eventually

from rigtrack.core.config.loading import load_rig
from rigtrack.core.frame import Frame
from rigtrack.core.image import Image
from rigtrack.daemon.alerts import Alerts
from rigtrack.daemon.health import recent_tracking
from rigtrack.daemon.sinks.sink import TrackedFrame
from rigtrack.daemon.sinks.verdict import ALERT, STILL_INTERVAL_S, VerdictSink


def test_an_alert_holds_while_an_animal_has_no_track_and_ends_when_it_has_one_again(monkeypatch):
    monkeypatch.setattr(recent_tracking, "PROCESSOR_SHARE", 1e6)
    rig = load_rig(None, camera={"kind": "simulated"})
    tracking = SimpleNamespace(rig=rig, tracker=SimpleNamespace(outlines_px=[]))
    numbers = iter(range(1000))
    with Alerts(rig.name) as alerts, closing(VerdictSink(SimpleNamespace(alerts=alerts))) as sink:

        def alerts_after_a_while(tracked_animals):
            for _ in range(recent_tracking.RECENT_STILLS + 1):
                number = next(numbers)
                animals = walkers(5 * number)
                tracked = TrackedFrame(
                    number=number,
                    time_s=number * STILL_INTERVAL_S,
                    frame=Frame(number, 0, 0, Image.of_grey(picture(number, animals))),
                    observation=observation(animals[:tracked_animals]),
                    estimates={},
                    tracking=tracking,
                    recording="running",
                )
                sink.add(tracked)
                assert eventually(lambda: sink.poll() or not sink.is_busy)
            return [(alert.kind, alert.is_over) for alert in alerts.listed]

        assert alerts_after_a_while(2) == []
        assert alerts_after_a_while(1) == [(ALERT, False)]
        assert "no track on them" in alerts.listed[0].text
        assert alerts_after_a_while(2) == [(ALERT, True)]
