"""A report replaces only what rigtrack wrote and nobody has changed."""

import shutil

import pytest
from journals import write_journal

from rigtrack.core import own_files
from rigtrack.core.errors import RigtrackError
from rigtrack.daemon.recording.finalising import finish
from rigtrack.offline.pipeline.reporting import ReportOptions, report_inputs
from rigtrack.offline.report.folder import save_report

PAGE = "<title>trial · rigtrack</title>".encode()
FIRST = {"report.html": PAGE, "results.json": b"1", "tables/trials.csv": b"1", "figures/msd.svg": b"1"}
SECOND = {"report.html": PAGE + b"2", "results.json": b"2", "tables/trials.csv": b"2"}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".rigtrack" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_an_unchanged_report_is_replaced_whole(tmp_path):
    save_report(tmp_path, FIRST)
    save_report(tmp_path, SECOND)
    assert files_in(tmp_path) == SECOND


@pytest.mark.parametrize("name", SECOND)
@pytest.mark.parametrize("has_report", [False, True])
def test_a_users_file_in_the_way_stops_the_report_before_anything_is_written(tmp_path, name, has_report):
    if has_report:
        save_report(tmp_path, FIRST)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(RigtrackError, match=f"Nothing is overwritten.*{name.rpartition('/')[2]}"):
        save_report(tmp_path, SECOND)
    assert files_in(tmp_path) == before


def test_a_changed_figure_that_the_new_report_lacks_stays(tmp_path):
    save_report(tmp_path, FIRST)
    (tmp_path / "figures" / "msd.svg").write_text("mine")
    save_report(tmp_path, SECOND)
    assert files_in(tmp_path) == SECOND | {"figures/msd.svg": b"mine"}


def test_a_report_without_a_ledger_is_set_aside_whole(tmp_path):
    save_report(tmp_path, FIRST)
    shutil.rmtree(tmp_path / ".rigtrack")
    save_report(tmp_path, SECOND)
    assert files_in(tmp_path) == SECOND | {f"earlier-report/{name}": content for name, content in FIRST.items()}


def test_a_report_that_was_cut_short_can_be_made_again(tmp_path, monkeypatch):
    def put_only_the_page(draft, path, put=own_files.put_in_place):
        if path.name != "report.html":
            raise KeyboardInterrupt
        put(draft, path)

    save_report(tmp_path, FIRST)
    with monkeypatch.context() as patch:
        patch.setattr(own_files, "put_in_place", put_only_the_page)
        with pytest.raises(KeyboardInterrupt):
            save_report(tmp_path, SECOND)
    save_report(tmp_path, FIRST)
    assert files_in(tmp_path) == FIRST


def test_a_recordings_own_folder_is_guarded_too(tmp_path):
    folder = write_journal(tmp_path / "trial", "duration")
    report = finish(folder)
    assert report_inputs([folder], folder, ReportOptions(mm_per_px=0.5)) == report
    report.write_text(annotated := report.read_text("utf-8") + "my remark", "utf-8")
    with pytest.raises(RigtrackError, match="has been changed since"):
        report_inputs([folder], folder, ReportOptions())
    assert report.read_text("utf-8") == annotated
