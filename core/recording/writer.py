"""Writing a recording while it runs. A thread does the disk's work, so a slow disk delays no frame."""

import os
import shutil
import threading
from collections import deque
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..errors import RigtrackError
from ..frame import Frame
from ..image import Image
from ..tracks import ANIMAL, NO_ANIMALS, NO_REJECTED, REJECTED, Event, Observation, distinct_rejections, join_records
from .journal import FRAME, Journal
from .manifest import EVENTS, JOURNAL, MANIFEST, PICTURE, Manifest, now_utc, replacing

FLUSH_INTERVAL_S = 0.25
REJECTION_INTERVAL_S = 1.0
"""A blob that is turned down in frame after frame is listed about once in this time."""
PICTURE_SIDE_PX = 1600


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RigtrackError(
            f"{folder} exists and is not an empty folder, and nothing is overwritten. Choose a new --out."
        )


class RecordingWriter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        check_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._events = (folder / EVENTS).open("xb")  # Of two programs that both found the folder empty, one fails here.
        self.folder, self.manifest = folder, manifest
        self.frames_seen = self.frames_dropped = self.frames_skipped = 0
        self._journal = Journal(folder)
        self._write_manifest()
        self._rows: deque[tuple[tuple, Observation]] = deque()
        self._lines: deque[dict[str, Any]] = deque()
        self._pictures: deque[Image] = deque(maxlen=1)
        self._failure: OSError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._flush_until_closed, name="journal", daemon=True)
        self._thread.start()

    def add(self, number: int, time_s: float, frame: Frame, observation: Observation | None, latency_ms: float) -> None:
        """Add the recording's frame `number`. Any numbers that were left out before it were dropped.

        A frame without an observation was skipped.
        """
        self._check()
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
        first = self.frames_seen + self.frames_dropped
        if number > first:
            self.frames_dropped += number - first
            self.note(first, time_s, Event("frames_dropped", {"count": number - first}))

    def note(self, number: int, time_s: float, event: Event) -> None:
        self._lines.append({"frame": number, "time_s": time_s, "kind": event.kind, "details": event.details})

    def keep_picture(self, image: Image) -> None:
        self._pictures.append(image.copy())

    def close(self) -> None:
        """Write what is left. A recording without a single frame is removed, so that its folder can be used again."""
        self._closing.set()
        self._thread.join()
        self._journal.close()
        self._events.close()
        if not self.frames_seen:
            shutil.rmtree(self.folder / JOURNAL)
            for name in (MANIFEST, PICTURE, EVENTS):
                (self.folder / name).unlink(missing_ok=True)
        self._check()

    def _check(self) -> None:
        if self._failure:
            raise RigtrackError(
                f"Cannot write to {self.folder}: {self._failure.strerror or self._failure}. What was written before "
                "is safe. Free some space or mend the disk, then run rigtrack report on that folder."
            )

    def _flush_until_closed(self) -> None:
        try:
            while not self._closing.wait(FLUSH_INTERVAL_S):
                self._flush()
            self._flush()
        except OSError as error:
            self._failure = error

    def _flush(self) -> None:
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        if rows := [self._rows.popleft() for _ in range(len(self._rows))]:
            self._write_rows(*zip(*rows, strict=True))
        if lines:
            self._events.write(msgspec.json.Encoder().encode_lines(lines))
            self._events.flush()
            os.fsync(self._events.fileno())
        if self._pictures:
            self._write_manifest()
            with replacing(self.folder / PICTURE) as draft:
                draft.write_bytes(self._pictures.pop().to_jpeg(PICTURE_SIDE_PX))

    def _write_rows(self, rows: tuple[tuple, ...], observations: tuple[Observation, ...]) -> None:
        frames, rejected = np.array(list(rows), FRAME), [one.rejected for one in observations]
        seen = [one for one in observations if len(one.animals)]
        animals = join_records([one.animals for one in seen], ANIMAL)
        body = {name: np.concatenate([one.body[name] for one in seen]) for name in (seen[0].body if seen else ())}
        owner = np.repeat(np.arange(len(frames)), frames["animals"])
        self._journal.append("tracks", animals, frame=frames["frame"][owner], time_s=frames["time_s"][owner], **body)
        owner = np.repeat(np.arange(len(frames)), [len(blobs) for blobs in rejected])
        blobs = join_records(rejected, REJECTED)
        kept = distinct_rejections(blobs, (frames["time_s"][owner] // REJECTION_INTERVAL_S).astype(np.int64))
        owner = owner[kept]
        self._journal.append("rejected", blobs[kept], frame=frames["frame"][owner], time_s=frames["time_s"][owner])
        self._journal.append("frames", frames)

    def _write_manifest(self) -> None:
        with replacing(self.folder / MANIFEST) as draft:
            draft.write_bytes(self.manifest.to_json())
