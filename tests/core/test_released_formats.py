"""The recordings in format_1/ and format_2/ were written by the releases 0.1.0 and 0.2.0, and are never made again."""

import shutil
from pathlib import Path

import pytest

from rigtrack.core.video.reader import StoredVideo
from rigtrack.daemon.recording.finalising import finish
from rigtrack.offline.recordings import open_recording


def copy_of(name, folder):
    return shutil.copytree(Path(__file__).parent / name, folder / "trial")


@pytest.mark.parametrize("name", ["finished", "cut_off"])
def test_recordings_of_format_1_open_whole(tmp_path, name):
    recording = open_recording(copy_of(f"format_1/{name}", tmp_path))
    assert recording.frames["status"].to_pylist() == ["tracked", "tracked", "dropped", "tracked"]
    assert recording.tracks["x_px"].to_pylist() == [10.5, 11.5, 13.5]
    assert recording.rejected["reason"].to_pylist() == ["too_small"]
    assert recording.manifest.mm_per_px == 0.2
    assert len(recording.frames.drop_null()) == 3
    assert [event.kind for event in recording.events] == ["frames_dropped"]


def assert_is_whole(recording, frames, sum_x_px):
    assert recording.frames["status"].to_pylist() == ["tracked"] * frames
    assert recording.tracks["frame"].to_pylist() == list(range(frames))
    assert recording.tracks["x_px"].to_numpy().sum() == pytest.approx(sum_x_px)
    assert [event.details["text"] for event in recording.events if event.kind == "mark"] == ["odour on"]
    video = StoredVideo(recording.folder, recording.manifest.camera.format)
    assert [number for number, _ in video.images()] == list(range(frames))


def test_a_finished_recording_of_format_2_opens_whole_with_its_edits(tmp_path):
    recording = open_recording(copy_of("format_2/finished", tmp_path))
    assert_is_whole(recording, frames=45, sum_x_px=7765.979029)
    assert recording.manifest.ending == "duration"
    assert recording.manifest.metadata == {"strain": "N2", "age": "3"}
    assert recording.manifest.mm_per_px == 0.25
    flipped_centerline = recording.tracks["points_x_px"][0].as_py()
    assert len(flipped_centerline) == 49
    assert flipped_centerline[0] == pytest.approx(147.70247)


def test_a_cut_off_recording_of_format_2_opens_whole_and_can_be_finished(tmp_path):
    folder = copy_of("format_2/cut_off", tmp_path)
    assert_is_whole(open_recording(folder), frames=46, sum_x_px=10290.438241)
    finish(folder)
    assert not (folder / "journal").exists()
    assert_is_whole(open_recording(folder), frames=46, sum_x_px=10290.438241)
    assert open_recording(folder).manifest.ending == "cut_off"
