import gzip

import numpy as np
import openpyxl
import pytest

from rigtrack.core.errors import RigtrackError
from rigtrack.offline.formats import text_files
from rigtrack.offline.formats.animals import ReadOptions
from rigtrack.offline.formats.reading import is_tracks_file, read_animals
from rigtrack.offline.tables import read_table

SAVED = {
    "clean": "time_s,x_mm,y_mm\n0,1.5,2\n0.5,2.5,-3\n1,4,5\n",
    "semicolons and decimal commas": "\ufeffTime_s;X_mm;Y_mm\r\n0;1,5;2\r\n0,5;2,5;-3\r\n1;4;5\r\n;;\r\n",
    "a title and empty rows": "Ant 7, Monday\n\nTime (s),x [mm],y [mm]\n\n0,1.5,2\n,,\n0.5, 2.5, -3\n1,4,5",
    "aligned with spaces": "time_s,x_mm,y_mm\n   0.0   1.5   2\n   0.5   2.5  -3\n   1.0   4.0   5\n",
    "tabs, other columns, unsorted": "note\ty_mm\ttime_s\tx_mm\na 1\t5\t1\t4\n#2\t2\t0\t1.5\n\t-3\t0.5\t2.5\n",
    "index, quotes, gaps": '"","time_s","x_mm","y_mm"\n1,"0","1,5","2"\n2,"0,2",NA,\n3,"0,5","2,5","-3"\n4,1,4,5\n',
    "other units": "Time [ms]\tX (cm)\tY (cm)\n0\t.15\t.2\n500\t.25\t-.3\n1000\t.4\t.5\n",
    "a row of units": "Trial time;X center;Y center\ns;µm;µm\n0;1500;2000\n0.2;-;-\n0.5;2500;-3000\n1;4000;5000",
    "units twice": "time_s,x_mm,y_mm\n[s],[mm],[mm]\n0,1.5,2\n0.5,2.5,-3\n1,4,5\n",
    "camel case, and speeds": "timeSec,posX_mm,posY_mm,vel_x,vel_y\n0,1.5,2,9,9\n0.5,2.5,-3,9,9\n1,4,5,9,9\n",
    "both units": "frame,time_s,x_px,y_px,x_mm,y_mm\n0,0,9,9,1.5,2\n1,0.5,9,9,2.5,-3\n2,1,9,9,4,5\n",
    "a clock": "# time x_mm y_mm\n00:00.0 1.5 2\n00:00.5 2.5 -3\n0:00:01 4 5\n",
    "dates": "timestamp,x_mm,y_mm\n2026-12-31T23:59:59.5,1.5,2\n2027-01-01 00:00:00,2.5,-3\n2027-01-01T00:00:00.5,4,5",
    "spaces in the header": "t (s)  x (mm)  y (mm)\n0 1.5 2\n0.5 2.5 -3\n1 4 5\n",
    "a row twice": "time_s,x_mm,y_mm\n0,1.5,2\n0,1.5,2\n0.5,2.5,-3\n1,4,5\n",
}


def read(folder, text, **options):
    (folder / "ant.csv").write_bytes(text.encode())
    return read_table(folder / "ant.csv", ReadOptions(**options))


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_is_the_same_trial(tmp_path, form):
    (trial,) = read(tmp_path, SAVED[form])
    assert (trial.name, trial.unit, trial.time_s.tolist()) == ("ant", "mm", [0, 0.5, 1])
    assert trial.xy.ravel() == pytest.approx([1.5, 2, 2.5, -3, 4, 5])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0 1.5 2\n0.5 2.5 -3\n1 4 5\n", {"columns": ("time_s", "x_mm", "y_mm")}),
        ("a;b;c;d\n0;15;20;x\n1;25;-30;x\n2;40;50;x", {"columns": ("frame", "x", "y"), "fps": 2, "mm_per_px": 0.1}),
        (
            ",Links,Oben\n0,1.5,2\n1,2.5,-3\n2,4,5",
            {"columns": ("1=frame", "links=x", "Oben=y"), "fps": 2, "unit": "mm"},
        ),
        ("time_s,x_px,y_px\n0,3,4\n0.5,5,-6\n1,8,10", {"mm_per_px": 0.5, "fps": 1000}),
    ],
)
def test_an_option_settles_what_a_table_does_not_say(tmp_path, text, options):
    (trial,) = read(tmp_path, text, **options)
    assert (trial.unit, trial.time_s.tolist()) == ("mm", [0, 0.5, 1])
    assert trial.xy.ravel() == pytest.approx([1.5, 2, 2.5, -3, 4, 5])


