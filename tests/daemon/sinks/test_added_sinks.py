"""Sinks from outside rigtrack, in a real rig."""

import numpy as np
import pytest
from rigs import write_rig
from toy_sink import PATH_FILE, ToySink

from rigtrack.core.config.loading import load_rig
from rigtrack.core.errors import RigtrackError
from rigtrack.core.net.commands import Start
from rigtrack.core.recording.reader import Recording
from rigtrack.core.table import Table
from rigtrack.daemon.service import Service
from rigtrack.daemon.sinks import table
from rigtrack.daemon.sinks.sink import Sink


class BrokenSink(Sink):
    def __init__(self, context):
        pass

    def fail(self, *_):
        raise RigtrackError("The light is unplugged.")

    is_ready = property(fail)
    add = start_recording = end_recording = poll = close = fail


@pytest.fixture
def sinks(monkeypatch):
    """A copy of the table, so that what is added stays out of other tests."""
    copy = Table("sink", {name: table.SINKS[name] for name in table.SINKS})
    monkeypatch.setattr(table, "SINKS", copy)
    return copy


def record(folder):
    rig = load_rig(write_rig(folder)[0])
    with Service(rig, folder) as service:
        service.record(folder / "trial", Start(duration_s=0.5), on_status=None)
    return Recording.read(folder / "trial")


def test_a_sink_that_fails_at_every_step_costs_neither_the_recording_nor_the_next_sink(sinks, tmp_path):
    sinks.add("light", BrokenSink)
    sinks.add("toy", ToySink)
    recording = record(tmp_path)

    assert (recording.manifest.ending, len(recording.frames)) == ("duration", 25)
    assert recording.last_details("alert")["alert"] == "sink_light"
    assert "The light is unplugged" in recording.last_details("alert")["text"]
    numbers, x_px, _, latencies_ms = np.loadtxt(recording.folder / PATH_FILE, delimiter=",").T
    assert numbers.tolist() == recording.tracks["frame"].to_pylist()
    assert x_px.tolist() == recording.tracks["x_px"].to_pylist()
    assert latencies_ms == pytest.approx(recording.frames["latency_ms"].to_numpy()[numbers.astype(int)])


def test_a_sink_that_cannot_be_opened_keeps_the_rig_from_starting(sinks, tmp_path):
    sinks.add("light", BrokenSink(None).fail)
    with pytest.raises(RigtrackError, match="The light is unplugged"):
        record(tmp_path)
    assert not (tmp_path / "trial").exists()
