"""What a user can ask of a report, and the analysis and jobs that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from ...behaviour.walk import Walls
from ...core.animals import DEFAULT_ANIMAL
from ...core.config.analyses import ANALYSIS_SETTINGS
from ...core.config.settings import Settings, explain
from ...core.errors import RigtrackError
from ...core.recording.manifest import Manifest
from ..analyses import ANALYSES
from ..animals import OFFLINE_ANIMALS, animal_in_file
from ..formats.animals import ReadOptions
from ..plate import Stage
from ..trial_readers import TrialOptions
from .inputs import Input
from .jobs import Job
from .listing import Listing
from .sheet_numbers import RATE, SCALE


@dataclass(frozen=True)
class ReportOptions:
    analysis: str | None = None
    """A name in `ANALYSES`. By default the analysis that suits the animal."""
    mm_per_px: float | None = None
    walls: Walls | None = None
    """For the inputs that carry no arena."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """Changes to the analysis's settings."""
    exclude: Mapping[str, str] = field(default_factory=dict)
    """The reason for leaving a trial out, by its name."""
    stage: Stage | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    sheet: Path | None = None
    by: tuple[str, ...] = ()
    """The key of metadata whose values are compared, then any within whose values that is done."""
    control: str | None = None
    """The group that each other is compared with; else all pairs are."""
    include_unreliable: bool = False
    """Whether a report on many inputs keeps the animals whose tracking is unreliable."""

    @property
    def asks_for_analysis(self) -> bool:
        """Whether any option is given that only an analysis can use."""
        return any((self.analysis, self.settings, self.exclude, self.walls, self.stage))


def settings_for(inputs: Sequence[Input], manifests: Mapping[Input, Manifest], options: ReportOptions) -> Settings:
    """The settings of the analysis that was asked for or suits the inputs, as their recordings agree on them."""
    name = options.analysis or _usual_analysis(inputs, manifests)
    analysis = ANALYSES[name]
    analysis.reader.check(TrialOptions(walls=options.walls, stage=options.stage), len(inputs))
    kind = ANALYSIS_SETTINGS[name]
    try:
        recorded = [manifest.recorded_rig.settings_of(kind) for manifest in manifests.values()] or [kind()]
        first, *others = [kind.model_validate(dict(one) | dict(options.settings)) for one in recorded]
    except ValidationError as error:
        raise explain(error, f"The {analysis.title.lower().replace(' ', '-')} settings") from None
    if keys := [key for key, value in first if any(getattr(other, key) != value for other in others)]:
        raise RigtrackError(f"The recordings were made with different {', '.join(keys)}. Choose one value with --set.")
    return first


def job_for(source: Input, settings: Settings, options: ReportOptions, listing: Listing | None = None) -> Job:
    """The job for one input. A scale or a rate that the sample sheet lists takes the place of the options'."""
    listing = listing or Listing()
    scale = listing.number(SCALE) or options.mm_per_px or options.reading.mm_per_px
    reading = replace(options.reading, fps=listing.number(RATE) or options.reading.fps, mm_per_px=scale)
    return Job(input=source, settings=settings, reading=reading, walls=options.walls, stage=options.stage)


def _usual_analysis(inputs: Sequence[Input], manifests: Mapping[Input, Manifest]) -> str:
    """The name of the analysis that suits the animals of all the inputs."""
    animals = {one: animal_in_file(one.path) for one in inputs if one.path.is_file()}
    animals |= {one: manifest.recorded_rig.tracking.animal for one, manifest in manifests.items()}
    analyses = {one: OFFLINE_ANIMALS[animal].analysis for one, animal in animals.items()}
    general = OFFLINE_ANIMALS[DEFAULT_ANIMAL].analysis
    special = next((one for one, name in analyses.items() if name != general), None)
    if special is None:
        return general
    for other, name in analyses.items():
        if name != analyses[special]:
            raise RigtrackError(
                f"{special} is of {animals[special]}s and {other} is not. Report them apart, or choose with --analysis."
            )
    return analyses[special]
