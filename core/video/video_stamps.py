"""All the timestamps of a video, which tell what frames it should have."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from av.error import FFmpegError

from .containers import extent_of
from .decoding import open_video
from .gaps import frame_numbers
from .packets import AviIndex, stamp_of

MAX_B_FRAMES = 16
TRIMMED_INTERVALS = 4
"""A film that was trimmed without encoding it again keeps its last pictures, but not the B-frames between them."""
SAME_MOMENT = 0.1
"""A packet that follows another by less than this share of the usual interval is no frame of its own."""


class Step(NamedTuple):
    """From one decoded picture to the next."""

    undecoded: int
    """The frames between them that the file holds, but that gave no picture."""
    missing: int
    """The frames between them that the file does not hold."""


NEXT_FRAME = Step(undecoded=0, missing=0)


class VideoStamps:
    """Reads the whole file without decoding it, which an even film is spared. Times are in the stream's time base."""

    def __init__(self, path: Path, least_interval: float) -> None:
        """Packets less than `least_interval` apart are the two fields of one frame."""
        stamps = []
        may_be_trimmed = False
        self.end_s = 0.0
        """When the last packet of any stream ends, be it sound or subtitles."""
        with open_video(path) as container, suppress(FFmpegError):
            video = container.streams.video[0]
            may_be_trimmed = video.codec_context.has_b_frames and extent_of(path, container.format.name) != "cut_short"
            avi_index = AviIndex(video) if container.format.name == "avi" else None
            for packet in container.demux():
                if avi_index and packet.stream_index == video.index:
                    avi_index.restamp(packet)
                if (stamp := stamp_of(packet, avi_index is not None)) is None:
                    continue
                self.end_s = max(self.end_s, (stamp + (packet.duration or 0)) * float(packet.time_base or 0))
                if packet.stream_index == video.index:
                    stamps.append(stamp)
        self._stamps = _one_per_frame(np.unique(np.array(stamps, float)), least_interval)
        self._numbers = frame_numbers(self._stamps).astype(float)
        if may_be_trimmed:
            self._close_trimmed_end()
        self._places = np.arange(len(self._numbers), dtype=float)

    @property
    def frame_count(self) -> int:
        """With those that are missing."""
        return int(self._numbers[-1]) + 1

    @property
    def mean_interval(self) -> float | None:
        return float(np.ptp(self._stamps) / self._numbers[-1]) if len(self._stamps) > 1 else None

    def frames_before(self, stamp: int) -> int:
        return int(np.searchsorted(self._stamps, stamp))

    def stamp_of_frame(self, number: int) -> int:
        return round(float(np.interp(number, self._numbers, self._stamps)))

    def step(self, earlier: int, later: int) -> Step:
        if len(self._stamps) < 2:
            return NEXT_FRAME
        held, due = (
            max(round(float(np.ptp(np.interp((earlier, later), self._stamps, counts)))), 1)
            for counts in (self._places, self._numbers)
        )
        return Step(undecoded=held - 1, missing=due - held)

    def _close_trimmed_end(self) -> None:
        last = self._numbers[-TRIMMED_INTERVALS - 1 :]
        if last[-1] - last[0] <= MAX_B_FRAMES:
            last[:] = last[0] + np.arange(len(last))


def _one_per_frame(stamps: np.ndarray, least_interval: float) -> np.ndarray:
    if len(stamps) < 2:
        return stamps
    intervals = np.diff(stamps)
    usual = np.median(intervals)
    if usual < least_interval:
        return stamps[::2]
    return stamps[np.append(True, intervals > SAME_MOMENT * usual)]
