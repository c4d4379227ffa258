"""`rigtrack edit`, and saving edits from several programs at once."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest
from rigs import PATIENCE_S, add_frame, new_writer, rigtrack, running

from rigtrack.core.errors import RigtrackError
from rigtrack.core.recording.edits import (
    CutShort,
    Exclude,
    Flip,
    Metadata,
    RemoveMetadata,
    Scale,
    append_edits,
    read_edits,
    standing_flips,
)
from rigtrack.core.tracks import Flag
from rigtrack.daemon.recording.finalising import finish
from rigtrack.offline.editing import EditConflictError, add_edits
from rigtrack.offline.recordings import open_recording

EDITOR = """
import sys
from rigtrack.core.recording.edits import Flip, Metadata
from rigtrack.offline.editing import add_edits
from rigtrack.offline.recordings import open_recording

recording = open_recording(sys.argv[1])
print("ready", flush=True)
input()
add_edits(recording, [Flip(track=0)], edits_seen=len(recording.edits))
for number in range(20):
    add_edits(recording, [Metadata(key=f"{sys.argv[2]} {number}", value="yes")])
"""


@pytest.fixture
def folder(tmp_path):
    """A recording of two animals, of the strain N2."""
    writer = new_writer(tmp_path / "trial")
    for number in range(20):
        add_frame(writer, number, *({"track": track, "x_px": 10 + number, "y_px": 20 * track} for track in (0, 1)))
    writer.close()
    append_edits(tmp_path / "trial", [Metadata(key="strain", value="N2")])
    return tmp_path / "trial"


def metadata_of(folder):
    return open_recording(folder).manifest.metadata


def test_a_key_is_removed_by_an_appended_edit(folder):
    append_edits(folder, [Metadata(key="stain", value="N2")])
    before = (folder / "edits.jsonl").read_bytes()
    done = rigtrack("edit", folder, "--remove-metadata", "Stain", "--metadata", "fed at 12:30=yes")
    assert done.stdout.startswith("stain was removed.\nfed at 12:30 was set to yes.\n")
    assert metadata_of(folder) == {"strain": "N2", "fed at 12:30": "yes"}
    assert (folder / "edits.jsonl").read_bytes().startswith(before)
    assert "stain was removed" in (folder / "report.html").read_text("utf-8")


def test_the_command_refuses_a_key_with_two_values(folder):
    done = rigtrack("edit", folder, "--metadata", "age=1", "--metadata", "age=2")
    assert done.returncode == 1
    assert "the key age twice" in done.stderr
    assert metadata_of(folder) == {"strain": "N2"}


def test_a_key_in_other_capitals_corrects_the_old_one_or_replaces_it(folder):
    add_edits(open_recording(folder), [Metadata(key="Strain", value="CB4856")])
    assert metadata_of(folder) == {"strain": "CB4856"}
    add_edits(open_recording(folder), [RemoveMetadata(key="strain"), Metadata(key="Strain", value="CB4856")])
    assert metadata_of(folder) == {"Strain": "CB4856"}


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([RemoveMetadata(key="age")], "no key age. Its keys are: strain"),
        ([Metadata(key="strain (lab)", value="x")], "for one key"),
        ([Metadata(key="age", value="1"), Metadata(key="Age", value="2")], "for one key"),
        ([Exclude(track=0, reason="ill"), Exclude(track=0, reason=None)], "track 0 twice"),
        ([Flip(track=2)], "no track 2"),
        ([Scale(mm_per_px=float("nan"))], "above 0"),
    ],
)
def test_one_bad_edit_keeps_all_from_being_saved(folder, edits, message):
    with pytest.raises(RigtrackError, match=message):
        add_edits(open_recording(folder), [Flip(track=1), *edits])
    assert len(read_edits(folder)) == 1


def test_a_repeat_does_nothing_and_an_edit_of_what_has_changed_since_is_refused(folder):
    seen = open_recording(folder)
    edits = [Flip(track=0), Scale(mm_per_px=0.5), RemoveMetadata(key="strain"), Exclude(track=1, reason="ill")]
    assert add_edits(seen, edits, edits_seen=1) == edits
    assert add_edits(seen, edits, edits_seen=1) == []
    assert add_edits(seen, [Scale(mm_per_px=0.5), Exclude(track=0, reason=None)]) == []
    for rival in (Scale(mm_per_px=2), Metadata(key="strain", value="x"), Exclude(track=1, reason=None)):
        with pytest.raises(EditConflictError, match="Someone else"):
            add_edits(seen, [rival], edits_seen=1)
    assert len(add_edits(seen, [Metadata(key="age", value="3"), Flip(track=1)], edits_seen=1)) == 2
    add_edits(seen, [Flip(track=0)], edits_seen=7)
    assert [flip.track for flip in standing_flips(read_edits(folder))] == [1]
    with pytest.raises(EditConflictError, match="head and tail of track 0"):
        add_edits(seen, [Flip(track=0)], edits_seen=1)


def test_a_track_that_never_moved_is_declared_an_animal_once(tmp_path):
    writer = new_writer(tmp_path)
    add_frame(writer, 0, {"track": 0}, {"track": 1, "flags": Flag.UNCONFIRMED})
    writer.close()
    includes = [Exclude(track=track, reason=None) for track in (0, 1)]
    assert add_edits(open_recording(tmp_path), includes) == includes[1:]
    assert add_edits(open_recording(tmp_path), includes) == []


def test_an_edit_never_reaches_a_recording_that_has_taken_its_place(folder):
    seen = open_recording(folder)
    folder.rename(folder.with_name("moved"))
    writer = new_writer(folder)
    add_frame(writer, 0)
    writer.close()
    with pytest.raises(RigtrackError, match="Another recording"):
        add_edits(seen, [Scale(mm_per_px=2)])
    assert read_edits(folder) == []


def test_programs_that_edit_at_once_lose_nothing_and_flip_once(folder):
    with ExitStack() as stack:
        editors = []
        for name in "abc":
            command = [sys.executable, "-P", "-c", EDITOR, folder, name]
            editors.append(
                stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            )
        assert [editor.stdout.readline().strip() for editor in editors] == [b"ready"] * 3
        for editor in editors:
            editor.stdin.write(b"\n")
            editor.stdin.flush()
        while any(editor.poll() is None for editor in editors):
            assert not any(isinstance(edit, CutShort) for edit in read_edits(folder))
    assert [editor.returncode for editor in editors] == [0] * 3
    assert len(metadata_of(folder)) == 1 + 3 * 20
    assert len([edit for edit in read_edits(folder) if isinstance(edit, Flip)]) == 1


def test_the_report_shows_every_edit_of_commands_that_ran_at_once(folder):
    finish(folder)
    options = [("--mm-per-px", 0.25), ("--exclude", "1=ill"), ("--metadata", "age=3")]
    with ExitStack() as stack:
        commands = [stack.enter_context(running("edit", folder, *option)) for option in options]
        assert [command.wait(PATIENCE_S) for command in commands] == [0] * 3
    results = json.loads((folder / "results.json").read_bytes())
    assert results["edits_applied"] == 4
    assert results["parameters"]["mm_per_px"] == 0.25
    assert [trial["excluded"] for trial in results["trials"]] == [None, "ill"]
    assert "age was set to 3" in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("padding", [b"", b"\0" * 30])
def test_a_line_cut_short_anywhere_is_named_and_spoils_no_other(folder, padding):
    path = folder / "edits.jsonl"
    first = path.read_bytes()
    append_edits(folder, [Metadata(key="café", value="1.5")])
    line = path.read_bytes().removeprefix(first).rstrip()
    for length in range(1, len(line)):
        path.write_bytes(first + line[:length] + padding)
        append_edits(folder, [Scale(mm_per_px=2)])
        assert [type(edit) for edit in read_edits(folder)] == [Metadata, CutShort, Scale]
    assert "was not saved whole" in read_edits(folder)[1].describe()
    assert metadata_of(folder) == {"strain": "N2"}


def test_a_whole_last_line_needs_no_line_end(folder):
    path = folder / "edits.jsonl"
    path.write_bytes(path.read_bytes().rstrip())
    append_edits(folder, [Metadata(key="age", value="3")])
    assert metadata_of(folder) == {"strain": "N2", "age": "3"}


@pytest.mark.parametrize("line", [b'{"kind":"scale","mm_per_px":0,02}', b'{"kind":"sca\n', b"\xff\xfe junk"])
def test_a_damaged_line_is_refused_and_kept(folder, line):
    path = folder / "edits.jsonl"
    content = path.read_bytes() + line
    path.write_bytes(content)
    with pytest.raises(RigtrackError, match=r"Line 2 of .* is damaged"):
        append_edits(folder, [Scale(mm_per_px=2)])
    assert path.read_bytes() == content
