"""Whatever the project's own parsers are given, they answer with a sound result or a `RigtrackError`.

`pytest tests/test_damaged_input.py --hypothesis-profile long` tries many more.
"""

import json
import math
import shutil
from contextlib import suppress
from itertools import islice

import msgspec
import numpy as np
import pytest
import zmq
from damage import spoilt_bytes, spoilt_values
from hypothesis import given
from hypothesis import strategies as st
from rigs import add_frame, eventually, new_writer

from rigtrack.acquisition.simulated import SimulatedCamera
from rigtrack.core.commands import AnyCommand, Set
from rigtrack.core.config import load_rig
from rigtrack.core.errors import RigtrackError
from rigtrack.core.image import Image
from rigtrack.core.tracks import ANIMAL, Event
from rigtrack.core.video.patches import cut
from rigtrack.core.video.reader import StoredVideo
from rigtrack.core.video.writer import VideoWriter
from rigtrack.core.wire import Preview, Status
from rigtrack.daemon.finishing import finish
from rigtrack.daemon.tracking import Tracking
from rigtrack.dashboard.feed import Feed
from rigtrack.offline.formats.reading import read_animals
from rigtrack.offline.recordings import open_recording

NOT_FINITE = math.nan, math.inf


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    """A recording of 8 s that was cut off, written in batches of 1 s."""
    writer = new_writer(tmp_path_factory.mktemp("journal") / "trial")
    for number in range(40):
        events = (Event("track_withdrawn", {"track": 1}),) * (number == 20)
        if number != 12:
            add_frame(writer, number, {"x_px": 10 + number, "y_px": 20}, fps=5, events=events)
        if number % 5 == 4:
            assert eventually(lambda: not writer._rows)
    writer.close()
    return writer.folder


def copy_of(folder):
    shutil.rmtree(copy := folder.with_name("copy"), ignore_errors=True)
    return shutil.copytree(folder, copy)


@pytest.mark.parametrize("file", ["journal/tracks.arrows", "journal/frames.arrows", "events.jsonl"])
@given(st.data())
def test_a_damaged_journal_gives_frames_in_order_or_an_error(journal, file, data):
    ((folder := copy_of(journal)) / file).write_bytes(data.draw(spoilt_bytes((journal / file).read_bytes())))
    with suppress(RigtrackError):
        recording = open_recording(folder)
        recording.tracks.validate(full=True)
        assert set(recording.tracks["frame"].to_pylist()) <= set(recording.frames["frame"].to_pylist())
        assert np.all(np.diff(recording.frames["time_s"].drop_null()) > 0)


@pytest.mark.parametrize("name", ["tracks", "frames"])
@given(share=st.floats(0, 1), has_zeros=st.booleans())
def test_a_power_cut_that_ends_a_stream_short_or_in_zeros_leaves_only_true_rows(journal, name, share, has_zeros):
    content = (path := copy_of(journal) / "journal" / f"{name}.arrows").read_bytes()
    path.write_bytes(content[: int(share * len(content))].ljust(len(content) * has_zeros, b"\0"))
    whole, left = open_recording(journal), open_recording(path.parents[1])
    for table, columns in (("tracks", ["frame", "time_s", "x_px", "y_px"]), ("frames", ["time_s", "camera_time_s"])):
        own, true = (getattr(one, table).select(columns) for one in (left, whole))
        assert own.to_pylist() == true.slice(0, len(own)).to_pylist()
    assert len(left.frames) >= 40 * share - 15


