import subprocess
import sys
from pathlib import Path

from rigs import PATIENCE_S, eventually, hear_until, write_rig

from rigtrack.core.client import Subscriber
from rigtrack.core.controller import Controller
from rigtrack.core.wire import Status, Tracks
from rigtrack.offline.recordings import open_recording

RIG = '[camera]\nkind = "genicam"\ntrigger = "Line1"\n[tracking]\nanimal = "blob"\n[recording]\nvideo = "none"\n'
PULSES = 25


def test_every_pulse_after_the_start_is_recorded_and_a_waiting_camera_is_closed(tmp_path):
    rig_file, address, control = write_rig(tmp_path, RIG)
    (tmp_path / "pulses").touch()
    command = [sys.executable, Path(__file__).parents[2] / "pulsed.py", "daemon", rig_file]
    with (
        subprocess.Popen(command, cwd=tmp_path) as process,
        Controller(control, None, PATIENCE_S) as rig,
        Subscriber(address, [Status, Tracks]) as subscriber,
    ):
        try:
            assert subscriber.receive(PATIENCE_S)
            rig.start()
            (tmp_path / "pulses").write_bytes(bytes(PULSES))
            heard = hear_until(subscriber, lambda message: isinstance(message, Tracks) and message.frame == PULSES - 1)
            assert all(message.recording for message in heard if isinstance(message, Tracks))
            folder = Path(rig.stop().report).parent
            assert eventually(lambda: open_recording(folder).manifest.ending != "cut_off")
            assert open_recording(folder).frames["frame"].to_pylist() == list(range(PULSES))
            process.terminate()
            assert sys.platform == "win32" or eventually((tmp_path / "closed").exists)  # Windows only kills.
        finally:
            process.kill()
