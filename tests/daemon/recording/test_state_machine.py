"""The states of a rig and of its recordings."""

import threading

import pytest
import zmq
from rigs import IMAGE, eventually

from rigtrack.core.config.loading import load_rig
from rigtrack.core.errors import RigtrackError
from rigtrack.core.frame import CameraInfo, Frame
from rigtrack.core.net.commands import Start
from rigtrack.daemon.alerts import Alerts
from rigtrack.daemon.network.publisher import Publisher
from rigtrack.daemon.recording.ending import STOPPED
from rigtrack.daemon.recording.finalising import Outcome
from rigtrack.daemon.recording.manager import RecordingManager
from rigtrack.daemon.recording.report_queue import ReportQueue
from rigtrack.daemon.recording.state_machine import State, StateMachine
from rigtrack.daemon.tracking import Tracking


@pytest.mark.parametrize(
    "states",
    [
        [State.RECORDING],
        [State.CLOSING],
        [State.WAITING, State.WAITING],
        [State.WAITING, State.RECORDING, State.REPORTING],
        [State.WAITING, State.CLOSING, State.RECORDING],
        [State.REPORTING, State.FINISHED, State.WAITING],
    ],
)
def test_a_transition_that_is_not_in_the_table_is_a_fault_and_changes_nothing(states):
    *allowed, forbidden = states
    machine = StateMachine()
    for state in allowed:
        machine.move_to(state)
    before = machine.state
    with pytest.raises(RuntimeError, match=f"from {before.name} to {forbidden.name}"):
        machine.move_to(forbidden)
    assert machine.state is before


def test_the_next_recording_runs_while_the_last_one_reports(tmp_path, monkeypatch):
    may_report = threading.Event()

    def held_report(queue, folder):
        may_report.wait(30)
        return Outcome(folder / "report.html")

    monkeypatch.setattr(ReportQueue, "_run_report_process", held_report)
    rig = load_rig(None, camera={"kind": "simulated"}, recording={"folder": tmp_path})
    tracking = Tracking(rig, CameraInfo("made up", IMAGE.format, 50, "camera", is_triggered=True), worker=None)
    with (
        zmq.Context() as sockets,
        sockets.socket(zmq.XPUB) as stream,
        Alerts(rig.name) as alerts,
        ReportQueue(alerts) as reports,
    ):
        recordings = RecordingManager(Publisher(rig.name, stream), alerts, reports.add_ended)
        recordings.start(Start(name="first"), tracking)
        first = recordings.current
        assert (recordings.state, recordings.running) == (State.WAITING, None)
        with pytest.raises(RigtrackError, match="busy with 'first'"):
            recordings.start(Start(name="second"), tracking)
        recordings.begin(first)
        assert (recordings.state, recordings.running) == (State.RECORDING, first)
        first.add(0, 0.0, Frame(0, 0.0, 0, IMAGE), None, 0.0)
        recordings.end(first, STOPPED)
        assert (recordings.state, recordings.current, recordings.latest) == (State.IDLE, None, first)

        recordings.start(Start(name="cancelled"), tracking)
        cancelled = recordings.current
        assert eventually(lambda: first.state is State.REPORTING)
        assert (recordings.state, reports.count_pending()) == (State.WAITING, 1)
        recordings.end(cancelled, STOPPED)
        assert eventually(lambda: cancelled.state is State.FINISHED)
        assert (cancelled.report, recordings.latest, reports.count_pending()) == (None, None, 1)

        may_report.set()
        assert eventually(lambda: reports.count_pending() == 0)
        assert (first.state, first.outcome) == (State.FINISHED, Outcome(first.folder / "report.html"))
