import json
import shutil

import pytest
from damage import spoilt_bytes
from hypothesis import given
from hypothesis import strategies as st
from journals import BATCH_FRAMES, DROPPED, FRAMES, assert_rows_are_true, frames_with, spoil, write_journal
from rigs import rigtrack

from rigtrack.core.errors import RigtrackError
from rigtrack.core.recording.missing import missing_from
from rigtrack.daemon.recording.finalising import finish
from rigtrack.offline.recordings import open_recording

STREAMS = "journal/tracks.arrows", "journal/frames.arrows"


@pytest.fixture(scope="module")
def cut_off(tmp_path_factory):
    return write_journal(tmp_path_factory.mktemp("cut_off") / "trial")


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    return write_journal(tmp_path_factory.mktemp("ended") / "trial", "duration")


@pytest.fixture(scope="module")
def finished(ended, tmp_path_factory):
    folder = shutil.copytree(ended, tmp_path_factory.mktemp("finished") / "trial")
    finish(folder)
    return folder


def copy_of(folder):
    copy = folder.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(folder, copy)


def what_is_missing(recording):
    return " ".join(missing_from(recording.manifest))


def test_a_sound_journal_is_read_whole_and_then_deleted(ended, finished):
    for recording in map(open_recording, (ended, finished)):
        assert_rows_are_true(recording)
        assert missing_from(recording.manifest) == ["Frames dropped: 1 of 100 (1%)."]
    assert not (finished / "journal").exists()
    assert not (finished / "damaged").exists()


def test_damage_to_both_streams_costs_one_batch_is_named_and_the_journal_is_kept(cut_off):
    folder = copy_of(cut_off)
    spoilt = [spoil(folder / stream, 0.25) for stream in STREAMS]
    done = rigtrack("finish", folder)
    recording = open_recording(folder)

    assert_rows_are_true(recording)
    assert frames_with(recording, "lost") == list(range(20, 25))
    assert frames_with(recording, "dropped") == [DROPPED]
    assert len(recording.frames) == FRAMES
    for text in (done.stdout, (folder / "report.html").read_text("utf-8"), (folder / "results.json").read_text()):
        assert "there are no positions between 3.80 s and 5.00 s" in text
        assert "Frames lost from its journal: 5 of 100 (5%)" in text
    assert [(folder / "damaged" / name).read_bytes() for name in ("tracks.arrows", "frames.arrows")] == spoilt


@pytest.mark.parametrize("stream", STREAMS)
@given(st.data())
def test_any_damage_leaves_true_rows_and_costs_only_the_batches_that_it_touches(ended, stream, data):
    folder = copy_of(ended)
    (folder / stream).write_bytes(data.draw(spoilt_bytes((ended / stream).read_bytes())))
    recording = open_recording(folder)
    assert_rows_are_true(recording)
    assert len(recording.frames) == FRAMES
    assert frames_with(recording, "dropped") == [DROPPED]
    assert recording.manifest.frames_lost <= 3 * 2 * BATCH_FRAMES  # Three places, each on two batches at most.
    if recording.manifest.frames_lost:
        assert "Its journal is damaged" in what_is_missing(recording)
        assert recording.manifest.is_journal_kept


@pytest.mark.parametrize("stream", STREAMS)
@given(share=st.floats(0, 1), has_zeros=st.booleans())
def test_a_stream_that_a_power_cut_ends_short_or_in_zeros_leaves_true_rows(cut_off, stream, share, has_zeros):
    folder = copy_of(cut_off)
    content = (folder / stream).read_bytes()
    kept = content[: int(share * len(content))]
    (folder / stream).write_bytes(kept.ljust(len(content), b"\0") if has_zeros else kept)
    recording = open_recording(folder)
    assert_rows_are_true(recording)
    assert recording.manifest.frames_seen >= share * FRAMES - 3 * BATCH_FRAMES
    if recording.manifest.frames_seen < FRAMES - 4 * BATCH_FRAMES:
        assert "Its journal is damaged" in what_is_missing(recording)


def test_a_damaged_header_costs_no_frame(ended):
    folder = copy_of(ended)
    for stream in STREAMS:
        spoil(folder / stream, 0)
    recording = open_recording(folder)
    assert_rows_are_true(recording)
    assert recording.manifest.frames_seen == FRAMES - 1


