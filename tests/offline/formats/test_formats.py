"""Other tools' files, against those tools' own libraries."""

import json
import os
import pickle
import warnings

import h5py
import jsonschema
import numpy as np
import pandas as pd
import pynwb
import pytest
import sleap_io
from rigs import add_frame, new_writer, rigtrack
from walks import simulated
from worms import film

from rigtrack.core.errors import RigtrackError
from rigtrack.offline.export import export
from rigtrack.offline.formats.animals import ReadOptions
from rigtrack.offline.formats.reading import read_animals
from rigtrack.offline.head_swing.analysis import analyse
from rigtrack.offline.pipeline.reporting import ReportOptions, report_inputs
from rigtrack.offline.plate import worms_of_recording
from rigtrack.offline.tables import read_table
from rigtrack.offline.wcon import read_wcon

AT_30_HZ = ReadOptions(fps=30)
SHARED = {
    # The options that each needs, then its animals and the first one's points.
    "animalta.csv": ({}, 9, 1),
    "bonsai.csv": ({}, 1, 1),
    "fasttrack.txt": ({"fps": 25}, 14, 1),
    "idtrackerai.h5": ({}, 8, 1),
    "trex.csv": ({}, 1, 1),
    "trex.npz": ({}, 1, 1),
    "umatracker.csv": ({"fps": 30}, 5, 1),
    "deeplabcut_multi.csv": ({"fps": 30}, 2, 12),
    "deeplabcut_single.csv": ({"fps": 25}, 1, 13),
    "flies.analysis.h5": ({"fps": 25}, 2, 13),
    "flies.slp": ({"fps": 25}, 2, 13),
    "idtrackerai_wide.csv": ({}, 8, 1),
    "nest_ant_1.txt": ({"columns": ("time_s", "x_mm", "y_mm")}, 1, 1),
    "nest_ant_2.txt": ({"columns": ("time_s", "x_mm", "y_mm")}, 1, 1),
    "termites_long.csv": ({"fps": 30}, 8, 1),
}


@pytest.fixture(scope="module")
def flies(shared_data):
    labels = sleap_io.load_slp(str(shared_data / "tracks" / "flies.slp"), open_videos=False)
    labels.labeled_frames[:] = labels.labeled_frames[:200]
    return labels


def as_array(animals, frames, names):
    """As SLEAP has it: frame, track, node, and x or y."""
    found = np.full((frames, len(animals), len(names), 2), np.nan)
    for index, animal in enumerate(animals):
        found[animal.frame.astype(int), index] = animal.points[:, list(map(animal.point_names.index, names))]
    return found


@pytest.mark.parametrize("name", SHARED)
def test_each_shared_file_loads_or_names_the_option_that_it_needs(shared_data, tmp_path, name):
    path, (options, count, points) = shared_data / "tracks" / name, SHARED[name]
    assert {one.name for one in path.parent.iterdir()} == set(SHARED)
    for option in options:
        with pytest.raises(RigtrackError, match=f"--{option}"):
            read_animals(path)
    animals = read_animals(path, ReadOptions(**options))
    assert (len(animals), len(animals[0].point_names)) == (count, points)
    export(path, "csv", tmp_path / "out.csv", ReadOptions(**options))
    for before, after in zip(read_table(path, ReadOptions(**options)), read_table(tmp_path / "out.csv"), strict=True):
        assert (after.unit, after.time_s) == (before.unit, pytest.approx(before.time_s, abs=1e-6))
        assert np.abs(after.xy - before.xy).max() < 1e-3


def test_a_mazes_corners_are_no_part_of_the_mouse(shared_data, tmp_path):
    path = shared_data / "tracks" / "deeplabcut_single.csv"
    (whole,), (middle,) = (read_table(path, ReadOptions(fps=25, keypoints=names)) for names in ((), ("BodyCentre",)))
    _, one, other = np.intersect1d(whole.time_s, middle.time_s, return_indices=True)
    assert np.median(np.linalg.norm(whole.xy[one] - middle.xy[other], axis=1)) < 30
    done = rigtrack("report", path, "--fps", 25, "--out", tmp_path)
    assert (done.returncode, "left out as landmarks: tl, tr" in (tmp_path / "report.html").read_text("utf-8")) == (
        0,
        True,
    )


