"""A collector's copies end up as the rig's recordings, whatever befalls them."""

import json
import shutil

import pytest
from daemons import daemon
from journals import spoil
from rigs import SMALL_ANT, rigtrack

from rigtrack.core.errors import RigtrackError
from rigtrack.daemon.network.collector import collect
from rigtrack.daemon.recording.finalising import find_left_over, finish, finish_left_over
from rigtrack.offline.recordings import open_recording


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    rig = SMALL_ANT.replace('"ant"', '"blob"').replace("fps = 50", "fps = 20") + '[recording]\nvideo = "none"\n'
    with daemon(tmp_path_factory.mktemp("copied"), rig) as running:
        yield running


@pytest.fixture(scope="module")
def partial(bench, tmp_path_factory):
    """A folder with a copy of the first second or so of the rig's one recording, which has been finished since."""
    out = tmp_path_factory.mktemp("partial")
    bench.rig.start("trial")
    bench.record_for(1.5)
    done = rigtrack("collect", bench.control, "--out", out, "--once")
    assert done.returncode == 0
    assert "The rig has not finished it" in done.stderr
    with pytest.raises(RigtrackError, match="Another program is writing"):
        collect(bench.rig, bench.folder / "recordings", with_video=False, is_once=True)
    bench.record_for(1)
    bench.rig.stop()
    bench.rig.wait()
    return out


@pytest.fixture
def copy(partial, tmp_path):
    return shutil.copytree(partial, tmp_path / "copies") / "trial"


def collect_and_compare(bench, copy):
    collect(bench.rig, copy.parent, with_video=False, is_once=True)
    original = bench.folder / "recordings" / "trial"
    for name in ("tracks.parquet", "frames.parquet", "recording.json"):
        assert (copy / name).read_bytes() == (original / name).read_bytes()
    quality = json.loads((copy / "results.json").read_text())["quality"]
    assert quality["frames_seen"] == open_recording(original).manifest.frames_seen
    assert not (copy / "journal").exists()


def test_a_rig_of_the_same_name_does_not_finish_a_growing_copy(copy):
    assert find_left_over(copy.parent, "bench").unfinished == []
    with pytest.raises(RigtrackError, match="a collector's copy"):
        finish_left_over(copy)
    (copy / "journal" / "copy").unlink()
    assert find_left_over(copy.parent, "bench").unfinished == [copy]


def test_a_copy_that_was_finished_too_early_is_made_whole(bench, copy):
    finish(copy)
    collect_and_compare(bench, copy)


def test_a_copy_that_is_damaged_while_it_grows_or_later_is_mended(bench, copy):
    spoil(copy / "journal" / "tracks.arrows", 0.5)
    (copy / ".tracks.parquet.fetching").write_bytes(b"spoilt")
    collect_and_compare(bench, copy)
    spoil(copy / "tracks.parquet", 0.5)
    collect_and_compare(bench, copy)


def test_damage_on_the_rig_is_an_error_and_leaves_the_copy_as_it_was(bench, copy):
    table = bench.folder / "recordings" / "trial" / "tracks.parquet"
    sound, rows = table.read_bytes(), len(open_recording(copy).tracks)
    spoil(table, 0.5)
    try:
        done = rigtrack("collect", bench.control, "--out", copy.parent, "--once")
    finally:
        table.write_bytes(sound)
    assert done.returncode == 1
    assert "tracks.parquet is damaged on the rig" in done.stderr
    assert len(open_recording(copy).tracks) == rows > 0
