"""When the threshold tracker surveys."""

import math

from ..common.backoff import Backoff
from ..common.history import MAX_SAMPLES
from ..common.survey_scheduler import Plan, Sampling

FIRST_SEARCH_INTERVAL_S = 0.5
LONGEST_SEARCH_INTERVAL_S = 4.0
SEARCH_INTERVAL_GROWTH = 1.1
"""Searches in an empty arena grow rarer only slowly, so that an animal that is put in is soon found."""
REVIEW_DELAYS_S = 0.6, 3.0
"""A live survey may rest on a twitch, so it is checked again when the animals have had time to get about."""

MIN_SAMPLES = 5
"""The fewest pictures whose median leaves out a moving animal. They take 0.4 s to collect."""
SAMPLING = Sampling(min_for_first=MIN_SAMPLES, min_for_later=MIN_SAMPLES, newest_used=MAX_SAMPLES, are_reused=True)
"""Samples are kept from one survey to the next, because a slow animal has moved only since the oldest."""


class ThresholdTimetable:
    """Searches once no moving animal has been seen for as long as one was tracked, and reviews each search twice."""

    def __init__(self) -> None:
        self.trust_s = 0.0
        """Grows while a moving animal is tracked, and shrinks while none is. At zero the search begins."""
        self._has_mover = False
        self._backoff = Backoff(
            first_s=FIRST_SEARCH_INTERVAL_S, longest_s=LONGEST_SEARCH_INTERVAL_S, growth=SEARCH_INTERVAL_GROWTH
        )
        self._search_due_s = -math.inf
        self._reviews_due_s: list[float] = []

    def observe(self, has_mover: bool, interval_s: float) -> None:
        """Note whether the last frame, `interval_s` ago, showed an animal that has been seen to move."""
        self._has_mover = has_mover
        if has_mover:
            self.trust_s += interval_s
        else:
            self.trust_s = max(0.0, self.trust_s - interval_s)

    def plan(self, time_s: float, is_outdated: bool) -> Plan:
        if is_outdated or (not self._has_mover and self.trust_s == 0):
            return Plan.SEARCH if time_s >= self._search_due_s else Plan.SAMPLE
        if self._reviews_due_s:
            return Plan.REVIEW if time_s >= self._reviews_due_s[0] else Plan.SAMPLE
        self._backoff.reset()
        return Plan.IDLE

    def note_start(self, time_s: float, plan: Plan) -> None:
        if plan is Plan.REVIEW:
            del self._reviews_due_s[0]
            return
        self._search_due_s = time_s + self._backoff.interval_s
        self._backoff.lengthen()
        self._reviews_due_s = [time_s + delay_s for delay_s in REVIEW_DELAYS_S]

    def hasten(self) -> None:
        self._search_due_s = -math.inf
