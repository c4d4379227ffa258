import os
import sys

import pytest
from daemons import daemon
from rigs import SMALL_ANT, eventually


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a priority for each thread")
def test_surveys_keep_the_trackers_priority_and_one_that_is_late_raises_an_alert(tmp_path):
    (tmp_path / "survey_stalled").write_text("1")
    with daemon(tmp_path, SMALL_ANT.replace("fps = 50", "fps = 20")) as bench:
        bench.rig.start()
        assert eventually(lambda: bench.holds("tracker_not_ready"))
        bench.record_for(0.2)
        threads = [int(task.name) for task in os.scandir(f"/proc/{bench.process.pid}/task")]
        assert {os.getpriority(os.PRIO_PROCESS, thread) for thread in threads} == {os.nice(0)}
        (tmp_path / "survey_stalled").unlink()
        assert eventually(lambda: not bench.holds("tracker_not_ready"))
        recording = bench.stop()
    assert "tracker_not_ready" in [event.details.get("alert") for event in recording.events]
