"""A second fault strikes while the first is being dealt with."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest
from journals import FRAMES, assert_rows_are_true, frames_with, spoil, write_journal

from rigtrack.core.errors import RigtrackError
from rigtrack.core.recording.missing import missing_from
from rigtrack.daemon.recording.finalising import find_left_over, finish
from rigtrack.offline.pipeline import reporting
from rigtrack.offline.recordings import open_recording


class Killed(BaseException):
    """Once raised, it is raised again by every change to the disk, so nothing can clean up."""


@pytest.fixture
def damaged(tmp_path, monkeypatch):
    """A damaged journal. Its report is an empty file, which keeps many attempts quick."""
    monkeypatch.setattr(reporting, "report_again", lambda folder: (folder / "report.html").touch())
    folder = write_journal(tmp_path / "original")
    for name in ("tracks", "frames"):
        spoil(folder / "journal" / f"{name}.arrows", 0.25)
    return folder


def finish_until(folder, step, error):
    """Make every change to the disk fail from the given one on. Returns whether there were that many."""
    steps = itertools.count()

    def failing(function):
        def call(*arguments, **options):
            if next(steps) >= step:
                raise error
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        changes = [(os, "fsync"), (Path, "replace"), (Path, "mkdir")]
        changes += [(Path, "unlink"), (Path, "rmdir")] if isinstance(error, Killed) else []
        for owner, name in changes:
            patch.setattr(owner, name, failing(getattr(owner, name)))
        try:
            finish(folder)
        except (Killed, RigtrackError, OSError):
            return True
    return False


def assert_nothing_more_is_lost(folder):
    recording = open_recording(folder)
    assert_rows_are_true(recording)
    assert len(recording.frames) == FRAMES
    assert frames_with(recording, "lost") == list(range(20, 25))
    assert sum("Its journal is damaged" in sentence for sentence in missing_from(recording.manifest)) == 1


@pytest.mark.parametrize("error", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=["kill", "full"])
def test_finishing_a_damaged_journal_can_fail_at_any_step_and_be_done_again(damaged, tmp_path, error):
    for step in itertools.count():
        folder = shutil.copytree(damaged, tmp_path / str(step) / "trial")
        has_failed = finish_until(folder, step, error)
        assert_nothing_more_is_lost(folder)
        assert find_left_over(folder.parent, "rig").unfinished == ([folder] if has_failed else [])
        finish(folder)
        assert_nothing_more_is_lost(folder)
        for name in ("tracks.arrows", "frames.arrows"):
            assert (folder / "damaged" / name).read_bytes() == (damaged / "journal" / name).read_bytes()
        assert not (folder / "journal").exists()
        if not has_failed:
            break
    assert step > 10


def test_tables_that_are_damaged_before_their_journal_has_gone_are_made_again(damaged):
    open_recording(damaged).write_tables()
    spoil(damaged / "tracks.parquet", 0.5)
    finish(damaged)
    assert_nothing_more_is_lost(damaged)


def test_a_users_file_in_the_journals_folder_stays(damaged):
    (damaged / "journal" / "notes.txt").write_text("mine")
    finish(damaged)
    assert (damaged / "journal" / "notes.txt").read_text() == "mine"


def test_a_cut_off_recording_whose_manifest_is_damaged_is_named_and_left_alone(damaged):
    spoil(damaged / "recording.json", 0)
    assert find_left_over(damaged.parent, "rig") == ([], [damaged])
