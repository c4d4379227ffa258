"""No animal counts twice, however it comes to be among the inputs twice, and animals that are only alike all count."""

import shutil

import pytest
from film import Film, circling, straight
from rigs import ROOT
from studies import record, reported, sitter, uses, walker
from walks import save, simulated
from worms import film

from rigtrack.core.errors import RigtrackError
from rigtrack.core.recording.edits import Exclude, Metadata, append_edits
from rigtrack.daemon.batch.track_file import rig_for, track_file
from rigtrack.offline.export import export
from rigtrack.offline.formats.animals import ReadOptions


def tracked(source, folder, fps=None, rig_file=None, **sections):
    track_file(rig_for(source, rig_file, camera={"fps": fps}, **sections), folder)
    return folder


def test_copies_count_once_as_the_most_complete_and_most_edited(tmp_path):
    data = tmp_path / "data"
    record(data / "a_part", walker(0), ending=None)
    for name in ("b_whole", "c_edited", "d_whole"):
        shutil.copytree(data / "a_part", data / name)
    for stream in (data / "a_part" / "journal").glob("*.arrows"):
        stream.write_bytes(stream.read_bytes()[:-100])
    append_edits(data / "c_edited", [Metadata(key="sex", value="f")])
    record(data / "other", walker(1))
    results = reported([data], tmp_path / "out")
    copies = dict.fromkeys(("a_part", "b_whole", "d_whole"), "duplicate")
    assert uses(results, data) == copies | {"c_edited": "used", "other": "used"}
    assert [trial["name"] for trial in results["trials"]] == ["a_part, track 0", "other, track 0"]
    assert f"It is a copy of {data / 'c_edited'}" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert reported([data], tmp_path / "out") == results

    append_edits(data / "d_whole", [Exclude(track=0, reason="ill")])
    with pytest.raises(RigtrackError, match="copies of one recording that were edited differently"):
        reported([data], tmp_path / "out")


