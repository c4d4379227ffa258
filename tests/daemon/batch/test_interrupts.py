"""A signal ends `rigtrack track` with an error that says what was kept, at whatever moment it comes."""

import signal
import weakref

import pytest
from film import Film

from rigtrack.core.errors import RigtrackError
from rigtrack.core.process.batch import Workers
from rigtrack.daemon.batch import track_file as tracking
from rigtrack.daemon.interrupting import interruptible
from rigtrack.daemon.recording.journal import Journal
from rigtrack.offline.recordings import open_recording

FILM = Film(seconds=1)
NOTHING = "Nothing was recorded."


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return FILM.save(tmp_path_factory.mktemp("film") / "film.mkv")


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def sigterm():
    signal.raise_signal(signal.SIGTERM)


def ctrl_c_in_a_callback():
    """Python drops an exception there, as it does in the callbacks of Numba's compiler."""
    weakref.finalize(set(), ctrl_c)


def ctrl_c_in_a_library():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


def send_before(monkeypatch, owner, name, send):
    original = getattr(owner, name)

    def call(*arguments, **options):
        send()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, call)


@pytest.mark.parametrize(
    ("name", "send"),
    [
        *[("Tracking", send) for send in (ctrl_c, sigterm, ctrl_c_in_a_callback, ctrl_c_in_a_library)],
        *[("Journal", send) for send in (ctrl_c, sigterm)],
    ],
)
def test_before_the_first_frame_nothing_is_left(film, tmp_path, monkeypatch, name, send):
    send_before(monkeypatch, tracking, name, send)
    with pytest.raises(RigtrackError, match=f"^It was interrupted. {NOTHING}"), interruptible(NOTHING):
        tracking.track_file(tracking.rig_for(film, None), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("send", [ctrl_c, sigterm])
def test_between_frames_the_recording_ends_there(film, tmp_path, monkeypatch, send):
    def finish(folder):
        open_recording(folder).write_tables()

    monkeypatch.setattr(tracking, "finish", finish)
    with pytest.raises(RigtrackError, match=r"^It was interrupted at frame 1,"), interruptible(NOTHING):
        tracking.track_file(tracking.rig_for(film, None), tmp_path, lambda *_: send())
    manifest = open_recording(tmp_path).manifest
    assert (manifest.ending, manifest.frames_seen) == ("interrupted", 1)


@pytest.mark.parametrize(
    ("owner", "name", "send"),
    [(Journal, "close", ctrl_c), *[(tracking, "finish", send) for send in (ctrl_c, sigterm, ctrl_c_in_a_library)]],
)
def test_after_the_last_frame_the_tracks_are_kept(film, tmp_path, monkeypatch, owner, name, send):
    send_before(monkeypatch, owner, name, send)
    with pytest.raises(RigtrackError, match=r"^It was interrupted.*rigtrack finish"), interruptible(NOTHING):
        tracking.track_file(tracking.rig_for(film, None), tmp_path)
    manifest = open_recording(tmp_path).manifest
    assert (manifest.ending, manifest.frames_seen) == ("end_of_file", len(FILM))


@pytest.mark.parametrize("send", [ctrl_c, ctrl_c_in_a_callback, ctrl_c_in_a_library])
def test_a_batch_begins_no_further_job(send):
    begun = []

    def work(job):
        begun.append(job)
        send()

    with pytest.raises(RigtrackError, match=r"^It was interrupted"), interruptible(NOTHING):
        list(Workers(1).run(work, ["first", "second"]))
    assert begun == ["first"]
