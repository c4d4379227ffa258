from daemons import daemon
from rigs import SMALL_ANT

from rigtrack.core.recording.edits import Metadata, append_edits
from rigtrack.daemon.network.collector import collect
from rigtrack.offline.recordings import open_recording


def test_a_copy_that_was_corrected_while_it_grew_gets_the_rigs_corrections_too(tmp_path):
    rig = SMALL_ANT.replace('"ant"', '"blob"').replace("fps = 50", "fps = 20") + '[recording]\nvideo = "none"\n'
    copy = tmp_path / "copies" / "trial"
    with daemon(tmp_path, rig) as bench:
        bench.rig.start("trial")
        bench.record_for(0.5)
        collect(bench.rig, copy.parent, with_video=False, is_once=True)
        append_edits(copy, [Metadata(key="age", value="3")])
        on_rig = [Metadata(key="strain", value="N2"), Metadata(key="age", value="2")]
        append_edits(tmp_path / "recordings" / "trial", on_rig)
        bench.rig.stop()
        bench.rig.wait()
        collect(bench.rig, copy.parent, with_video=False, is_once=True)
    assert open_recording(copy).manifest.metadata == {"strain": "N2", "age": "3"}
