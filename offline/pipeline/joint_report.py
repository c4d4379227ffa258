"""The report on many inputs together. It accounts for every input, and counts every animal once."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import RigtrackError
from ...core.process.batch import Workers
from ...core.recording.manifest import Manifest, read_manifest
from ..formats.clocks import kept_times_notes
from ..input_records import InputRecord
from ..metadata import key_of, same_as, tidy_metadata
from ..motion.still_animals import debris_notes, doubts_about, moving_lengths
from ..report.page import write_report
from ..study.design import USUAL_FACTORS, Entry
from ..study.study import study_of
from .duplicates import Duplicate, duplicates_among
from .finding import Search
from .inputs import Input, inputs_of
from .jobs import CachedJobs, InputResult, Job
from .pooling import pooled
from .report_options import ReportOptions, job_for, settings_for
from .sample_sheet import Listing, Sheet

SAME_RATE = 0.01
"""A sheet's rate agrees with a recording's within this share, as 30 does with 29.97."""
_NO_ROW = "The sheet has no row for it. Add one, or give the folder as an input too."


class InputsFailedError(RigtrackError):
    """Some inputs could not be used, and the `report` on the others is written."""

    def __init__(self, message: str, report: Path) -> None:
        super().__init__(message)
        self.report = report


@dataclass
class _Member:
    """An input that has been analysed."""

    result: InputResult[Any]
    listing: Listing
    record: InputRecord
    animals: list[Any] = field(default_factory=list)
    """The analyses that are still in the report."""


def report_jointly(paths: Sequence[Path], out: Path, options: ReportOptions, workers: Workers) -> Path:
    """Analyse the inputs together, compare their groups, and return the path of the page."""
    listings, passed_over, notes = _listed(paths, out, options)
    records = {one: InputRecord(str(one), "used") for one in listings}
    for one, listing in listings.items():
        if listing.excluded:
            records[one] = InputRecord(str(one), "excluded", listing.excluded)
    inputs = [one for one in listings if records[one].use == "used"]
    if not inputs:
        raise RigtrackError("The sheet excludes every input. Take some in again.")
    settings = settings_for(inputs, _manifests(inputs), options)
    jobs = {one: job_for(one, settings, options, listings[one]) for one in inputs}
    cached = CachedJobs(out, workers)
    members = {}
    for one, result in zip(inputs, cached.run(list(jobs.values())), strict=True):
        if isinstance(result, RigtrackError):
            records[one] = InputRecord(str(one), "failed", str(result))
        elif problem := _problem_with_rate(result, listings[one]):
            records[one] = InputRecord(str(one), "failed", problem)
        else:
            records[one].missing = result.missing
            members[one] = _Member(result, listings[one], records[one], list(result.analyses))
            notes += listings[one].apply(result.analyses)
            records[one].notes += [*result.notes, *_unused_numbers(result, jobs[one], listings[one])]
    failed = {record.input: record.reason or "" for record in records.values() if record.use == "failed"}
    if not members:
        raise RigtrackError(_listed_failures(failed))

    sheet_keys = [key for listing in listings.values() for key in listing.keys]
    members = _without_duplicates(members, [key_of(key) for key in options.by] or [*USUAL_FACTORS, *sheet_keys])
    _leave_out_debris(members)
    analysed = pooled({one: member.animals for one, member in members.items()}, settings, options.exclude)
    animals = Counter(trial.entry["input"] for trial in analysed.trials)
    for member in members.values():
        member.record.animals = animals[member.record.input]
    excluded = {record.input: record.reason or "" for record in records.values() if record.use == "excluded"}
    analysed = replace(
        analysed,
        excluded=excluded | analysed.excluded,
        failed=failed,
        notes=notes,
        inputs=[*records.values(), *passed_over],
    )
    shorten = partial(_shortened, cached, {str(one): job for one, job in jobs.items()})
    report = write_report(out, None, analysed, study_of(analysed, options.by, options.control, sheet_keys, shorten))
    cached.forget_others()
    if failed:
        raise InputsFailedError(
            f"{len(failed)} of {len(inputs)} inputs could not be used:\n{_listed_failures(failed)}\n"
            f"The report has the others: {report}",
            report,
        )
    return report


def _listed(
    paths: Sequence[Path], out: Path, options: ReportOptions
) -> tuple[dict[Input, Listing], list[InputRecord], list[str]]:
    """The inputs with what the sheet says of each, what was passed over, and the sheet's rows that name no input."""
    if options.sheet is None:
        search = Search(paths, out)
        return {one: Listing() for one in inputs_of(search.paths)}, search.passed_over, []
    sheet = Sheet(options.sheet)
    search = Search(paths or [options.sheet.parent], out, ignored=[options.sheet])
    listings, notes = sheet.match(inputs_of(search.paths))
    if paths:
        return listings, search.passed_over, notes
    unlisted = [InputRecord(str(one), "passed_over", _NO_ROW) for one, listing in listings.items() if not listing.rows]
    return {one: listing for one, listing in listings.items() if listing.rows}, search.passed_over + unlisted, notes


