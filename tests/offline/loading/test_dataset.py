"""`rigtrack.load_dataset` gives the animals of `load` with their poses, in a form that movement accepts."""

import os
import subprocess
import sys

import numpy as np
import pytest
import sleap_io
from rigs import add_frame, new_writer
from studies import record, walker
from worms import film

import rigtrack
from rigtrack.core.errors import RigtrackError
from rigtrack.core.recording.columns import points_of
from rigtrack.core.tracks import Event, Flag
from rigtrack.offline.loading import dataset

pytestmark = pytest.mark.filterwarnings("ignore::rigtrack.offline.loading.gathering.LoadWarning")

WITH_MOVEMENT = """
import sys, rigtrack, xarray
from movement.filtering import filter_by_confidence, interpolate_over_time
from movement.io import load_poses, save_poses
from movement.kinematics import compute_speed
from movement.validators.datasets import ValidPosesInputs

poses = rigtrack.load_dataset("data")
ValidPosesInputs.validate(poses)
assert poses.position.dims == ValidPosesInputs.DIM_NAMES
interpolate_over_time(filter_by_confidence(poses.position, poses.confidence))
poses.to_netcdf("poses.nc")
assert xarray.load_dataset("poses.nc").identical(poses)
save_poses.to_sleap_analysis_file(poses, "poses.h5")
assert load_poses.from_sleap_file("poses.h5").position.shape == poses.position.shape
print(*compute_speed(poses.position).median("time").values.ravel())
"""


@pytest.fixture(autouse=True)
def latest_names(monkeypatch):
    """The tests name dimensions as the latest movement does, whichever is installed."""
    monkeypatch.setattr(dataset, "FIRST_SINGULAR_MOVEMENT", (0, 0))


def test_movement_validates_measures_and_saves_it(tmp_path):
    record(tmp_path / "data" / "a", walker(0, 60), walker(1, 30), metadata={"sex": "f", "speed": "3"})
    record(tmp_path / "data" / "b", walker(2, 10), seconds=4)
    # Importing movement changes xarray's settings, and opens a log in the home folder.
    environment = os.environ | {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    command = [sys.executable, "-c", WITH_MOVEMENT]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert list(map(float, done.stdout.split())) == pytest.approx([12, 6, 2], rel=0.002)


def test_it_has_the_animals_and_speeds_of_the_table(tmp_path):
    record(tmp_path / "a", walker(0), walker(1), metadata={"sex": "f", "time": "noon"})
    record(tmp_path / "b", walker(2), seconds=4, ending=None)
    poses = rigtrack.load_dataset(tmp_path)
    table = rigtrack.load(tmp_path)
    assert poses["individual"].values.tolist() == ["a, track 0", "a, track 1", "b, track 0"]
    assert poses["sex"].values.tolist() == ["f", "f", ""]
    assert poses["metadata_time"].values.tolist() == ["noon", "noon", ""]
    assert (poses.space_unit, poses.fps) == ("mm", pytest.approx(20))
    assert poses.missing == "b: It was cut off, or is still running."
    last = poses.sel(individual="b, track 0", keypoint="centre")
    rows = table[table["recording"] == "b"]
    np.testing.assert_array_equal(last["position"][:80], rows[["x_mm", "y_mm"]])
    np.testing.assert_array_equal(last["speed"][:80], rows["speed_mm_s"])
    assert last["position"][80:].isnull().all()


def test_keypoints_are_those_that_sleap_reads(shared_data):
    path = shared_data / "tracks" / "flies.slp"
    poses = rigtrack.load_dataset(path, fps=25)
    labels = sleap_io.load_slp(path, open_videos=False)
    assert poses["keypoint"].values.tolist() == labels.skeleton.node_names
    for track in labels.tracks:
        own = poses["position"].sel(individual=f"flies, track {track.name}", time=2.0).values.T
        np.testing.assert_allclose(own, labels.numpy()[50, labels.tracks.index(track)], atol=1e-4)


def test_a_worm_has_its_centerline_on_the_plate_or_in_the_picture(tmp_path):
    def sliding(picture, truth, time_s):
        return np.roll(picture, round(40 * time_s), axis=1), truth

    filmed = film(tmp_path, 3, 20, view=sliding)
    on_plate = rigtrack.load_dataset(tmp_path, mm_per_px=1)["position"].values[-1, :, :, 0].T
    assert np.linalg.norm(on_plate - filmed.truth_px[-1, 0], axis=1).mean() < 4
    in_picture = rigtrack.load_dataset(tmp_path, in_picture=True)["position"].values[-1, :, :, 0].T
    np.testing.assert_array_equal(in_picture, points_of(filmed.recording.tracks)[-1])


def test_dropped_frames_are_gaps_and_a_knock_is_taken_out(tmp_path):
    writer = new_writer(tmp_path)
    for frame in [*range(10), *range(20, 40)]:
        events = (Event("scene_moved", {"transform": [[0, -1, 0], [1, 0, 0]]}),) if frame == 30 else ()
        place = {"x_px": frame, "y_px": 5} if frame < 30 else {"x_px": -5, "y_px": frame}
        add_frame(writer, frame, place | {"flags": Flag.DISTURBED if events else 0}, events=events)
    writer.close("duration")
    position = rigtrack.load_dataset(tmp_path)["position"].squeeze()
    np.testing.assert_allclose(position["time"], np.arange(40) / 50)
    np.testing.assert_allclose(position.sel(space="x"), [*range(10), *[np.nan] * 10, *range(20, 40)])


@pytest.mark.parametrize(
    ("header", "rate_hz", "message"),
    [
        ("time_s,x_px,y_px,a,b", 25, "at other times"),
        ("time_s,x_mm,y_mm,a,b", 30, "other inputs have no scale"),
        ("time_s,head_x,head_y,tail_x,tail_y", 30, "different keypoints"),
    ],
)
def test_inputs_that_do_not_fit_together_are_refused(tmp_path, header, rate_hz, message):
    (tmp_path / "a.csv").write_text("time_s,x_px,y_px\n" + "".join(f"{n / 30},{n},0\n" for n in range(60)))
    (tmp_path / "b.csv").write_text(f"{header}\n" + "".join(f"{n / rate_hz},7,{n},9,{n}\n" for n in range(60)))
    with pytest.raises(RigtrackError, match=message):
        rigtrack.load_dataset(tmp_path)


def test_an_axis_of_time_that_would_fill_the_memory_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,x_px,y_px\n0,0,0\n0.01,1,1\n0.02,2,2\n1e9,3,3\n")
    with pytest.raises(RigtrackError, match="load them as a table"):
        rigtrack.load_dataset(tmp_path)
