"""Writing a recording while it runs. A thread does the disk's work, so a slow disk delays no frame."""

import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from filelock import FileLock

from ..errors import RigtrackError
from ..files import replacing
from ..frame import Frame
from ..image import Image
from ..tracks import NO_ANIMALS, NO_REJECTED, REJECTED, Event, Observation, distinct_rejections, join_records
from .appending import AppendFile
from .journal import FRAME, Journal, batch_of, tracks_batch
from .manifest import EVENTS, JOURNAL, LOCK, MANIFEST, PICTURE, Ending, Manifest, now_utc

FLUSH_INTERVAL_S = 0.25
REJECTION_INTERVAL_S = 1.0
"""A blob that is turned down in frame after frame is listed about once in this time."""
PICTURE_SIDE_PX = 1600
MAX_WAITING_FRAMES, MAX_WAITING_BYTES = 200_000, 500_000_000
"""How much may wait in memory for a disk that is stalled, or full."""


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RigtrackError(
            f"{folder} exists and is not an empty folder, and nothing is overwritten. Choose a new --out."
        )


class RecordingWriter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        check_unused(folder)
        (folder / JOURNAL).mkdir(parents=True)  # Of two programs that both found the folder empty, one fails here.
        self.folder, self.manifest = folder, manifest
        self.frames_seen = self.frames_dropped = self.frames_skipped = 0
        self.failure: OSError | None = None
        """Why the last attempt to write failed. Nothing is lost by that while the program runs."""
        self._files: list[AppendFile] = []
        self._lock = FileLock(folder / LOCK, thread_local=False)
        try:
            self._lock.acquire()
            self._journal, self._events = Journal(folder), AppendFile(folder / EVENTS)
            self._files = [*self._journal.files.values(), self._events]
            self._write_manifest()
        except OSError:
            self._release()
            raise
        self._rows: deque[tuple[tuple, Observation]] = deque()
        self._lines: deque[dict[str, Any]] = deque()
        self._picture: Image | None = None
        self._kept_picture: Image | None = None
        self._time_s, self._flushed_s, self._waiting_bytes = 0.0, time.monotonic(), 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._flush_until_closed, name="journal", daemon=True)
        self._thread.start()

    @property
    def lag_s(self) -> float:
        """How old the last rows are that have reached the disk."""
        return time.monotonic() - self._flushed_s

    def add(self, number: int, time_s: float, frame: Frame, observation: Observation | None, latency_ms: float) -> None:
        """Add the recording's frame `number`. Any numbers that were left out before it were dropped.

        A frame without an observation was skipped.
        """
        if len(self._rows) > MAX_WAITING_FRAMES or self._waiting_bytes > MAX_WAITING_BYTES:
            raise RigtrackError("The disk took nothing for so long that memory ran short. Free some space or mend it.")
        if not self.frames_seen:
            self.manifest.started_utc = now_utc()
        self.drop_until(number, time_s)
        is_skipped, observation = observation is None, observation or Observation(NO_ANIMALS, NO_REJECTED)
        self.frames_seen, self.frames_skipped = self.frames_seen + 1, self.frames_skipped + is_skipped
        row = number, time_s, frame.number, frame.time_s, frame.grabbed_ns, latency_ms, len(observation.animals)
        self._rows.append(((*row, *observation.origin_px, is_skipped), observation))
        for event in observation.events:
            self.note(number, time_s, event)

    def drop_until(self, number: int, time_s: float) -> None:
        first, self._time_s = self.frames_seen + self.frames_dropped, time_s
        if number > first:
            self.frames_dropped += number - first
            self.note(first, time_s, Event("frames_dropped", {"count": number - first}))

    def note(self, number: int, time_s: float, event: Event) -> None:
        self._lines.append({"frame": number, "time_s": time_s, "kind": event.kind, "details": event.details})

    def note_now(self, event: Event) -> None:
        """At the latest frame."""
        self.note(max(self.frames_seen + self.frames_dropped - 1, 0), self._time_s, event)

    def keep_picture(self, image: Image) -> None:
        self._picture = image.copy()

    def close(
        self, ending: Ending | None = None, error: str | None = None, is_patient: Callable[[], bool] = bool
    ) -> None:
        """Write what is left, trying again for as long as `is_patient` says so.

        A recording without a single frame is removed, so that its folder can be used again.
        """
        if ending:
            self.note_now(Event("end", {"ending": ending, "error": error}))
        self._closing.set()
        self._thread.join()
        while self.failure and self.frames_seen and is_patient():
            time.sleep(FLUSH_INTERVAL_S)
            self._try_flush()
        self._release()
        if self.frames_seen:
            self.check()

    def check(self) -> None:
        if self.failure:
            raise RigtrackError(
                f"Cannot write to {self.folder}: {self.failure.strerror or self.failure}. What was written before "
                "is safe. Free some space or mend the disk, then run rigtrack report on that folder."
            )

    def _release(self) -> None:
        for file in self._files:
            with suppress(OSError):  # Every row was synced as it came, or its failure is known.
                file.close()
        self._lock.release()
        if not self.frames_seen:
            for name in (MANIFEST, PICTURE, EVENTS):
                (self.folder / name).unlink(missing_ok=True)
            shutil.rmtree(self.folder / JOURNAL)

    def _flush_until_closed(self) -> None:
        while not self._closing.wait(FLUSH_INTERVAL_S):
            self._try_flush()
        self._try_flush()

    def _try_flush(self) -> None:
        began_s, picture = time.monotonic(), self._picture
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        self._events.pending += msgspec.json.Encoder().encode_lines(lines)
        if rows := [self._rows.popleft() for _ in range(len(self._rows))]:
            self._append_rows(*zip(*rows, strict=True))
        try:
            for file in self._files:
                file.sync()
            if picture is not None and picture is not self._kept_picture:
                self._write_manifest()
                with replacing(self.folder / PICTURE) as draft:
                    draft.write_bytes(picture.to_jpeg(PICTURE_SIDE_PX))
                self._kept_picture = picture
            self.failure, self._flushed_s = None, began_s
        except OSError as error:
            self.failure = error
        self._waiting_bytes = sum(len(file.pending) for file in self._files)

    def _append_rows(self, rows: tuple[tuple, ...], observations: tuple[Observation, ...]) -> None:
        frames, rejected = np.array(list(rows), FRAME), [one.rejected for one in observations]
        self._journal.append("tracks", tracks_batch(frames["frame"], frames["time_s"], observations))
        owner = np.repeat(np.arange(len(frames)), [len(blobs) for blobs in rejected])
        blobs = join_records(rejected, REJECTED)
        kept = distinct_rejections(blobs, (frames["time_s"][owner] // REJECTION_INTERVAL_S).astype(np.int64))
        owner = owner[kept]
        when = {name: frames[name][owner] for name in ("frame", "time_s")}
        self._journal.append("rejected", batch_of("rejected", blobs[kept], **when))
        self._journal.append("frames", batch_of("frames", frames))

    def _write_manifest(self) -> None:
        with replacing(self.folder / MANIFEST) as draft:
            draft.write_bytes(self.manifest.to_json())
