"""From recordings and other tools' files to a report on disk."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import ValidationError

from ..behaviour.walk import Walls
from ..core.batch import Workers
from ..core.errors import RigtrackError
from ..core.head_swing_settings import HeadSwingSettings
from ..core.own_files import BOOKKEEPING
from ..core.recording.manifest import Manifest, read_manifest
from ..core.recording.reader import Recording
from ..core.run_tumble_settings import RunTumbleSettings
from ..core.settings import explain
from .formats.animals import ReadOptions
from .formats.reading import is_wcon
from .head_swing.group import WormGroup, sum_up_worms
from .inputs import Input, find_paths, inputs_of, is_recording
from .jobs import Analyses, Job, analyse_input, analyse_inputs
from .overview import Overview, overview
from .plate import Stage, on_plate
from .recordings import animal_of, open_for_report, recorded_settings
from .report.folder import check_report_folder
from .report.page import write_report
from .run_tumble.ensemble import Ensemble, sum_up_trials
from .study.sheet import Listing, Sheet
from .study.study import study_of
from .summaries import check_exclusions

REPORT_LOCK = f"{BOOKKEEPING}/report.lock"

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


def report_recording(recording: Recording, out: Path, options: ReportOptions | None = None) -> Path:
    """A recording's overview, with an analysis if it is of ants or worms or one is asked for. Returns its path."""
    return write_report(out, *analyse_recording(recording, options or ReportOptions()))


def report_again(folder: Path, options: ReportOptions | None = None) -> Path:
    """Make a recording's own report from what is in its folder now, and return the report's path.

    Programs take turns at this, so the report that is left has read every edit that was saved before it.
    """
    read_manifest(folder)
    check_report_folder(folder)
    (folder / BOOKKEEPING).mkdir(exist_ok=True)
    with FileLock(folder / REPORT_LOCK):
        return report_recording(open_for_report(folder), folder, options)


def analyse_recording(
    recording: Recording, options: ReportOptions, is_quick: bool = False
) -> tuple[Overview, Ensemble | WormGroup | None]:
    """`is_quick` leaves out what takes seconds for each ant."""
    analysed = None
    is_asked = options.analysis or options.settings or options.exclude or options.walls or options.stage
    if is_asked or animal_of(recording.manifest) != "blob":
        given = Input(recording.folder, None, ())
        settings = _settings([given], {given: recording.manifest}, options)
        analyses = analyse_input(replace(_job(given, settings, options, Listing()), is_quick=is_quick), recording)
        analysed = _summed_up({given: analyses}, settings, options, {})
    if isinstance(analysed, WormGroup):
        recording = on_plate(recording, analysed.settings, options.mm_per_px, options.stage)
    return overview(recording, options.mm_per_px), analysed


def report_inputs(paths: Sequence[Path], out: Path, options: ReportOptions, workers: Workers | None = None) -> Path:
    """One recording's own report, or else the analysis of all the inputs together, with a comparison of their groups.

    If some cannot be used, it is written without them, and then they are raised.
    """
    is_one_recording = len(paths) == 1 and is_recording(paths[0]) and not (options.sheet or options.by)
    if is_recording(out) and not (is_one_recording and out.samefile(paths[0])):
        raise RigtrackError(f"{out} is a recording, and its own report is not overwritten. Choose another --out.")
    if is_recording(out):
        return report_again(out, options)
    check_report_folder(out)
    if is_one_recording:
        return report_recording(open_for_report(paths[0]), out, options)
    inputs, listings, notes = _listed(paths, out, options)
    excluded = {str(one): reason for one in inputs if (reason := listings[one].excluded)}
    inputs = [one for one in inputs if str(one) not in excluded]
    settings = _settings(inputs, _manifests(inputs), options)
    results = analyse_inputs([_job(one, settings, options, listings[one]) for one in inputs], out, workers or Workers())
    failed = {
        str(one): str(result) for one, result in zip(inputs, results, strict=True) if isinstance(result, Exception)
    }
    if len(failed) == len(inputs):
        raise RigtrackError(_listed_failures(failed) or "The sheet excludes every input. Take some in again.")
    done = {one: result for one, result in zip(inputs, results, strict=True) if not isinstance(result, Exception)}
    for one, analyses in done.items():
        notes += [f"{one} shows no animal that moved."] * (not analyses) + listings[one].apply(analyses)
    analysed = replace(_summed_up(done, settings, options, excluded), failed=failed, notes=notes)
    study = study_of(analysed, options.by, options.control, [key for one in listings.values() for key in one.keys])
    report = write_report(out, None, analysed, study)
    if failed:
        raise RigtrackError(
            f"{len(failed)} of {len(inputs)} inputs could not be used:\n{_listed_failures(failed)}\n"
            f"The report has the others: {report}"
        )
    return report


def _listed(
    paths: Sequence[Path], out: Path, options: ReportOptions
) -> tuple[list[Input], dict[Input, Listing], list[str]]:
    """The inputs, what the sheet says of each, and where it and they do not agree."""
    if options.sheet is None:
        inputs = inputs_of(find_paths(paths, [out]))
        return inputs, {one: Listing() for one in inputs}, []
    sheet = Sheet(options.sheet)
    inputs = inputs_of(find_paths(paths or [options.sheet.parent], [out, options.sheet]))
    listings, notes = sheet.match(inputs)
    return [one for one in inputs if paths or listings[one].rows], listings, notes


def _job(given: Input, settings: AnySettings, options: ReportOptions, listing: Listing) -> Job:
    scale = listing.number("mm_per_px") or options.mm_per_px or options.reading.mm_per_px
    reading = replace(options.reading, fps=listing.number("fps") or options.reading.fps, mm_per_px=scale)
    return Job(given, settings, reading, options.walls, options.stage)


def _manifests(inputs: Sequence[Input]) -> dict[Input, Manifest]:
    manifests = {}
    for one in inputs:
        with suppress(RigtrackError, OSError):
            manifests[one] = read_manifest(one.path)
    return manifests


def _settings(inputs: Sequence[Input], manifests: Mapping[Input, Manifest], options: ReportOptions) -> AnySettings:
    """Of the analysis that suits the inputs, as their recordings agree on them."""
    is_worms = {one: is_wcon(one.path) for one in inputs if one.path.is_file()}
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


def _summed_up(
    done: Mapping[Input, Analyses], settings: AnySettings, options: ReportOptions, excluded: dict[str, str]
) -> Ensemble | WormGroup:
    """The trials get names that differ, and those that are excluded go."""
    names = Counter(one.entry["name"] for analyses in done.values() for one in analyses)
    for given, analyses in done.items():
        for entry in (one.entry for one in analyses):
            entry["input"] = str(given)
            entry["name"] += f" ({given.path})" * (names[entry["name"]] > 1)
    every = [one for analyses in done.values() for one in analyses]
    check_exclusions([one.entry["name"] for one in every], options.exclude)
    own = {one.entry["name"]: reason for one in every if (reason := one.entry.pop("excluded"))}
    excluded = excluded | own | dict(options.exclude)
    kept = [one for one in every if one.entry["name"] not in excluded]
    if isinstance(settings, HeadSwingSettings):
        return sum_up_worms(kept, settings, excluded)
    return sum_up_trials(kept, settings, excluded)


def _listed_failures(failed: Mapping[str, str]) -> str:
    return "\n".join(
        error if len(failed) == 1 and name in error else f"  {name}: {error}" for name, error in failed.items()
    )
