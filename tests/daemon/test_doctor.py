from types import SimpleNamespace

import pyarrow as pa
import pytest
from rigs import IMAGE

from rigtrack.acquisition.cameras import links
from rigtrack.core.config.loading import load_rig
from rigtrack.core.frame import CameraInfo
from rigtrack.core.recording.manifest import Manifest
from rigtrack.daemon.doctor import _judge_camera


@pytest.mark.parametrize(("limit_mb", "grade"), [(16, "fault"), (1000, "ok")])
def test_the_doctor_judges_the_cameras_link(monkeypatch, tmp_path, limit_mb, grade):
    monkeypatch.setattr(links, "USBFS_MEMORY", tmp_path / "usbfs_memory_mb")
    links.USBFS_MEMORY.write_text(str(limit_mb))
    features = {links.TRANSPORT: "U3V", links.BUFFER_BYTES: 100 * 2**20}
    camera = CameraInfo("made up", IMAGE.format, 50, "camera", features=features)
    manifest = Manifest.begin("trial", load_rig(None, camera={"kind": "genicam"}), camera)
    recording = SimpleNamespace(manifest=manifest, frames=pa.table({"frame": [0, 50], "time_s": [0.0, 1.0]}))
    (link,) = (finding for finding in _judge_camera(recording) if finding.subject == "link")
    assert (link.grade, "take 100 MB" in link.text, "sudo tee" in link.text) == (grade, True, grade == "fault")
