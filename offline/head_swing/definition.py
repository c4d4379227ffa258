"""Head swing, as the table of analyses has it."""

from collections.abc import Sequence

from ...core.config.head_swing import HeadSwingSettings
from ...core.recording.reader import Recording
from ..analysis import Analysis
from ..plate import on_plate
from ..study.design import Design
from ..trial_readers import CenterlineReader, TrialOptions
from ..worm_trial import WormTrial
from .analysis import WormAnalysis, analyse
from .comparison import WormComparison
from .group import WormGroup, sum_up_worms
from .section import SECTION


class HeadSwing(Analysis):
    title = "Head swing"
    reader = CenterlineReader(title)
    animal_type = WormAnalysis
    section = SECTION

    def analyse(self, trial: WormTrial, settings: HeadSwingSettings, is_quick: bool) -> WormAnalysis:
        return analyse(trial, settings)

    def sum_up(self, animals: Sequence[WormAnalysis], settings: HeadSwingSettings) -> WormGroup:
        return sum_up_worms(animals, settings)

    def comparison(self, analysed: WormGroup, design: Design) -> WormComparison:
        return WormComparison(analysed, design)

    def recording_for_overview(
        self, recording: Recording, settings: HeadSwingSettings, options: TrialOptions
    ) -> Recording:
        return on_plate(recording, settings, options.mm_per_px, options.stage)


HEAD_SWING = HeadSwing()
