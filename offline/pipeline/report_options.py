"""What a user can ask of a report, and the analysis and jobs that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from ...behaviour.walk import Walls
from ...core.config.head_swing import HeadSwingSettings
from ...core.config.run_tumble import RunTumbleSettings
from ...core.config.settings import explain
from ...core.errors import RigtrackError
from ...core.recording.manifest import Manifest
from ..formats.animals import ReadOptions
from ..formats.reading import is_of_worms
from ..plate import Stage
from ..recordings import animal_of, recorded_settings
from .inputs import Input
from .jobs import Job
from .sample_sheet import Listing

Analysis = Literal["run-tumble", "head-swing"]
AnySettings = RunTumbleSettings | HeadSwingSettings


@dataclass(frozen=True)
class ReportOptions:
    analysis: Analysis | None = None
    """By default head swing for worms and WCON, and run and tumble for the rest."""
    mm_per_px: float | None = None
    walls: Walls | None = None
    """For the inputs that carry no arena."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the analysis's settings."""
    exclude: Mapping[str, str] = field(default_factory=dict)
    stage: Stage | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    sheet: Path | None = None
    by: tuple[str, ...] = ()
    """The fact whose values are compared, then any within whose values that is done."""
    control: str | None = None
    """The group that each other is compared with; else all pairs are."""


def settings_for(inputs: Sequence[Input], manifests: Mapping[Input, Manifest], options: ReportOptions) -> AnySettings:
    """The settings of the analysis that suits the inputs, as their recordings agree on them."""
    is_worms = {one: is_of_worms(one.path) for one in inputs if one.path.is_file()}
    is_worms |= {one: animal_of(manifest) == "worm" for one, manifest in manifests.items()}
    if not options.analysis and len(set(is_worms.values())) > 1:
        one, other = (next(path for path, own in is_worms.items() if own is kind) for kind in (True, False))
        raise RigtrackError(f"{one} is of worms and {other} is not. Report them apart, or choose with --analysis.")
    is_swing = options.analysis == "head-swing" if options.analysis else any(is_worms.values())
    if options.stage and not is_swing:
        raise RigtrackError("--stage is for worms. Leave it out, or give --analysis head-swing.")
    if is_swing and (options.walls or (options.stage and len(inputs) > 1)):
        raise RigtrackError("Head swing takes no arena, and a stage table belongs to one input. Leave those out.")
    kind: Any = HeadSwingSettings if is_swing else RunTumbleSettings
    try:
        bases = [recorded_settings(manifest, kind) for manifest in manifests.values()] or [kind()]
        found = {kind.model_validate(dict(base) | dict(options.settings)) for base in bases}
    except ValidationError as error:
        raise explain(error, f"The {'head-swing' if is_swing else 'run-and-tumble'} settings") from None
    if len(found) > 1:
        keys = [key for key in kind.model_fields if len({getattr(one, key) for one in found}) > 1]
        raise RigtrackError(f"The recordings were made with different {', '.join(keys)}. Choose one value with --set.")
    return found.pop()


def job_for(given: Input, settings: AnySettings, options: ReportOptions, listing: Listing | None = None) -> Job:
    """The scale and the rate that a sheet lists for the input take the place of the options'."""
    listing = listing or Listing()
    scale = listing.number("mm_per_px") or options.mm_per_px or options.reading.mm_per_px
    reading = replace(options.reading, fps=listing.number("fps") or options.reading.fps, mm_per_px=scale)
    return Job(given, settings, reading, options.walls, options.stage)
