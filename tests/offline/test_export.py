"""What every export promises: it overwrites nothing of the user's, and passes no part off as the whole."""

import json

import av
import h5py
import numpy as np
import pandas as pd
import pynwb
import pytest
import sleap_io
from rigs import add_frame, new_writer, rigtrack

from rigtrack.core.errors import RigtrackError
from rigtrack.core.image import Image
from rigtrack.core.recording.edits import Exclude, append_edits
from rigtrack.core.video.writer import VideoWriter
from rigtrack.offline.export import export
from rigtrack.offline.formats.animals import ReadOptions
from rigtrack.offline.formats.reading import read_animals
from rigtrack.offline.pipeline.reporting import ReportOptions, report_inputs
from rigtrack.offline.tables import read_table

FORMATS = "csv", "wcon", "slp", "nwb"
FPS = 50
REASON = '=dead, or "asleep"'


def place_px(frame):
    """Where the first animal is. It is far from there in the frames before and after."""
    return 10 + frame * 7 % 60, 10 + frame * 11 % 40


def recorded(folder, frames=range(60)):
    """Two animals, in a recording that was cut off."""
    writer = new_writer(folder)
    for frame in frames:
        x_px, y_px = place_px(frame)
        add_frame(writer, frame, {"x_px": x_px, "y_px": y_px}, {"track": 4, "x_px": frame, "y_px": 55})
    writer.close()
    return folder


def film(folder, kinds):
    """Give a recording its video, with a letter for each frame: whole, a new movie, patches, or no picture."""
    writer = VideoWriter(folder, FPS, is_lossless=False)
    for frame, kind in enumerate(kinds):
        x_px, y_px = place_px(frame)
        grey = np.full((60, 80), 200, np.uint8)
        grey[y_px - 2 : y_px + 3, x_px - 2 : x_px + 3] = 20
        if kind == "n":
            writer.close()
            writer = VideoWriter(folder, FPS, is_lossless=False)
        if kind in "wn":
            writer.add_frame(frame, frame / FPS, Image.of_grey(grey))
        elif kind == "p":
            writer.add_background(frame, frame / FPS, Image.of_grey(grey))
    writer.close()


def said_in(path):
    """All that an export says of its source, read with the format's own library."""
    match path.suffix:
        case ".csv":
            return " ".join(pd.read_csv(path)["incomplete"].unique())
        case ".wcon":
            return " ".join(json.loads(path.read_text())["metadata"]["@rigtrack_missing"])
        case ".slp":
            return " ".join(sleap_io.load_slp(path, open_videos=False).provenance["rigtrack_source"]["missing"])
        case ".nwb":
            with pynwb.NWBHDF5IO(path, load_namespaces=True) as file:
                return file.read().data_collection
        case _:
            with av.open(path) as container:
                return container.metadata["comment"]


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_replaces_only_an_earlier_one_that_nobody_has_changed(tmp_path, to):
    folder = recorded(tmp_path / "ants")
    path = tmp_path / f"ants.{to}"
    export(folder, to, path, ReadOptions(mm_per_px=1))
    first = path.read_bytes()
    append_edits(folder, [Exclude(track=4, reason="dead")])
    export(folder, to, path)
    assert path.read_bytes() != first
    path.write_bytes(changed := path.read_bytes() + b"\n")
    with pytest.raises(RigtrackError, match="Nothing is overwritten"):
        export(folder, to, path)
    assert path.read_bytes() == changed


def test_an_export_replaces_neither_its_input_nor_a_report(tmp_path):
    folder = recorded(tmp_path / "ants")
    export(folder, "csv", tmp_path / "ants.csv")
    report_inputs([folder], folder, ReportOptions())
    for source, path in ((tmp_path / "ants.csv", tmp_path / "ants.csv"), (folder, folder / "results.json")):
        with pytest.raises(RigtrackError, match="not overwritten"):
            export(source, "csv", path)


@pytest.mark.parametrize("to", [*FORMATS, "mp4"])
def test_the_command_and_the_file_name_what_the_recording_lacks(tmp_path, to):
    folder = recorded(tmp_path / "ants", [*range(20), *range(30, 60)])
    film(folder, "w" * 20 + "-" * 10 + "w" * 27 + "-" * 3)
    append_edits(folder, [Exclude(track=4, reason=REASON)])
    done = rigtrack("export", folder, "--to", to, "--fps", 30, "--out", tmp_path / f"ants.{to}")
    assert (done.returncode, done.stderr) == (0, "")
    said = said_in(tmp_path / f"ants.{to}")
    for lack in ("It was cut off", "Frames dropped: 10 of 60"):
        assert (f"Incomplete: {lack}" in done.stdout, lack in said) == (True, True)
    assert all(text in done.stdout for text in ("Track 4 is excluded", REASON, "The given fps, 30, was not used"))
    assert to == "csv" or REASON in said
    assert ("no picture was kept: 3 of 50" in said) == (to == "mp4")