def test_identical_files_and_a_files_beginning_count_once(tmp_path):
    (data := tmp_path / "data").mkdir()
    content = save(simulated(minutes=0.3), data / "whole.csv").read_bytes()
    (data / "whole2.csv").write_bytes(content)
    (data / "part.csv").write_bytes(content[: content.index(b"\n", len(content) // 2) + 1])
    (data / "windows.txt").write_bytes(content.replace(b"\n", b"\r\n").replace(b",", b"\t"))
    for name in ("tiny1.csv", "tiny2.csv"):
        (data / name).write_text("time_s,x_mm,y_mm\n0,1,1\n1,2,2\n")
    save(simulated(minutes=0.3, noise_mm=0.051), data / "alike.csv")
    found = uses(reported([data], tmp_path / "out"), data)
    assert [name for name, use in found.items() if use == "used"] == ["alike.csv", "tiny1.csv", "whole.csv"]
    assert list(found.values()).count("duplicate") == 4


def test_the_copy_that_the_sheet_lists_counts_and_two_groups_for_one_animal_are_refused(tmp_path):
    paths = [
        save(simulated(minutes=0.2, seed=seed), tmp_path / f"{name}.csv")
        for seed, name in zip((0, 0, 1), "abc", strict=True)
    ]
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("file,strain\nb,N2\nc,CB\n")
    assert list(uses(reported(paths, tmp_path / "out", sheet=sheet), tmp_path).values()) == [
        "duplicate",
        "used",
        "used",
    ]
    sheet.write_text("file,strain\na,CB\nb,N2\nc,CB\n")
    with pytest.raises(RigtrackError, match=r"b\.csv is a copy of .*a\.csv, but their strain differs"):
        reported(paths, tmp_path / "out", sheet=sheet)


def test_a_table_of_several_animals_loses_only_the_one_that_is_there_twice(tmp_path):
    texts = [save(simulated(minutes=0.2, seed=seed), tmp_path / f"{seed}.csv").read_text() for seed in range(2)]
    rows = [f"{line},{seed}" for seed, text in enumerate(texts) for line in text.splitlines()[1:300]]
    (tmp_path / "both.csv").write_text("\n".join(["time_s,x_mm,y_mm,track", *rows]))
    results = reported([tmp_path / "0.csv", tmp_path / "both.csv"], tmp_path / "out")
    assert [trial["name"] for trial in results["trials"]] == ["0", "both, track 1"]
    assert "Track 0 has the same positions as" in results["inputs"][1]["notes"][0]


def test_a_recording_counts_in_place_of_its_exports(tmp_path):
    data = tmp_path / "data"
    recording = record(data / "ants", walker(0), sitter(1), count=2)
    export(recording, "csv", data / "a.csv")
    export(recording, "csv", data / "rescaled.csv", ReadOptions(mm_per_px=0.013))
    export(recording, "slp", data / "a.slp")
    export(recording, "wcon", data / "a.wcon")
    results = reported([data], tmp_path / "out", analysis="run-tumble")
    exports = dict.fromkeys(("a.csv", "rescaled.csv", "a.slp", "a.wcon"), "duplicate")
    assert (uses(results, data), len(results["trials"])) == (exports | {"ants": "used"}, 2)


def test_a_worms_recording_counts_in_place_of_its_exports(tmp_path):
    data = tmp_path / "data"
    film(data / "worm", 8, 5)
    export(data / "worm", "wcon", data / "w.wcon", ReadOptions(mm_per_px=0.01))
    export(data / "worm", "slp", data / "w.slp")
    found = uses(reported([data], tmp_path / "out", analysis="head-swing"), data)
    assert found == {"worm": "used", "w.wcon": "duplicate", "w.slp": "duplicate"}


def test_trackings_of_one_film_count_once_and_its_arenas_and_other_films_all_count(tmp_path):
    data = tmp_path / "data"
    path = Film([circling(100, 150, 50), circling(300, 150, 50)], seconds=2).save(tmp_path / "film.mkv")
    left = tmp_path / "left.toml"
    left.write_text("[[arenas]]\ncircle_px = [100, 150, 80]")
    right = tmp_path / "right.toml"
    right.write_text("[[arenas]]\ncircle_px = [300, 150, 80]")
    tracked(path, data / "left", rig_file=left)
    tracked(path, data / "left_fast", fps=60, rig_file=left)
    tracked(shutil.copy(path, tmp_path / "renamed.mkv"), data / "right", rig_file=right)
    tracked(path, data / "right_again", rig_file=right, tracking={"threshold": 25})
    Film([circling(100, 150, 50, phase=2)], seconds=2).save(path)
    tracked(path, data / "same_path")
    results = reported([data], tmp_path / "out")
    assert [name for name, use in uses(results, data).items() if use == "duplicate"] == ["left", "right"]
    assert len(results["trials"]) == 3


def test_still_animals_in_one_place_are_one_only_if_their_film_is(tmp_path):
    data = tmp_path / "data"
    for name, noise in (("first", 2.0), ("second", 2.5)):
        path = Film([straight(200, 150, 1, 0)], seconds=2, noise=noise).save(tmp_path / "film.mkv")
        tracked(path, data / name, tracking={"count": 1})
    tracked(path, data / "second_again", tracking={"count": 1, "threshold": 30})
    found = uses(reported([data], tmp_path / "out"), data)
    assert found == {"first": "used", "second": "duplicate", "second_again": "used"}


def test_a_live_recording_and_its_new_tracking_count_once(tmp_path):
    data = tmp_path / "data"
    live = shutil.copytree(ROOT / "tests" / "core" / "format_2" / "finished", tmp_path / "finished")
    tracked(live, data / "again")
    live.rename(data / "moved")
    assert sorted(uses(reported([data], tmp_path / "out"), data).values()) == ["duplicate", "used"]


def test_two_recordings_of_a_camera_are_two_experiments_however_alike(tmp_path):
    for name in "ab":
        record(tmp_path / "data" / name, walker(0))
    assert len(reported([tmp_path / "data"], tmp_path / "out")["trials"]) == 2
