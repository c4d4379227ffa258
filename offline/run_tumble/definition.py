"""Run and tumble, as the table of analyses has it."""

from collections.abc import Sequence

from ...core.config.run_tumble import RunTumbleSettings
from ..analysis import Analysis
from ..study.design import Design
from ..trial import Trial
from ..trial_readers import PathReader
from .analysis import TrialAnalysis, analyse
from .comparison import WalkComparison
from .ensemble import Ensemble, sum_up_trials
from .section import SECTION


class RunAndTumble(Analysis):
    title = "Run and tumble"
    reader = PathReader()
    animal_type = TrialAnalysis
    section = SECTION

    def analyse(self, trial: Trial, settings: RunTumbleSettings, is_quick: bool) -> TrialAnalysis:
        return analyse(trial, settings, is_quick)

    def sum_up(self, animals: Sequence[TrialAnalysis], settings: RunTumbleSettings) -> Ensemble:
        return sum_up_trials(animals, settings)

    def comparison(self, analysed: Ensemble, design: Design) -> WalkComparison:
        return WalkComparison(analysed, design)


RUN_AND_TUMBLE = RunAndTumble()
