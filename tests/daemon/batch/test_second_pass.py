"""In a file, what the tracker learns late applies from the first frame."""

import shutil
import signal
from contextlib import nullcontext

import numpy as np
import pytest
from film import Film, circling, present, resting, straight

from rigtrack.acquisition.files.video_file import VideoFile
from rigtrack.core.recording.manifest import JOURNAL
from rigtrack.daemon.batch import track_file as tracking
from rigtrack.daemon.interrupting import Interrupted
from rigtrack.daemon.recording import second_pass
from rigtrack.offline.recordings import open_recording

FPS = 10
SECONDS = 8
FLOOR = np.full((300, 400), 160, "f4")
FILMS = {
    "ordinary": Film([circling()], SECONDS, FPS, FLOOR),
    "late mover": Film([resting(straight(9, 100, 0, 60), 0, 6)], SECONDS, FPS, FLOOR, size_px=(30, 12)),
    "short visit": Film([present(straight(-700, 150, 0, 120), 6, 7.5)], SECONDS, FPS),
    "second animal": Film([circling(), resting(straight(7, 30, 0, 60), 0, 6)], SECONDS, FPS, FLOOR),
}
"""The resting animals touch the picture's edge, where nothing that lies still is taken for an animal."""


@pytest.fixture(autouse=True)
def early_samples(monkeypatch):
    """The first survey sees nothing of the film's last third, as it may miss any few seconds of a long one."""
    sample = VideoFile.sample
    monkeypatch.setattr(VideoFile, "sample", lambda video, count: sample(video, count)[: 2 * count // 3])


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("rigtrack.offline.pipeline.reporting.report_again", lambda folder: None)


@pytest.fixture(scope="module")
def late_mover(tmp_path_factory):
    return FILMS["late mover"].save(tmp_path_factory.mktemp("film") / "film.mkv")


@pytest.mark.parametrize("name", FILMS)
def test_every_animal_is_in_the_tracks_whenever_it_is_in_view_and_an_ordinary_film_is_read_once(tmp_path, name):
    film = FILMS[name]
    passes = []
    rig = tracking.rig_for(film.save(tmp_path / "film.mkv"), None)
    tracking.track_file(rig, tmp_path / "out", stopping=nullcontext, on_second_pass=lambda: passes.append(2))
    recording = open_recording(tmp_path / "out")
    tracks = recording.tracks.to_pydict()
    assert passes == ([] if name == "ordinary" else [2])
    assert len(set(tracks["track"])) == len(film.paths)
    for number in range(len(film)):
        places = sorted(np.column_stack([tracks["y_px"], tracks["x_px"]])[np.equal(tracks["frame"], number)].tolist())
        assert places == [pytest.approx(one, abs=4) for one in sorted(film.truth(number)[:, 1::-1].tolist())]
    assert not recording.manifest.losses
    assert not (tmp_path / "out" / JOURNAL).exists()


def test_an_interrupted_second_pass_leaves_the_first_whole_and_says_what_it_lacks(tmp_path, late_mover):
    progress = []

    def interrupt(done, total):
        progress.append(done)
        if progress.count(32) == 2:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted, match="rigtrack finish"):
        tracking.track_file(tracking.rig_for(late_mover, None), tmp_path, interrupt)
    assert progress == [0, 32, 64, 0, 32]
    assert not (tmp_path / second_pass.UNFINISHED).exists()
    recording = open_recording(tracking.finish(tmp_path).parent)
    assert len(recording.frames) == FPS * SECONDS
    assert recording.manifest.losses == [second_pass.LEFT_UNDONE]


@pytest.mark.parametrize("is_decided", [False, True])
def test_a_kill_at_the_end_of_the_second_pass_leaves_one_whole_pass(tmp_path, late_mover, monkeypatch, is_decided):
    killed = tmp_path / "killed"
    clear = second_pass.clear_second_pass

    def copy_as_if_killed(folder):
        shutil.copytree(folder, killed)
        clear(folder)

    with monkeypatch.context() as patched:
        patched.setattr(second_pass, "clear_second_pass", copy_as_if_killed)
        tracking.track_file(tracking.rig_for(late_mover, None), tmp_path / "out", stopping=nullcontext)
    if is_decided:
        (killed / second_pass.FINISHED / JOURNAL / "tracks.arrows").replace(killed / JOURNAL / "tracks.arrows")
    else:
        (killed / second_pass.FINISHED).rename(killed / second_pass.UNFINISHED)
    recording = open_recording(tracking.finish(killed).parent)
    assert recording.frames["status"].to_pylist() == ["tracked"] * FPS * SECONDS
    assert (recording.tracks["frame"][0].as_py() == 0) == is_decided
    assert recording.manifest.losses == ([] if is_decided else [second_pass.LEFT_UNDONE])
    assert not (killed / JOURNAL).exists()
