import numpy as np
import openpyxl
import pytest

from rigtrack.core.errors import RigtrackError
from rigtrack.offline.formats.animals import ReadOptions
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
        ("time_s,x_mm,y_mm\n0,inf,2\n", "infinite"),
        ("time_s,x_mm,y_mm,x_mm\n0,1,2,3\n", "two columns called x_mm"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(RigtrackError, match=message):
        read(tmp_path, text)
