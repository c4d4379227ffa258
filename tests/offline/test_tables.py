import pytest

from rigtrack.core.errors import RigtrackError
from rigtrack.offline.tables import read_table

SAVED = {
    "clean": "time_s,x_mm,y_mm\n0,1.5,2\n0.5,2.5,-3\n1,4,5\n",
    "semicolons and decimal commas": "\ufeffTime_s;X_mm;Y_mm\r\n0;1,5;2\r\n0,5;2,5;-3\r\n1;4;5\r\n;;\r\n",
    "a title and empty rows": "Ant 7, Monday\n\nTime (s),x [mm],y [mm]\n\n0,1.5,2\n,,\n0.5, 2.5, -3\n1,4,5",
    "aligned with spaces": "time_s,x_mm,y_mm\n   0.0   1.5   2\n   0.5   2.5  -3\n   1.0   4.0   5\n",
    "tabs, other columns, unsorted": "note\ty_mm\ttime_s\tx_mm\na 1\t5\t1\t4\n#2\t2\t0\t1.5\n\t-3\t0.5\t2.5\n",
    "index, quotes, gaps": '"","time_s","x_mm","y_mm"\n1,"0","1,5","2"\n2,"0,2",NA,\n3,"0,5","2,5","-3"\n4,1,4,5\n',
    "a row twice": "time_s,x_mm,y_mm\n0,1.5,2\n0,1.5,2\n0.5,2.5,-3\n1,4,5\n",
}


def read(folder, text):
    (folder / "ant.csv").write_bytes(text.encode())
    return read_table(folder / "ant.csv")


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_is_the_same_trial(tmp_path, form):
    (trial,) = read(tmp_path, SAVED[form])
    assert (trial.name, trial.time_s.tolist(), trial.xy.tolist()) == ("ant", [0, 0.5, 1], [[1.5, 2], [2.5, -3], [4, 5]])


def test_a_track_column_tells_animals_apart(tmp_path):
    trials = read(tmp_path, "time_s,track,x_mm,y_mm\n0,0,1,1\n0,7,2,2\n\n1,7,3,3\n")
    assert [(trial.name, len(trial.xy)) for trial in trials] == [("ant, track 0", 1), ("ant, track 7", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header with time_s"),
        ("time_s,x_px,y_px\n0,1,2\n", "no header with time_s, x_mm and y_mm"),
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