@pytest.mark.parametrize("to", ["csv", "wcon", "slp"])
def test_a_report_and_a_further_export_name_it_again_and_count_no_excluded_track(tmp_path, to):
    folder = recorded(tmp_path / "ants", [*range(20), *range(30, 60)])
    append_edits(folder, [Exclude(track=4, reason=REASON)])
    export(folder, to, path := tmp_path / f"ants.{to}")
    (trial,) = read_table(path)
    assert (trial.time_s[20], trial.xy[20].tolist()) == (pytest.approx(30 / FPS), list(place_px(30)))
    export(path, "wcon", tmp_path / "again.wcon")
    assert all(text in said_in(tmp_path / "again.wcon") for text in ("cut off", "10 of 60", REASON))
    page = report_inputs([path], tmp_path / "out", ReportOptions(analysis="run-tumble")).read_text("utf-8")
    assert all(text in page for text in ("cut off", "10 of 60", "dead, or"))
    assert len(json.loads((tmp_path / "out" / "results.json").read_text())["trials"]) == 1


def test_the_csv_marks_an_excluded_track_after_the_columns_that_it_always_had(tmp_path):
    folder = recorded(tmp_path / "ants")
    append_edits(folder, [Exclude(track=4, reason=REASON)])
    export(folder, "csv", tmp_path / "ants.csv.gz")
    table = pd.read_csv(tmp_path / "ants.csv.gz")
    assert " ".join(table.columns) == (
        "frame time_s track x_px y_px arena area_px length_px width_px heading_rad confidence flags state "
        "excluded exclusion_reason incomplete"
    )
    assert table[~table["excluded"]]["track"].tolist() == [0] * 60
    assert set(table[table["excluded"]]["exclusion_reason"]) == {f"'{REASON}"}
    assert [animal.excluded for animal in read_animals(tmp_path / "ants.csv.gz")] == [None, REASON]
    table[table["frame"] > 5].to_csv(tmp_path / "later.csv")
    assert read_animals(tmp_path / "later.csv")[0].missing == ("Its table marks it as incomplete.",)