def _manifests(inputs: Sequence[Input]) -> dict[Input, Manifest]:
    manifests = {}
    for one in inputs:
        with suppress(RigtrackError, OSError):
            manifests[one] = read_manifest(one.path)
    return manifests


def _differs(given_fps: float | None, own_fps: float | None) -> bool:
    if not (given_fps and own_fps):
        return False
    return abs(given_fps / own_fps - 1) > SAME_RATE


def _unused_numbers(result: InputResult[Any], job: Job, listing: Listing) -> Iterator[str]:
    """Notes on a rate or a scale that was given for an input which has its own."""
    if _differs(job.reading.fps, result.fps):
        yield from kept_times_notes(job.reading.fps, result.fps)
    if listing.number("mm_per_px") and any(path.unit == "mm" for path in result.footprint.paths):
        yield "Its positions are in millimetres already, so the sheet's scale was not used."


def _problem_with_rate(result: InputResult[Any], listing: Listing) -> str | None:
    """A recording keeps its own times, so a sheet that gives it another rate says that its speeds are wrong."""
    listed_fps = listing.number("fps")
    if not _differs(listed_fps, result.fps):
        return None
    return (
        f"The sheet gives {listed_fps:g} frames a second, and the recording has its times from {result.fps:g}. "
        "Correct the sheet, or track the film again with --fps."
    )


def _without_duplicates(members: dict[Input, _Member], grouping_keys: Sequence[str]) -> dict[Input, _Member]:
    footprints = {one: member.result.footprint for one, member in members.items()}
    duplicates = duplicates_among(footprints, preferred={one for one in members if members[one].listing.rows})
    for one, duplicate in duplicates.items():
        member = members[one]
        original = members[duplicate.original]
        repeated = [own for own in member.animals if duplicate.labels is None or own.entry["label"] in duplicate.labels]
        # A recording's metadata outranks that of its exports, its earlier trackings and its less edited copies.
        if member.listing.rows or not original.result.footprint.footage:
            _check_same_group(one, duplicate, repeated, original.result.analyses, grouping_keys)
        sentence = f"{duplicate.relation} {duplicate.original}, which counts in its place."
        if duplicate.labels is None:
            member.record.use = "duplicate"
            member.record.reason = f"It {sentence}"
        else:
            member.animals = [own for own in member.animals if own.entry["label"] not in duplicate.labels]
            member.record.notes += [f"Track {label} {sentence}" for label in sorted(duplicate.labels)]
    return {one: member for one, member in members.items() if member.record.use == "used"}


def _check_same_group(
    one: Input, duplicate: Duplicate, repeated: Sequence[Any], originals: Sequence[Any], keys: Sequence[str]
) -> None:
    for key in dict.fromkeys(keys):
        own = set(_values_of(repeated, key))
        others = set(_values_of(originals, key))
        if own and others and own.isdisjoint(others):
            raise RigtrackError(
                f"{one} {duplicate.relation} {duplicate.original}, but their {key} differs: {min(own)} and "
                f"{min(others)}. One animal cannot count twice, so remove or exclude the wrong one."
            )


def _values_of(analyses: Sequence[Any], key: str) -> Iterator[str]:
    for analysis in analyses:
        if value := tidy_metadata(analysis.entry["metadata"]).get(key):
            yield same_as(value)


def _leave_out_debris(members: Mapping[Input, _Member]) -> None:
    """Judge each still track by the animals that moved in any input, and note the animals that an input lacks."""
    lengths = moving_lengths(one for member in members.values() for one in member.result.candidates.values())
    for member in members.values():
        result = member.result
        decided = {one.entry["track"] for one in member.animals if one.entry["excluded"]}
        doubts = doubts_about(result.candidates, lengths)
        doubts = {track: doubt for track, doubt in doubts.items() if track not in decided}
        member.animals = [one for one in member.animals if one.entry["track"] not in doubts]
        if not member.animals:
            member.record.notes.append("It shows no animal.")
        elif len(member.animals) < (result.expected_animals or 0):
            member.record.notes.append(f"It shows {len(member.animals)} of its {result.expected_animals} animals.")
        member.record.notes += debris_notes(doubts)


def _shortened(cached: CachedJobs, jobs: Mapping[str, Job], entries: Sequence[Entry], first_s: float) -> list[Entry]:
    """The entries of the same trials, analysed over only their first seconds."""
    names = list(dict.fromkeys(entry["input"] for entry in entries))
    found = {}
    for name, result in zip(names, cached.run([replace(jobs[name], first_s=first_s) for name in names]), strict=True):
        if isinstance(result, RigtrackError):
            raise RigtrackError(f"The first {first_s:.0f} s of {name} could not be analysed: {result}")
        found |= {(name, one.entry["label"]): one.entry for one in result.analyses}
    return [found[entry["input"], entry["label"]] for entry in entries]


def _listed_failures(failed: Mapping[str, str]) -> str:
    return "\n".join(
        error if len(failed) == 1 and name in error else f"  {name}: {error}" for name, error in failed.items()
    )
