"""Running a tracker's surveys, in which it learns from a few frames what its animals look like.

The scheduler keeps the sample frames, runs one survey at a time without holding up a frame, and has the linker start
afresh when a result is adopted. What differs between trackers is given to it: a `Timetable` says when to survey,
`Sampling` says from which frames, and a `Surveyor` does the survey and judges its result.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from ...core.appearance import SurveyedAppearance
from ...core.config.examples import Example
from ...core.image import Image
from ..linking.linker import Linker
from .background_job import BackgroundJob
from .events import PendingEvents, appearance_event
from .examples import PointedAnimal
from .history import History

SURVEYS_TO_SETTLE = 3
"""After this many surveys, animals that are still missing are probably not there, and a recording may begin."""

Result = TypeVar("Result")


class Plan(Enum):
    """What a timetable asks for in one frame."""

    IDLE = auto()
    SAMPLE = auto()
    """Keep the frame for a survey that will come soon."""
    SEARCH = auto()
    """Keep the frame, and survey, because the animals have not been found."""
    REVIEW = auto()
    """Keep the frame, and survey, to check what an earlier survey found."""


class Timetable(Protocol):
    """When a tracker surveys."""

    def plan(self, time_s: float, is_outdated: bool) -> Plan:
        """What is due in this frame. `is_outdated` says that no survey has been adopted since the settings changed."""
        ...

    def note_start(self, time_s: float, plan: Plan) -> None:
        """The survey that was due has been started."""
        ...

    def hasten(self) -> None:
        """Make the next search due at once."""
        ...


@dataclass(frozen=True)
class Sampling:
    """Which of the kept frames a live survey uses."""

    min_for_first: int
    """The fewest samples for a survey while nothing is known about the animals."""
    min_for_later: int
    newest_used: int
    """A survey uses no more than this many, the newest."""
    are_reused: bool
    """Whether samples serve one survey after another until the timetable is idle, or only one survey."""


class Adoption(NamedTuple):
    """What follows from adopting a survey's result."""

    appearance: SurveyedAppearance
    is_disowned: np.ndarray
    """For each of the linker's tracks, whether the tracker no longer stands by it."""


class Surveyor(Protocol[Result]):
    """How a tracker surveys."""

    def survey_job(self, images: list[Image], is_review: bool) -> Callable[[], Result | None]:
        """A survey of these pictures, which may run in another thread. The job returns None if it learns nothing."""
        ...

    def adopt(self, result: Result, is_outdated: bool) -> Adoption | None:
        """Track with a survey's result from now on, or return None to keep what was known."""
        ...


class SurveyScheduler(Generic[Result]):
    """For each frame, call both `step` and `collect` before tracking it, and send out `events` with it."""

    def __init__(
        self,
        *,
        surveyor: Surveyor[Result],
        timetable: Timetable,
        sampling: Sampling,
        linker: Linker,
        worker: Executor | None,
    ) -> None:
        self.job = BackgroundJob(worker)
        """A tracker may run its other slow work here, where that must not overlap with a survey."""
        self.events = PendingEvents()
        self.pointed: tuple[PointedAnimal, ...] = ()
        """The animals that the user has pointed at, which every survey learns from."""
        self._examples: Sequence[Example] = ()
        self._are_examples_waiting = False
        self._surveyor = surveyor
        self._timetable = timetable
        self._sampling = sampling
        self._linker = linker
        self._history = History()
        self._min_samples = sampling.min_for_first
        self._finished_surveys = 0
        self._is_outdated = False

    @property
    def is_settled(self) -> bool:
        """Whether all the expected animals are in view, or a few surveys have looked for them."""
        return not self._linker.is_short or self._finished_surveys >= SURVEYS_TO_SETTLE

    def point_at(self, examples: Sequence[Example]) -> None:
        """Take the next frame for the picture that these examples are in, unless they are known already."""
        if examples != self._examples:
            self._examples = examples
            self._are_examples_waiting = True

    def survey_now(self, images: list[Image], pointed: Sequence[PointedAnimal] = ()) -> None:
        """Survey these pictures, and wait for the result."""
        if pointed:
            self.pointed = tuple(pointed)
            self._are_examples_waiting = False
        job = self._surveyor.survey_job(images, is_review=False)
        self._finish(job())

    def restart(self) -> None:
        """The settings have changed, so survey until a result is adopted. Meanwhile tracking goes on as before."""
        self._is_outdated = True
        self._timetable.hasten()
        self.job.forget()

    def step(self, image: Image, time_s: float) -> None:
        """Keep the frame as a sample and start a survey, as far as the timetable asks for either."""
        if self._are_examples_waiting:
            picture = image.copy()
            self.pointed = tuple(PointedAnimal(picture, example.x_px, example.y_px) for example in self._examples)
            self._are_examples_waiting = False
        plan = self._timetable.plan(time_s, self._is_outdated)
        if plan is Plan.IDLE:
            if self._history.images and self._sampling.are_reused:
                self._history.clear()
            return
        self._history.offer(image, time_s)
        if plan is not Plan.SAMPLE and not self.job.is_busy and len(self._history.images) >= self._min_samples:
            self._start(time_s, plan)

    def collect(self) -> None:
        """Take in the result of the running job, if that is done."""
        if self.job.is_busy:
            self.events.extend(self.job.collect())

    def _start(self, time_s: float, plan: Plan) -> None:
        self._timetable.note_start(time_s, plan)
        images = self._history.images[-self._sampling.newest_used :]
        self.job.start(self._surveyor.survey_job(images, is_review=plan is Plan.REVIEW), self._finish)
        if not self._sampling.are_reused:
            self._history.clear()

    def _finish(self, result: Result | None) -> None:
        self._finished_surveys += 1
        if result is None:
            return
        adoption = self._surveyor.adopt(result, self._is_outdated)
        if adoption is None:
            return
        self._is_outdated = False
        self._min_samples = self._sampling.min_for_later
        self.events.extend(self._linker.start_afresh(adoption.is_disowned))
        self.events.append(appearance_event(adoption.appearance))