def test_a_journal_that_is_damaged_in_its_middle_is_kept_and_the_report_says_so(journal):
    content = (path := copy_of(journal) / "journal" / "frames.arrows").read_bytes()
    path.write_bytes(damaged := content[: len(content) // 2] + bytes(800) + content[len(content) // 2 + 800 :])
    assert "The journal is damaged" in finish(path.parents[1]).read_text("utf-8")
    assert (path.parents[1] / "damaged" / "frames.arrows").read_bytes() == damaged


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("patches") / "trial").mkdir()
    writer, rng = VideoWriter(folder, 50, False), np.random.default_rng(0)
    writer.add_background(0, 0, image := Image.of_grey(rng.integers(0, 256, (16, 20), np.uint8)))
    for number in range(1, 6):
        boxes, other = [(number, 2, number + 5, 9)], Image.of_grey(rng.integers(0, 256, (16, 20), np.uint8))
        writer.add_patches(number, number / 50, boxes, cut(other, boxes))
    writer.close()
    return folder, image.format


@pytest.mark.parametrize("file", ["video/000000000.patches", "video/000000000.patches.csv"])
@given(st.data())
def test_damaged_patches_give_true_pictures_or_an_error(patches, file, data):
    original, image_format = patches
    true = [image.planes[0].tobytes() for _, image in StoredVideo(original, image_format).images()]
    ((folder := copy_of(original)) / file).write_bytes(data.draw(spoilt_bytes((original / file).read_bytes())))
    with suppress(RigtrackError):
        for number, image in StoredVideo(folder, image_format).images():
            assert image.format == image_format
            assert file.endswith("csv") or image.planes[0].tobytes() == true[number]


WCON = {
    "units": {"t": "0.04*s", "x": "um", "y": "mm", "ox": "mm", "oy": "mm", "age": "h"},
    "metadata": {"strain": "N2", "age": 30, "@rigtrack": {"plate": "3"}},
    "files": {"prev": None, "next": [], "current": "worm.wcon"},
    "data": [
        {"id": "1", "t": [0, 1], "x": [[1, 2, 3], [2, 3, 4, 5]], "y": [[1, 1, 2], [1, 1, 2, 3]], "head": ["L", "R"]},
        {"id": "1", "t": 2, "x": [3, 4, 5], "y": [1, 2, 2], "ox": 1, "oy": [2]},
        {"id": 2, "t": [0, 1], "x": [1, None], "y": [5, 6], "ox": [1, 2], "oy": [0, 0]},
    ],
}


@given(spoilt_values(WCON).map(json.dumps).map(str.encode) | spoilt_bytes(json.dumps(WCON).encode()))
def test_damaged_wcon_gives_worms_in_order_of_time_or_an_error(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "worm.wcon").write_bytes(content)
    with suppress(RigtrackError):
        for worm in read_animals(path):
            assert np.all(np.diff(worm.time_s) > 0)
            assert worm.points.shape == (len(worm.time_s), len(worm.point_names), 2)


SETTINGS = {
    "threshold": 30,
    "area_px": 50,
    "polarity": "dark",
    "count": 1,
    "mm_per_px": 0.2,
    "arenas": [{"rectangle_px": [0, 0, 150, 110], "name": "a", "count": 2}, {"circle_px": [40, 40, 20]}],
    "zones": [{"name": "food", "polygon_px": [[10, 10], [90, 10], [50, 80]]}],
}


@pytest.mark.parametrize("animal", ["ant", "worm"])
@given(spoilt_values({"command": "set", "settings": SETTINGS}, NOT_FINITE), st.sampled_from([3, 7]))
def test_settings_from_the_wire_are_refused_or_leave_a_tracker_that_runs(animal, request_, kept):
    rig = load_rig(None, camera={"kind": "simulated", "width": 160, "height": 120}, tracking={"animal": animal})
    camera = SimulatedCamera(rig.camera, paced=False)
    with suppress(RigtrackError, msgspec.DecodeError):
        if isinstance(command := msgspec.msgpack.decode(msgspec.msgpack.encode(request_), type=AnyCommand), Set):
            changes = dict(islice(command.settings.items(), kept))
            tracking = Tracking(rig, camera.info, None).changed(changes, False, lambda _: camera.info)
            for frame in islice(camera.frames(), 3):
                assert np.isfinite(tracking.step(frame.image, frame.time_s).animals["x_px"]).all()


HEAD = {"version": 1, "rig": "r", "seq": 0, "recording": None}
TRACKS = HEAD | {name: [1] for name in ANIMAL.names} | {"frame": 0, "time_s": 0, "grabbed_ns": 1, "mm_per_px": None}
PREVIEW = HEAD | {
    "width": 80,
    "height": 60,
    "jpeg": Image.of_grey(np.zeros((60, 80), np.uint8)).to_jpeg(80),
    "tracks": TRACKS | {"points_x_px": [[1, 2]], "points_y_px": [[1, 2]]},
    "outlines_px": [[[0, 0], [9, 0], [9, 9]]],
    "rejected": [{"x_px": 1, "y_px": 1, "area_px": 4, "reason": "too_small"}],
    "edges": [[0, 1]],
    "zones_px": {"food": [[0, 0], [9, 0], [9, 9]]},
}


@pytest.fixture(scope="module")
def stream():
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.linger, socket.rcvtimeo = 0, 30_000
        feed = Feed(f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}", None)
        socket.recv(), socket.recv()
        yield socket, feed


@given(spoilt_values(PREVIEW, NOT_FINITE).map(msgspec.msgpack.encode) | spoilt_bytes(msgspec.msgpack.encode(PREVIEW)))
def test_a_dashboard_hears_on_after_any_message(stream, message):
    socket, feed = stream
    seq = feed.status.seq + 1 if feed.status else 0
    status = Status(**HEAD | {"seq": seq}, state="previewing", report=None, **dict.fromkeys(_COUNTS, 0))
    socket.send_multipart([Preview.topic, message])
    socket.send_multipart([Status.topic, msgspec.msgpack.encode(status)])
    assert eventually(lambda: feed.status == status)
    feed._drawn.clear()
    assert (picture := feed.picture(False)) is None or picture.jpeg.startswith(b"\xff\xd8")


_COUNTS = "time_s", "duration_s", "fps", "frames_dropped", "latency_ms", "animals"