@pytest.mark.parametrize("form", ["slp", "h5 matlab", "h5 standard", "csv sleap", "csv points", "csv instances"])
def test_each_of_sleaps_files_gives_its_points(flies, tmp_path, form):
    suffix, _, style = form.partition(" ")
    path = str(tmp_path / f"flies.{suffix}")
    save = {"slp": sleap_io.save_slp, "h5": sleap_io.save_analysis_h5, "csv": sleap_io.save_csv}[suffix]
    save(flies, path, **{"slp": {}, "h5": {"preset": style}, "csv": {"format": style}}[suffix])
    animals = read_animals(path, AT_30_HZ)
    assert ([animal.label for animal in animals], animals[0].time_s[30]) == (["track_0", "track_1"], 1)
    assert as_array(animals, 200, flies.skeleton.node_names) == pytest.approx(flies.numpy(), nan_ok=True)


def test_a_users_correction_wins_and_untracked_crowds_are_refused(tmp_path):
    skeleton, track, video = (
        sleap_io.Skeleton(["a", "b"]),
        sleap_io.Track("ant"),
        sleap_io.Video("a.mp4", open_backend=False),
    )

    def saved(*instances):
        sleap_io.save_slp(sleap_io.Labels([sleap_io.LabeledFrame(video, 3, list(instances))]), str(tmp_path / "a.slp"))
        return tmp_path / "a.slp"

    def predicted(track):
        return sleap_io.PredictedInstance.from_numpy(np.ones((2, 3)), skeleton, score=1, track=track)

    corrected = sleap_io.Instance.from_numpy(np.array([[5, 6], [np.nan, np.nan]]), skeleton, track=track)
    (animal,) = read_animals(saved(predicted(track), corrected), AT_30_HZ)
    assert animal.points.ravel() == pytest.approx([5, 6, np.nan, np.nan], nan_ok=True)
    with pytest.raises(RigtrackError, match="no tracks"):
        read_animals(saved(predicted(None), predicted(None)), AT_30_HZ)


@pytest.mark.parametrize("form", ["table", "fixed"])
@pytest.mark.parametrize(("name", "levels"), [("deeplabcut_multi.csv", 4), ("deeplabcut_single.csv", 3)])
def test_deeplabcuts_hdf5_is_its_csv(shared_data, tmp_path, name, levels, form):
    path = shared_data / "tracks" / name
    table = pd.read_csv(path, header=list(range(levels)), index_col=0)
    with warnings.catch_warnings(action="ignore"):
        table.to_hdf(tmp_path / "poses.h5", key="df_with_missing", format=form)
    animals = read_animals(tmp_path / "poses.h5", AT_30_HZ)
    for one, other in zip(animals, read_animals(path, AT_30_HZ), strict=True):
        assert (one.point_names, np.array_equal(one.points, other.points, equal_nan=True)) == (other.point_names, True)
    own = table.xs(animals[0].point_names[0], axis=1, level="bodyparts").to_numpy()[animals[0].frame.astype(int)]
    assert np.array_equal(animals[0].points[:, 0], np.where(own[:, 2:3] >= 0.6, own[:, :2], np.nan), equal_nan=True)


def test_code_in_a_file_is_never_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with h5py.File(tmp_path / "poses.h5", "w") as file:
        file.create_group("df").attrs["pandas_type"] = "frame_table"
        table = file["df"].create_dataset("table", (1,), [("index", "i8"), ("values_block_0", "f8", 2)])
        table.attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(MakesFolder(), 0))
    with pytest.raises(RigtrackError, match="not run"):
        read_animals(tmp_path / "poses.h5", AT_30_HZ)
    assert not (tmp_path / "ran").exists()


def test_the_ant_papers_segments_make_one_trial_for_each_ant(tmp_path):
    with h5py.File(tmp_path / "ants.h5", "w") as file:
        for ant in range(4):
            xy, is_mm = simulated(minutes=4, seed=ant).xy + 30, ant % 2 == 0
            for number, frames in enumerate((np.arange(9000, len(xy)), np.arange(8000))):
                group = file.create_group(f"ant{ant}:{number}")
                group["frames"], group["points"] = frames, xy[frames] / (1 if is_mm else 0.198)
                group["points"].attrs.update(
                    fps=60, dataset=f"ant{ant}", converted_to_mm=is_mm, mm_per_pixel=0.198, outlier=ant == 3,
                    cleaned=ant > 0, pretreatment="isolated" if ant else "social",
                )  # fmt: skip
    report_inputs([tmp_path / "ants.h5"], tmp_path / "out", ReportOptions())
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    (ant,) = read_animals(tmp_path / "ants.h5", ReadOptions(fps=25), "ant0")
    assert (ant.time_s[60], "The given fps, 25, was not used" in ant.notes[0]) == (1, True)
    assert "Track ant3 is excluded" in export(tmp_path / "ants.h5", "wcon", tmp_path / "ants.wcon").missing[0]
    assert [trial["name"] for trial in results["trials"]] == ["ant0", "ant1", "ant2"]
    assert [trial["whole_arena"]["speed_mm_s"] for trial in results["trials"]] == pytest.approx([16.3] * 3, rel=0.03)
    assert results["trials"][1]["analysed_s"] == pytest.approx(240 - 1000 / 60, abs=1)
    assert list(results["excluded"]) == ["ant3"]
    assert [(group["level"], group["animals"]) for group in results["study"]["groups"]] == [
        ("isolated", 2),
        ("social", 1),
    ]


