"""From recordings and tables to a report on disk."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..behaviour.walk import Walls
from ..core.errors import RigtrackError
from ..core.recording.manifest import MANIFEST
from ..core.recording.reader import Recording
from ..core.run_tumble_settings import RunTumbleSettings
from ..core.settings import explain
from .overview import overview
from .recorded_trials import trials_of_recording
from .recordings import is_of_ants, open_recording, run_tumble_settings
from .report.page import write_report
from .run_tumble.ensemble import Ensemble, analyse_trials
from .tables import read_table
from .trial import Trial


@dataclass(frozen=True)
class ReportOptions:
    run_tumble: bool = False
    """Analyse even a recording that is not of ants."""
    mm_per_px: float | None = None
    walls: Walls | None = None
    """For the inputs that carry no arena."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the run-and-tumble settings."""
    exclude: Mapping[str, str] = field(default_factory=dict)


def report_recording(recording: Recording, out: Path, options: ReportOptions | None = None) -> Path:
    """A recording's overview, and for ants the run-and-tumble analysis. Returns the report's path."""
    options, ensemble = options or ReportOptions(), None
    if options.run_tumble or is_of_ants(recording.manifest):
        trials = trials_of_recording(recording, options.mm_per_px)
        ensemble = _analyse(trials, run_tumble_settings(recording.manifest), options)
    return write_report(out, overview(recording, options.mm_per_px), ensemble)


def report_inputs(paths: Sequence[Path], out: Path, options: ReportOptions) -> Path:
    """One recording's own report, or else the run-and-tumble analysis of all the inputs together."""
    is_one_recording = len(paths) == 1 and paths[0].is_dir()
    if (out / MANIFEST).exists() and not (is_one_recording and out.samefile(paths[0])):
        raise RigtrackError(f"{out} is a recording, and its own report is not overwritten. Choose another --out.")
    if twice := [path for path, times in Counter(path.resolve() for path in paths).items() if times > 1]:
        raise RigtrackError(f"{twice[0]} is given twice, and would count as two animals. Give it once.")
    if is_one_recording:
        return report_recording(open_recording(paths[0]), out, options)
    trials, recorded = [], set()
    for path in paths:
        if path.is_dir():
            recording = open_recording(path)
            recorded.add(run_tumble_settings(recording.manifest).model_copy(update=options.settings))
            trials += [(path, trial) for trial in trials_of_recording(recording, options.mm_per_px)]
        else:
            trials += [(path, trial) for trial in read_table(path)]
    if len(recorded) > 1:
        keys = [key for key in RunTumbleSettings.model_fields if len({getattr(one, key) for one in recorded}) > 1]
        raise RigtrackError(f"The recordings were made with different {', '.join(keys)}. Choose one value with --set.")
    names = Counter(trial.name for _, trial in trials)
    named = [replace(one, name=f"{one.name} ({path})") if names[one.name] > 1 else one for path, one in trials]
    return write_report(out, None, _analyse(named, recorded.pop() if recorded else RunTumbleSettings(), options))


def _analyse(trials: list[Trial], base: RunTumbleSettings, options: ReportOptions) -> Ensemble:
    try:
        settings = RunTumbleSettings.model_validate(dict(base) | dict(options.settings))
    except ValidationError as error:
        raise explain(error, "The run-and-tumble settings") from None
    walled = [replace(one, walls=options.walls) if one.walls is None and one.unit == "mm" else one for one in trials]
    return analyse_trials(walled, settings, options.exclude)