def test_a_spreadsheet_is_a_table_too(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Ant 7"], [], ["Time (s)", "x (mm)", "y (mm)"], [0, 1.5, 2], [0.2, None, None], [0.5, 1 / 3, "-3"]):
        book.active.append(row)
    book.save(tmp_path / "ant.xlsx")
    assert read_table(tmp_path / "ant.xlsx")[0].xy.ravel() == pytest.approx([1.5, 2, 1 / 3, -3], abs=1e-12)


def wide(names, first, second):
    return f"time_s,{names}\n" + "\n".join(",".join(map(str, row)) for row in np.c_[np.arange(500) / 30, first, second])


def test_wide_pairs_are_animals_or_keypoints_as_their_names_and_their_motion_agree(tmp_path):
    one, other = np.random.default_rng(0).normal(0, 3, (2, 500, 2)).cumsum(axis=1)
    assert [trial.name for trial in read(tmp_path, wide("ant1_x,ant1_y,ant2_x,ant2_y", one, other))] == [
        "ant, track ant1",
        "ant, track ant2",
    ]
    assert read(tmp_path, wide("head.x,head.y,tail.x,tail.y", one, one + 2))[0].xy == pytest.approx(one + 1)
    for text, pairs, count in (
        (wide("alice_x,alice_y,bob_x,bob_y", one, other), "animals", 2),
        (wide("x1,y1,x2,y2", one, one + 2), "keypoints", 1),
    ):
        with pytest.raises(RigtrackError, match="--pairs"):
            read(tmp_path, text)
        assert len(read(tmp_path, text, pairs=pairs)) == count


def test_a_lost_animal_that_is_put_at_the_origin_is_a_gap_but_a_walk_from_there_is_not(tmp_path):
    xy = np.arange(500)[:, None] * np.array([0.1, 0.2])
    assert len(read(tmp_path, wide("x,y,a,b", xy, xy))[0].xy) == 500
    xy[200:210] = xy[0] = 0
    assert len(read(tmp_path, wide("x,y,a,b", xy + 50 * (xy > 0), xy))[0].xy) == 489


def test_a_track_column_tells_animals_apart(tmp_path):
    trials = read(tmp_path, "time_s,track,x_mm,y_mm\n0,0,1,1\n0,7,2,2\n\n1,7,3,3\n")
    assert [(trial.name, len(trial.xy)) for trial in trials] == [("ant, track 0", 1), ("ant, track 7", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header that names x and y"),
        ("0 1 2\n1 2 3\n", "--columns time_s,x_mm,y_mm"),
        ("frame,x,y\n0,1,2\n", "--fps"),
        ("x,y\n1,2\n", "no column of times or frames"),
        ("time,x,y\n0,1,2\n33.3,1,2\n", "--columns 1=time_s"),
        ("time_s,x (furlong),y (furlong)\n0,1,2\n", "--unit"),
        ("time_s,x (\ufffdm),y (\ufffdm)\n0,1,2\n", "--unit"),
        ("time_s;x_mm;y_mm\n0,5;1.234;2\n", "no mark for thousands"),
        ("\0t\0,\0x", "CSV UTF-8"),
        ("time_s,x_mm,y_mm\n", "no row with"),
        ("Title\ntime_s,x_mm,y_mm\n0,1,2\n\n1,lost,2\n", "line 5: 'lost' under x_mm"),
        ("time_s,x_mm,y_mm\n0,1,2\n0,3,4\n", "two positions at 0 s"),
        ("time_s,x_mm,y_mm\n0,1,2\n0,5,1,5,2,5\n", "more fields"),
        ("time_s;x_mm;y_mm\n0;1,234.5;2\n1;3.5;2\n", "'1,234.5'"),
        ("time,x,y\n1/2/2026 10:00:00,1,2\n3/2/2026 10:00:00,1,2\n", "which are days"),
        ("Video frame\tx\ty\tarea\n0\t1\t2\t3\n", "no column of times or frames"),
        ("time_s,x_mm,y_mm\n0,inf,2\n", "infinite"),
        ("time_s,x_mm,y_mm,x_mm\n0,1,2,3\n", "two columns called x_mm"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(RigtrackError, match=message):
        read(tmp_path, text)


def animals_in(folder, text, **options):
    (folder / "ant.csv").write_bytes(text.encode())
    return read_animals(folder / "ant.csv", ReadOptions(**options))


@pytest.mark.parametrize(
    "names",
    [
        "alice_x,alice_y,bob_x,bob_y",
        "left_x,left_y,right_x,right_y",
        "head1_x,head1_y,head2_x,head2_y",
        "Item1.X,Item1.Y,leader.X,leader.Y",
    ],
)
@pytest.mark.parametrize("step_px", [0, 3])
def test_pairs_that_are_not_known_to_be_one_body_are_never_averaged(tmp_path, names, step_px):
    leader = np.random.default_rng(0).normal(0, step_px, (500, 2)).cumsum(axis=0) + 50
    with pytest.raises(RigtrackError, match="--pairs"):
        read(tmp_path, wide(names, leader, leader + 2))
    assert read(tmp_path, wide(names, leader, leader + 2), pairs="animals")[1].xy == pytest.approx(leader + 2)


def test_a_still_animal_is_no_landmark_and_a_box_is_not_two_animals(tmp_path):
    walker = np.random.default_rng(0).normal(0, 3, (500, 2)).cumsum(axis=0)
    for text in (wide("alice_x,alice_y,bob_x,bob_y", walker, 0 * walker + 9), "time_s,id,x1,y1,x2,y2\n0,4,1,2,3,4\n"):
        with pytest.raises(RigtrackError, match="--pairs"):
            read(tmp_path, text)


@pytest.mark.parametrize(
    ("points", "centres"),
    [
        ("bee1 bee2 bee3 bee4", [1, 3, 5, 7]),
        ("well1_fish1 well1_fish2 well2_fish1 well2_fish2", [1, 3, 5, 7]),
        ("ant1_head ant1_tail ant2_head ant2_tail", [2, 6]),
        ("female_head female_tail male_head male_tail", [2, 6]),
        ("nose leftEar right_ear tailbase", [4]),
    ],
)
def test_only_the_points_of_one_body_make_a_centre(tmp_path, points, centres):
    header = ",".join(f"{point}_{axis}" for point in points.split() for axis in "xy")
    assert [trial.xy[0, 0] for trial in read(tmp_path, f"time_s,{header}\n0,1,2,3,4,5,6,7,8\n")] == centres


def test_two_animals_in_a_deeplabcut_project_for_one_stay_two(tmp_path):
    parts = ",".join(f"{part},{part}" for part in ("m1_nose", "m1_tail", "m2_nose", "m2_tail"))
    text = f"scorer{',net' * 8}\nbodyparts,{parts}\ncoords{',x,y' * 4}\n0,1,2,3,4,5,6,7,8\n"
    assert [trial.xy[0, 0] for trial in read(tmp_path, text, fps=30)] == [2, 6]


@pytest.mark.parametrize("header", ["frame,time,x,y", "frame,time_s,x,y", "note,time_s,x,y"])
def test_a_tables_times_are_kept_and_a_rate_that_is_not_used_is_named(tmp_path, header):
    (animal,) = animals_in(tmp_path, f"{header}\n0,0,1,2\n1,0.04,1,2\n2,0.08,1,2\n", fps=30, unit="mm")
    assert animal.time_s.tolist() == [0, 0.04, 0.08]
    assert animal.notes == (
        "It has its own times, at 25 Hz, and they were kept. The given fps, 30, was not used for them.",
    )


def test_frames_are_counted_if_the_times_have_no_unit_or_are_set_aside(tmp_path):
    (animal,) = animals_in(tmp_path, "frame,time,x,y\n0,0,1,2\n1,40,1,2\n", fps=10)
    assert (animal.time_s.tolist(), "no known unit" in animal.notes[0]) == ([0, 0.1], True)
    (animal,) = animals_in(tmp_path, "frame,time_s,x,y\n0,0,1,2\n1,0.04,1,2\n", fps=10, columns=("time_s=ignore",))
    assert animal.time_s.tolist() == [0, 0.1]


CLOCKS = {
    "time_s": int,
    "time": lambda time_s: round(time_s + 1_700_000_000.3),
    "clock": lambda time_s: (
        f"{(23 + int(time_s + 3590) // 3600) % 24}:{int(time_s + 3590) // 60 % 60:02}:{int(time_s + 50) % 60:02}"
    ),
    "timestamp": lambda time_s: f"2026-05-01 10:00:{int(time_s):02}",
}


@pytest.mark.parametrize("name", CLOCKS)
@pytest.mark.parametrize(("fps", "said"), [(None, "Hz that the clock"), (29.97, "the given fps"), (60, "not used")])
def test_a_clock_in_whole_seconds_gives_way_to_the_frames(tmp_path, name, fps, said):
    frames = np.r_[0:700, 800:1500]
    rows = (f"{frame},{CLOCKS[name](frame / 29.97)},{ant},{frame},7\n" for frame in frames for ant in (1, 2))
    for animal in animals_in(tmp_path, f"frame,{name},id,x,y\n{''.join(rows)}", fps=fps):
        assert animal.time_s == pytest.approx(frames / 29.97, rel=1e-3)
        assert said in animal.notes[0]


@pytest.mark.parametrize("clock", [[0] * 60, [*np.arange(150) // 30, *(100 + np.arange(150) // 30)]])
def test_a_clock_that_cannot_show_the_rate_asks_for_it(tmp_path, clock):
    text = "frame,time_s,x,y\n" + "".join(f"{frame},{time_s},{frame},7\n" for frame, time_s in enumerate(clock))
    with pytest.raises(RigtrackError, match="--fps"):
        read(tmp_path, text)
    assert read(tmp_path, text, fps=30)[0].time_s[30] == 1


def test_a_time_of_day_runs_on_past_midnight(tmp_path):
    (trial,) = read(tmp_path, "time,x,y\n23:59:59.5,1,1\n00:00:00.0,2,2\n00:00:00.5,3,3\n")
    assert (np.diff(trial.time_s).tolist(), trial.xy[:, 0].tolist()) == ([0.5, 0.5], [1, 2, 3])


@pytest.mark.parametrize(
    ("end", "is_cut_off"),
    [("20,120.25,220.25", False), ("20,120.25,2", True), ("20,120.25,", True), ("20,1", True), ("20,1\0\0\0\0", True)],
)
def test_a_last_row_that_is_cut_short_gives_no_position_and_is_named(tmp_path, end, is_cut_off):
    rows = "".join(f"{row},{100 + row}.25,{200 + row}.25\n" for row in range(20))
    (animal,) = animals_in(tmp_path, f"time_s,x_mm,y_mm\n{rows}{end}")
    assert (animal.points[-1, 0, 1], bool(animal.missing)) == (219.25 if is_cut_off else 220.25, is_cut_off)


def test_further_sheets_of_tracks_are_named(tmp_path):
    book = openpyxl.Workbook()
    for name in ("Arena 1", "Arena 2"):
        sheet = book.create_sheet(name)
        for row in (["time_s", "x_mm", "y_mm"], [0, 1, 2]):
            sheet.append(row)
    book.save(tmp_path / "ants.xlsx")
    (animal,) = read_animals(tmp_path / "ants.xlsx")
    assert animal.missing == ("Only its sheet Arena 1 was read. Save each of these as a file too: Arena 2.",)


def test_a_gzipped_table_is_read_if_it_is_whole_and_within_the_limit(tmp_path, monkeypatch):
    path = tmp_path / "ant.csv.gz"
    path.write_bytes(packed := gzip.compress((SAVED["semicolons and decimal commas"] + ";;\n" * 1000).encode()))
    (trial,) = read_table(path)
    assert (trial.name, trial.xy.ravel().tolist()) == ("ant", [1.5, 2, 2.5, -3, 4, 5])
    assert (is_tracks_file(path), is_tracks_file(tmp_path / "old.tar.gz")) == (True, False)
    monkeypatch.setattr(text_files, "MAX_TEXT_BYTES", 10 * len(packed))
    with pytest.raises(RigtrackError, match="MB of text"):
        read_table(path)
    monkeypatch.undo()
    path.write_bytes(packed[:-12])
    with pytest.raises(RigtrackError, match="cut off"):
        read_table(path)


def test_rows_that_a_table_excludes_are_left_out(tmp_path):
    text = "time_s,id,x,y,Excluded\n0,a,1,1,no\n1,a,2,2,yes\n0,b,3,3,escaped\n1,b,4,4,escaped\n"
    assert [(len(animal.time_s), animal.excluded) for animal in animals_in(tmp_path, text)] == [
        (1, None),
        (2, "escaped"),
    ]
    assert [trial.name for trial in read(tmp_path, text)] == ["ant, track a"]


@pytest.mark.parametrize(
    "times",
    [
        ("04/03/2026 23:59:59", "05/03/2026 00:00:00", "05/03/2026 13:00:00"),
        ("3/4/2026 11:59:59 PM", "3/5/2026 12:00:00 AM", "3/5/2026 1:00 PM"),
        ("31.12.2026 23:59:59,0", "01.01.2027 00:00:00,0", "01.01.2027 13:00:00,0"),
        ("4 Mar 2026 23:59:59", "5 Mar 2026 00:00:00", "5 Mar 2026 13:00:00"),
    ],
)
def test_dates_as_a_spreadsheet_spells_them_give_the_same_steps(tmp_path, times):
    (trial,) = read(tmp_path, "time;x;y\n" + "".join(f"{time};1\N{NO-BREAK SPACE}000;2\n" for time in times))
    assert (np.diff(trial.time_s).tolist(), trial.xy[0, 0]) == ([1, 13 * 3600], 1000)