def valid_wcon(shared_data, path):
    schema = json.loads((shared_data / "wcon" / "wcon_schema.json").read_text())
    jsonschema.Draft7Validator(schema).validate(document := json.loads(path.read_text()))
    return document


def test_every_file_of_the_wcon_specification_survives_being_written(shared_data, tmp_path):
    paths = [path for path in sorted((shared_data / "wcon" / "spec_tests").rglob("*")) if path.is_file()]
    filled = [path for path in paths if read_animals(path)]
    assert len(filled) > 100
    for index, path in enumerate(filled):
        export(path, "wcon", out := tmp_path / f"{index}.wcon")
        valid_wcon(shared_data, out)
        for before, after in zip(read_animals(path), read_animals(out), strict=True):
            assert after.points == pytest.approx(before.points, abs=1e-6, nan_ok=True)
    units = shared_data / "wcon" / "spec_tests" / "units"
    for kind, field in (("time", "time_s"), ("length", "points")):  # Each file of these says the same in its own units.
        values = [getattr(read_animals(path)[0], field).ravel()[0] for path in (units / kind).iterdir()]
        assert values == pytest.approx([values[0]] * len(values))


def test_a_worm_recording_as_wcon_gives_the_same_measures(shared_data, tmp_path):
    recording = film(tmp_path / "worm", 40, 3, seed=1).recording
    export(recording.folder, "wcon", tmp_path / "worm.wcon")
    assert valid_wcon(shared_data, tmp_path / "worm.wcon")["units"]["x"] == "mm"
    before, after = (
        analyse(*trials).entry for trials in (worms_of_recording(recording), read_wcon(tmp_path / "worm.wcon"))
    )
    assert (after["sl1_count"], after["sl1_median"]) == (
        before["sl1_count"],
        pytest.approx(before["sl1_median"], rel=1e-3),
    )


@pytest.fixture
def ants(tmp_path):
    writer = new_writer(tmp_path / "ants", calibration={"mm_per_px": 0.2})
    for number in (0, 1, 2, 5):
        add_frame(
            writer,
            number,
            {"x_px": number + 0.5, "y_px": 7},
            *[{"track": 4, "x_px": 30, "y_px": number}] * (number > 1),
        )
    writer.close()
    return tmp_path / "ants"


def test_sleap_reads_what_is_written_for_it(flies, ants, tmp_path):
    sleap_io.save_slp(flies, str(tmp_path / "in.slp"))
    export(tmp_path / "in.slp", "slp", tmp_path / "flies.slp", AT_30_HZ)
    again = sleap_io.load_slp(tmp_path / "flies.slp", open_videos=False)
    scored = [np.nan_to_num(one.numpy(return_confidence=True)) for one in (again, flies)]
    assert scored[0] == pytest.approx(scored[1])
    assert again.numpy() == pytest.approx(flies.numpy(), nan_ok=True)
    assert (again.skeleton.edge_names, again.videos[0].fps) == (flies.skeleton.edge_names, pytest.approx(30))
    export(ants, "slp", tmp_path / "ants.slp")
    found = sleap_io.load_slp(tmp_path / "ants.slp", open_videos=False)
    assert ([track.name for track in found.tracks], [frame.frame_idx for frame in found]) == (["0", "4"], [0, 1, 2, 5])
    assert found.numpy()[5].ravel().tolist() == [5.5, 7, 30, 5]


def test_nwb_is_valid_and_has_the_true_times_and_scale(ants, tmp_path):
    assert rigtrack("export", ants, "--to", "NWB", "--out", tmp_path / "ants.nwb").stderr == ""
    assert pynwb.validate(path=str(tmp_path / "ants.nwb")) == []
    with pynwb.NWBHDF5IO(tmp_path / "ants.nwb", load_namespaces=True) as file:
        series = file.read().processing["behavior"]["track_4"].pose_estimation_series["centre"]
        assert (series.timestamps[:].tolist(), series.unit) == ([0.04, 0.1], "meters")
        assert series.get_data_in_units().ravel() == pytest.approx([0.006, 0.0004, 0.006, 0.001])
