import json
import shutil

import numpy as np
import pytest
from rigs import add_frame, new_writer

from rigtrack.core.errors import RigtrackError
from rigtrack.core.tracks import REJECTED, Reason
from rigtrack.daemon.recording.finalising import finish
from rigtrack.offline.recordings import open_recording


def test_every_frame_is_accounted_for_before_and_after_finishing(tmp_path):
    writer, speck = new_writer(tmp_path), np.array([(5, 6, 3, Reason.TOO_SMALL)], REJECTED)
    for number in (0, 1, 4):
        add_frame(writer, number, *[{"x_px": number + 0.25}] * (number != 1), rejected=speck)
    writer.drop_until(6, 0.12)
    writer.close()
    cut_off = open_recording(tmp_path)
    assert cut_off.manifest.ending == "cut_off"
    finish(tmp_path)
    finished = open_recording(tmp_path)

    assert not (tmp_path / "journal").exists()
    for recording in (cut_off, finished):
        assert (recording.manifest.frames_seen, recording.manifest.frames_dropped) == (3, 3)
        assert recording.frames["status"].to_pylist() == ["tracked"] * 2 + ["dropped"] * 2 + ["tracked", "dropped"]
        assert recording.frames["time_s"].to_pylist() == [0, 0.02, None, None, 0.08, None]
        assert recording.tracks.select(["frame", "x_px", "points_x_px"]).to_pydict() == {
            "frame": [0, 4], "x_px": [0.25, 4.25], "points_x_px": [None, None]
        }  # fmt: skip
        assert set(recording.rejected["reason"].to_pylist()) == {"too_small"}


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(RigtrackError, match="nothing is overwritten"):
        new_writer(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_recording_without_frames_frees_its_folder(tmp_path):
    new_writer(tmp_path).close()
    assert not list(tmp_path.iterdir())


def test_a_recording_that_was_killed_before_its_first_frame_can_be_finished(tmp_path):
    writer = new_writer(tmp_path / "waiting", tracking={"animal": "worm"})
    killed = shutil.copytree(writer.folder, tmp_path / "killed")
    writer.close()
    assert "was cut off" in finish(killed).read_text("utf-8")
    assert len(open_recording(killed).frames) == 0


def test_a_later_format_is_refused_rather_than_misread(tmp_path):
    (tmp_path / "recording.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(RigtrackError, match="Upgrade rigtrack"):
        open_recording(tmp_path)