def test_positions_outlive_the_stream_that_lists_the_frames(ended):
    folder = copy_of(ended)
    (folder / "journal" / "frames.arrows").unlink()
    finish(folder)
    recording = open_recording(folder)
    assert_rows_are_true(recording)
    assert frames_with(recording, "lost") == [50, 51, 52]


def test_the_unreadable_end_of_both_streams_is_named(cut_off):
    folder = copy_of(cut_off)
    for stream in STREAMS:
        content = (folder / stream).read_bytes()
        (folder / stream).write_bytes(content[: len(content) // 3].ljust(len(content), b"\0"))
    assert "its end could not be read" in what_is_missing(open_recording(folder))


def test_a_half_written_last_batch_is_no_damage_but_is_kept(cut_off):
    folder = copy_of(cut_off)
    path = folder / "journal" / "tracks.arrows"
    path.write_bytes(path.read_bytes()[:-100])
    finish(folder)
    recording = open_recording(folder)
    assert len(recording.frames) == FRAMES - BATCH_FRAMES
    assert "damaged" not in what_is_missing(recording)
    assert (folder / "damaged" / "tracks.arrows").exists()


@given(st.data())
def test_damaged_events_cost_no_frame(cut_off, data):
    folder = copy_of(cut_off)
    (folder / "events.jsonl").write_bytes(data.draw(spoilt_bytes((cut_off / "events.jsonl").read_bytes())))
    recording = open_recording(folder)
    assert_rows_are_true(recording)
    assert recording.manifest.frames_seen == FRAMES - 1


@pytest.mark.parametrize("state", ["cut_off", "finished"])
def test_a_mark_that_is_lost_is_named(request, state):
    folder = copy_of(request.getfixturevalue(state))
    path = folder / "events.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"mark"', b'"mark'))
    assert "events.jsonl is damaged" in what_is_missing(open_recording(folder))
    path.unlink()
    assert "events.jsonl is missing" in what_is_missing(open_recording(folder))


@pytest.mark.parametrize("table", ["tracks", "frames", "rejected"])
@given(share=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_one_changed_bit_in_a_table_is_refused(finished, table, share, bit):
    path = copy_of(finished) / f"{table}.parquet"
    content = bytearray(path.read_bytes())
    content[int(share * len(content))] ^= 1 << bit
    path.write_bytes(content)
    with pytest.raises(RigtrackError, match=f"{table}.parquet is damaged"):
        open_recording(path.parent)


def test_a_changed_manifest_is_named_but_one_saved_in_another_layout_is_not(finished):
    folder = copy_of(finished)
    manifest = json.loads((folder / "recording.json").read_text())
    (folder / "recording.json").write_text(json.dumps(manifest, indent=4, sort_keys=True), newline="\r\n")
    assert "recording.json" not in what_is_missing(open_recording(folder))
    (folder / "recording.json").write_text(json.dumps(manifest | {"mm_per_px": 0.8}))
    assert "recording.json has been changed" in what_is_missing(open_recording(folder))


@pytest.mark.parametrize(
    ("suffix", "kept"), [("mkv", [0, 1, 3, 4, 5]), ("patches", [0, 1, 4, 5])], ids=["movie", "patches"]
)
def test_a_damaged_line_of_a_video_index_costs_only_the_frames_that_rest_on_it(cut_off, suffix, kept):
    folder = copy_of(cut_off)
    (folder / "video").mkdir()
    (folder / "video" / f"000000000.{suffix}").touch()
    lines = [f"{number},{number / 5},{number * 200},{int(suffix == 'mkv' or number % 4 == 0)}" for number in range(6)]
    lines[2] = "2,0.\xde"
    (folder / "video" / f"000000000.{suffix}.csv").write_text("\n".join(["frame,time_s,position,is_whole", *lines, ""]))
    recording = open_recording(folder)
    assert [number for number, kind in enumerate(recording.frames["video"].to_pylist()) if kind != "none"] == kept
    assert f"000000000.{suffix}.csv is damaged" in what_is_missing(recording)
