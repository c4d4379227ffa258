"""The scheduler with each tracker's timetable, and a surveyor that only notes what it is asked for."""

import numpy as np
import pytest
from film import SlowWorker

from rigtrack.core.appearance import SurveyedAppearance
from rigtrack.core.image import Image
from rigtrack.online.common.survey_scheduler import Adoption, SurveyScheduler
from rigtrack.online.linking.linker import Linker
from rigtrack.online.threshold import timetable as threshold
from rigtrack.online.worm import timetable as worm

FPS = 8
"""Its frames' times are exact in binary."""
PICTURE = Image.of_grey(np.zeros((16, 16), np.uint8))
APPEARANCE = SurveyedAppearance(polarity="dark", threshold=20, area_px=50, length_px=12, seen_moving=True)


class NotingSurveyor:
    def __init__(self, timetable, sampling, result=None, worker=None):
        self.result = result
        self.worker = worker
        self.number = 0
        self.surveys = []
        """The time, the number of pictures, and whether it was a review."""
        self.scheduler = SurveyScheduler(
            surveyor=self, timetable=timetable, sampling=sampling, linker=Linker((), 1, 16, 16), worker=worker
        )

    def survey_job(self, images, is_review):
        self.surveys.append((self.number / FPS, len(images), is_review))
        return lambda: self.result

    def adopt(self, result, is_outdated):
        return Adoption(result, is_disowned=np.zeros(0, bool))

    def run_until(self, end_s):
        while self.number / FPS < end_s:
            self.scheduler.collect()
            self.scheduler.step(PICTURE, self.number / FPS)
            self.number += 1
            if self.worker:
                self.worker.tick()


def test_an_empty_plate_is_surveyed_at_once_and_then_ever_more_rarely():
    surveyor = NotingSurveyor(worm.WormTimetable(), worm.SAMPLING)
    surveyor.run_until(1)
    assert surveyor.surveys == [(0, 1, False), (0.75, 3, False)]
    assert not surveyor.scheduler.is_settled
    surveyor.run_until(60)
    intervals_s = np.diff([time_s for time_s, _, _ in surveyor.surveys])
    assert intervals_s[:3] == pytest.approx([0.75, 1.125, 1.6875], abs=1 / FPS)
    assert intervals_s[-1] == 10
    assert surveyor.scheduler.is_settled


def test_a_search_that_finds_moving_animals_is_reviewed_with_the_samples_it_has_kept():
    timetable = threshold.ThresholdTimetable()
    surveyor = NotingSurveyor(timetable, threshold.SAMPLING, APPEARANCE)
    surveyor.run_until(0.6)
    timetable.note_adoption(0.5)
    timetable.observe(PICTURE, 0.6, are_animals_found=True)
    surveyor.run_until(60)
    assert surveyor.surveys == [(0.5, 5, False), (1.125, 9, True), (3.5, 9, True), (15.5, 9, True)]


def test_a_survey_with_the_old_settings_is_dropped_and_another_follows():
    surveyor = NotingSurveyor(worm.WormTimetable(), worm.SAMPLING, APPEARANCE, SlowWorker())
    surveyor.run_until(3 / FPS)
    surveyor.scheduler.restart()
    surveyor.run_until((3 + SlowWorker.DELAY_FRAMES) / FPS)
    assert [time_s for time_s, _, _ in surveyor.surveys] == [0, 3 / FPS]
    assert not surveyor.scheduler.events
    surveyor.scheduler.collect()
    assert [event.kind for event in surveyor.scheduler.events] == ["appearance"]
