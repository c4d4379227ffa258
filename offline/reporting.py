"""From recordings and other tools' files to a report on disk."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from ..behaviour.walk import Walls
from ..core.errors import RigtrackError
from ..core.head_swing_settings import HeadSwingSettings
from ..core.recording.manifest import MANIFEST, read_manifest
from ..core.recording.reader import Recording
from ..core.run_tumble_settings import RunTumbleSettings
from ..core.settings import explain
from . import wcon
from .head_swing.group import WormGroup, analyse_worms
from .overview import overview
from .plate import Stage, on_plate, worms_of_recording
from .recorded_trials import trials_of_recording
from .recordings import AnalysisSettings, animal_of, open_recording, recorded_settings
from .report.page import write_report
from .run_tumble.ensemble import Ensemble, analyse_trials
from .summaries import AnyTrial
from .tables import read_table
from .trial import Trial
from .worm_trial import WormTrial

Analysis = Literal["run-tumble", "head-swing"]
Source = Recording | Path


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


def report_recording(recording: Recording, out: Path, options: ReportOptions | None = None) -> Path:
    """A recording's overview, with an analysis if it is of ants or worms or one is asked for. Returns its path."""
    options, animal = options or ReportOptions(), animal_of(recording.manifest)
    is_asked = options.analysis or options.settings or options.exclude or options.walls or options.stage
    analysed = _analyse([recording.folder], lambda _: recording, options) if is_asked or animal != "blob" else None
    if isinstance(analysed, WormGroup):
        recording = on_plate(recording, analysed.settings, options.mm_per_px, options.stage)
    return write_report(out, overview(recording, options.mm_per_px), analysed)


def report_inputs(paths: Sequence[Path], out: Path, options: ReportOptions) -> Path:
    """One recording's own report, or else the analysis of all the inputs together."""
    is_one_recording = len(paths) == 1 and paths[0].is_dir()
    if (out / MANIFEST).exists() and not (is_one_recording and out.samefile(paths[0])):
        raise RigtrackError(f"{out} is a recording, and its own report is not overwritten. Choose another --out.")
    if twice := [path for path, times in Counter(path.resolve() for path in paths).items() if times > 1]:
        raise RigtrackError(f"{twice[0]} is given twice, and would count as two animals. Give it once.")
    if is_one_recording:
        return report_recording(open_recording(paths[0]), out, options)
    return write_report(
        out, None, _analyse(paths, lambda path: open_recording(path) if path.is_dir() else path, options)
    )


def _analyse(
    paths: Sequence[Path], source_of: Callable[[Path], Source], options: ReportOptions
) -> Ensemble | WormGroup:
    if (options.analysis or _usual_analysis(paths)) == "run-tumble":
        if options.stage:
            raise RigtrackError("--stage is for worms. Leave it out, or give --analysis head-swing.")
        return analyse_trials(
            *_gather(paths, source_of, lambda one: _ants_in(one, options), RunTumbleSettings, options)
        )
    if options.walls or (options.stage and len(paths) > 1):
        raise RigtrackError("Head swing takes no arena, and a stage table belongs to one input. Leave those out.")
    done: set[Path] = set()
    return analyse_worms(
        *_gather(paths, source_of, lambda one: _worms_in(one, options, done), HeadSwingSettings, options)
    )


def _usual_analysis(paths: Sequence[Path]) -> Analysis:
    is_worms = [animal_of(read_manifest(path)) == "worm" if path.is_dir() else _is_wcon(path) for path in paths]
    if any(is_worms) and not all(is_worms):
        one, other = (paths[is_worms.index(kind)] for kind in (True, False))
        raise RigtrackError(f"{one} is of worms and {other} is not. Report them apart, or choose with --analysis.")
    return "head-swing" if all(is_worms) else "run-tumble"


def _is_wcon(path: Path) -> bool:
    return path.suffix.lower() in wcon.SUFFIXES


def _ants_in(source: Source, options: ReportOptions) -> list[Trial]:
    if isinstance(source, Path) and _is_wcon(source):
        raise RigtrackError(f"{source} is WCON, which is read for head swing only. Give --analysis head-swing.")
    trials = read_table(source) if isinstance(source, Path) else trials_of_recording(source, options.mm_per_px)
    return [replace(one, walls=options.walls) if one.walls is None and one.unit == "mm" else one for one in trials]


def _worms_in(source: Source, options: ReportOptions, done: set[Path]) -> list[WormTrial]:
    if isinstance(source, Recording):
        if animal_of(source.manifest) != "worm" and source.tracks["points_x_px"].null_count == len(source.tracks):
            raise RigtrackError(f"{source.folder} has no centerlines. Track its film with --animal worm.")
        return worms_of_recording(source, options.mm_per_px, options.stage)
    if not _is_wcon(source):
        raise RigtrackError(f"{source} has no centerlines. Head swing takes worm recordings and .wcon files.")
    trials, scale = wcon.read_wcon(source, done), options.mm_per_px
    trials = [replace(one, lines=one.lines * scale, unit="mm") if scale and one.unit == "px" else one for one in trials]
    return [options.stage.place(trial) for trial in trials] if options.stage else trials


def _gather(
    paths: Sequence[Path],
    source_of: Callable[[Path], Source],
    read: Callable[[Source], list[AnyTrial]],
    kind: type[AnalysisSettings],
    options: ReportOptions,
) -> tuple[list[AnyTrial], AnalysisSettings, dict[str, str]]:
    """The inputs' trials under names that differ, the settings that they agree on, and the exclusions."""
    found: list[tuple[Path, AnyTrial, str | None]] = []
    recorded: set[AnalysisSettings] = set()
    for path in paths:
        source, reasons = source_of(path), {}
        if isinstance(source, Recording):
            recorded.add(_changed(recorded_settings(source.manifest, kind), options))
            reasons = source.excluded
        found += [(path, trial, None if trial.track is None else reasons.get(trial.track)) for trial in read(source)]
    if len(recorded) > 1:
        keys = [key for key in kind.model_fields if len({getattr(one, key) for one in recorded}) > 1]
        raise RigtrackError(f"The recordings were made with different {', '.join(keys)}. Choose one value with --set.")
    names = Counter(trial.name for _, trial, _ in found)
    trials = [replace(one, name=f"{one.name} ({path})") if names[one.name] > 1 else one for path, one, _ in found]
    excluded = {trial.name: reason for trial, (_, _, reason) in zip(trials, found, strict=True) if reason}
    return trials, recorded.pop() if recorded else _changed(kind(), options), excluded | dict(options.exclude)


def _changed(settings: AnalysisSettings, options: ReportOptions) -> AnalysisSettings:
    try:
        return settings.model_validate(dict(settings) | dict(options.settings))
    except ValidationError as error:
        name = "run-and-tumble" if isinstance(settings, RunTumbleSettings) else "head-swing"
        raise explain(error, f"The {name} settings") from None
