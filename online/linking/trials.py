"""The sightings of candidates, kept so that a track can begin where its animal was first seen."""

from collections import deque

import numpy as np

from ...core.tracks import ANIMAL, Event, Sighting, join_records

SERIALS = 1 << 30
"""Candidates' serial numbers begin again after so many, to fit a record's `track`."""
MAX_SIGHTINGS = 100_000
"""The oldest are forgotten beyond this, which bounds the memory, and the time that a look through them takes."""
DECIMALS = 4


class Trials:
    """For recent frames, the candidates that each showed."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, np.ndarray]] = deque()
        self._count = 0

    def add(self, candidates: np.ndarray, time_s: float) -> None:
        """Keep a frame's candidates, which are of dtype `ANIMAL` with serial numbers for their tracks."""
        self._frames.append((time_s, candidates.copy()))
        self._count += len(candidates)
        while self._count > MAX_SIGHTINGS:
            self._count -= len(self._frames.popleft()[1])

    def backdate(self, promotions: np.ndarray, time_s: float, since_s: float) -> tuple[Event, ...]:
        """For rows of an identity and the serial number of the candidate that got it, its sightings from `since_s`."""
        frames = []
        for frame in reversed(self._frames):
            if frame[0] < since_s:
                break
            frames.append(frame)
        if not frames:
            return ()
        frames.reverse()
        seen = join_records([candidates for _, candidates in frames], ANIMAL)
        ages_s = np.repeat([time_s - seen_s for seen_s, _ in frames], [len(candidates) for _, candidates in frames])
        events = []
        for identity, serial in promotions.tolist():
            is_own = seen["track"] == serial
            if is_own.any():
                own = seen[is_own]
                measures = np.column_stack([own[name] for name in Sighting._fields[1:]]).round(DECIMALS)
                sightings = np.column_stack([ages_s[is_own], measures]).tolist()
                events.append(Event("track_backdated", {"track": identity, "sightings": sightings}))
        return tuple(events)