def test_a_long_marked_csv_opens_in_pandas_without_a_warning(tmp_path):
    rows = np.arange(150_000)
    marked = {
        "time_s": rows,
        "track": rows // 149_990,
        "x": 1,
        "y": 2,
        "excluded": rows >= 149_990,
        "incomplete": "Cut.",
    }
    pd.DataFrame(marked).to_csv(tmp_path / "long.csv")
    export(tmp_path / "long.csv", "csv", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["excluded"].sum() == 10


def test_a_recording_with_no_track_gives_a_header_or_says_why_not(tmp_path):
    writer = new_writer(folder := tmp_path / "ants")
    add_frame(writer, 0)
    writer.close()
    assert "cut off" in export(folder, "csv", tmp_path / "ants.csv").missing[0]
    assert pd.read_csv(tmp_path / "ants.csv").columns[0] == "frame"
    with pytest.raises(RigtrackError, match=r"no track to write\. It was cut off"):
        export(folder, "wcon", tmp_path / "ants.wcon")


def test_a_whole_file_is_not_called_incomplete(tmp_path):
    (tmp_path / "ant.csv").write_text("time_s,x_mm,y_mm\n0,1,2\n")
    exported = export(tmp_path / "ant.csv", "csv", tmp_path / "out.csv")
    assert (exported.missing, exported.notes) == ([], [])
    assert (tmp_path / "out.csv").read_text() == "frame,time_s,track,x_mm,y_mm,excluded\n0,0,0,1,2,false\n"


@pytest.mark.parametrize(("to", "fps", "said"), [("wcon", 25, "was not used"), ("slp", 25, "was used in its place")])
def test_a_rate_given_for_a_file_that_has_one_is_never_passed_over_in_silence(tmp_path, to, fps, said):
    export(recorded(tmp_path / "ants"), to, path := tmp_path / f"ants.{to}")
    animal = read_animals(path, ReadOptions(fps=fps))[0]
    assert said in animal.notes[0]
    assert animal.time_s[50] == pytest.approx(1 if to == "wcon" else 2)


def test_uneven_times_come_back_from_sleaps_format(tmp_path):
    (tmp_path / "ant.csv").write_text("frame,time_s,x_px,y_px\n0,0,1,2\n1,0.1,1,2\n2,3.2,1,2\n3,3.3,1,2\n")
    export(tmp_path / "ant.csv", "slp", tmp_path / "ant.slp")
    assert len(sleap_io.load_slp(tmp_path / "ant.slp", open_videos=False)) == 4
    assert read_animals(tmp_path / "ant.slp")[0].time_s.tolist() == [0, 0.1, 3.2, 3.3]


def darkest_px(picture):
    rows, columns = np.nonzero(picture[..., 0] < 80)
    return round(columns.mean()), round(rows.mean())


@pytest.mark.parametrize(
    ("kinds", "videos"),
    [
        ("w" * 60, ["000000000.mkv"]),
        ("w" * 30 + "n" + "w" * 29, ["000000000.mkv", "000000030.mkv"]),
        ("w" * 15 + "p" * 30 + "w" * 15, ["ants.from-frame-0.mp4"]),
        ("p" * 60, ["ants.from-frame-0.mp4"]),
        ("w" * 30 + "n" + "w" * 9 + "-" * 5 + "w" * 10 + "-" * 5, ["000000000.mkv", "ants.from-frame-30.mp4"]),
    ],
)
def test_in_sleap_each_point_lies_on_its_own_picture(tmp_path, kinds, videos):
    film(folder := recorded(tmp_path / "ants"), kinds)
    notes = export(folder, "slp", tmp_path / "ants.slp").notes
    labels = sleap_io.load_slp(tmp_path / "ants.slp")
    assert [video.filename.replace("\\", "/").rpartition("/")[2] for video in labels.videos] == videos
    assert len(labels) == sum(map(len, labels.videos)) == 60
    for frame in np.random.default_rng(0).permutation(60).tolist():
        if kinds[frame] != "-":
            assert darkest_px(labels[frame].image) == tuple(labels[frame].instances[0].numpy()[0]) == place_px(frame)
    assert any("10 tracked frames are plain grey" in note for note in notes) == ("-" in kinds)
    assert read_animals(tmp_path / "ants.slp")[0].time_s == pytest.approx(np.arange(60) / FPS)


def test_without_a_video_that_fits_sleap_is_given_none(tmp_path):
    film(folder := recorded(tmp_path / "ants"), "w" * 30 + "p" * 30)
    notes = export(folder, "slp", tmp_path / "ants.slp", may_write_video=False).notes
    assert sleap_io.load_slp(tmp_path / "ants.slp", open_videos=False).video.filename == "ants.no-video.mp4"
    assert ("does not exist" in notes[0], list(tmp_path.glob("*.mp4"))) == (True, [])


NAMES = ["चींटी", "चीटी", "มดที่1", "cafe\N{COMBINING ACUTE ACCENT}"]


@pytest.mark.parametrize("to", FORMATS)
def test_names_with_combining_marks_stay_whole(tmp_path, to):
    rows = (f"0,{track},{node},{x},2\n" for track in NAMES for x, node in enumerate(NAMES))
    (tmp_path / "in.csv").write_text(f"time_s,track,node,x_px,y_px\n{''.join(rows)}", "utf-8")
    export(tmp_path / "in.csv", to, path := tmp_path / f"out.{to}")
    if to == "nwb":
        with h5py.File(path) as file:
            assert all(node in file[f"processing/behavior/track_{track}"] for track in NAMES for node in NAMES)
        return
    assert {animal.label for animal in read_animals(path, ReadOptions(fps=1))} == set(NAMES)
    if to != "wcon":
        animal = read_animals(path, ReadOptions(fps=1, keypoints=(*NAMES[:3], "café")))[0]
        assert (animal.point_names, animal.points[0, :, 0].tolist()) == (NAMES, [0, 1, 2, 3])


def test_a_tracked_file_that_lacks_frames_gives_sleap_a_video_that_has_them(tmp_path):
    numbers = [*range(20), *range(40, 60)]
    with av.open(tmp_path / "film.mkv", "w") as container:
        stream = container.add_stream("ffv1", FPS, width=160, height=60, pix_fmt="gray")
        for number in numbers:
            grey = np.full((60, 160), 200, np.uint8)
            grey[27:34, 17 + 2 * number : 24 + 2 * number] = 20
            picture = av.VideoFrame.from_ndarray(grey, "gray")
            picture.pts = number
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    rigtrack("track", tmp_path / "film.mkv", "--count", 1, "--out", tmp_path / "ant")
    assert rigtrack("export", tmp_path / "ant", "--to", "slp", "--out", tmp_path / "ant.slp").returncode == 0
    labels = sleap_io.load_slp(tmp_path / "ant.slp")
    assert ([frame.frame_idx for frame in labels], len(labels.video)) == (numbers, 60)
    for frame in reversed(labels):
        assert darkest_px(frame.image) == pytest.approx(tuple(frame.instances[0].numpy()[0]), abs=0.5)


def test_a_sheets_rate_changes_no_times_and_the_report_says_so(tmp_path):
    folder = recorded(tmp_path / "ants")
    (tmp_path / "bee.csv").write_text("frame,time,x,y\n" + "".join(f"{row},{row / 25},{row},7\n" for row in range(51)))
    (tmp_path / "sheet.csv").write_text("file,fps\nants,50\nbee,10\n")
    report_inputs([folder, tmp_path / "bee.csv"], tmp_path / "out", ReportOptions(sheet=tmp_path / "sheet.csv"))
    trials = json.loads((tmp_path / "out" / "results.json").read_text())["trials"]
    assert [trial["span_s"][1] for trial in trials] == pytest.approx([1.18, 1.18, 2])
    assert "The given fps, 10, was not used" in " ".join(trials[2]["notes"])
