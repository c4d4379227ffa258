"""A made-up recording whose every row is known, written in many batches."""

import numpy as np
from rigs import add_frame, new_writer

from rigtrack.core.tracks import Event

FPS = 5
FRAMES = 100
BATCH_FRAMES = 5
DROPPED = 12
EMPTY = range(50, 53)


def write_journal(folder, ending=None, **sections):
    """20 s in batches of 1 s. Frame 12 was dropped, frames 50 to 52 show no animal, and the others show two."""
    writer = new_writer(folder, **sections)
    writer._closing.set()  # The batches are written here, not by the clock.
    writer._thread.join()
    for number in range(FRAMES):
        animals = [] if number in EMPTY else [{"x_px": number, "y_px": 20}, {"track": 1, "x_px": 5, "y_px": number}]
        if number != DROPPED:
            marks = (Event("mark", {"text": "odour on"}),) if number == 30 else ()
            add_frame(writer, number, *animals, fps=FPS, events=marks)
        if number % BATCH_FRAMES == BATCH_FRAMES - 1:
            writer._try_flush()
    if ending:
        writer.note_now(Event("end", {"ending": ending, "error": None}))
        writer._try_flush()
    writer.close()
    return folder


def spoil(path, share, length=64):
    content = bytearray(path.read_bytes())
    start = int(share * len(content))
    content[start : start + length] = b"\xde" * length
    path.write_bytes(content)
    return bytes(content)


def frames_with(recording, status):
    return np.flatnonzero(recording.frames["status"].to_numpy() == status).tolist()


def assert_rows_are_true(recording):
    """Every frame that is called tracked has exactly its own rows, and no other frame has any."""
    tracked = frames_with(recording, "tracked")
    expected = []
    for number in tracked:
        if number not in EMPTY:
            expected += [(number, number / FPS, number, 20), (number, number / FPS, 5, number)]
    columns = recording.tracks.select(["frame", "time_s", "x_px", "y_px"]).to_pydict().values()
    assert list(zip(*columns, strict=True)) == expected
    assert recording.frames["time_s"].drop_null().to_pylist() == [number / FPS for number in tracked]
    manifest = recording.manifest
    assert manifest.frames_seen + manifest.frames_dropped + manifest.frames_lost == len(recording.frames)
