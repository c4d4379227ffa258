"""The analysis of one input, and keeping it so that it need not be done again."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple

import msgspec
import numpy as np

from ...behaviour.walk import Walls
from ...core.config.head_swing import HeadSwingSettings
from ...core.config.run_tumble import RunTumbleSettings
from ...core.errors import RigtrackError
from ...core.files import replacing
from ...core.process.batch import Workers, usable_cores
from ...core.process.fingerprints import code_digest, fingerprint
from ...core.recording.missing import missing_from
from ...core.recording.reader import Recording
from ..formats.animals import ReadOptions, TrackedAnimal
from ..formats.ant_data_set import GUESSED_WALLS
from ..formats.bodies import as_trial, as_worm
from ..formats.reading import in_millimetres, is_of_worms, read_animals, trial_names
from ..head_swing import analysis as head_swing
from ..motion.still_animals import Candidate, candidates_of, expected_animals
from ..plate import Stage, rows_and_worms
from ..recorded_trials import rows_and_trials
from ..recordings import animal_of, open_for_report
from ..run_tumble import analysis as run_tumble
from ..run_tumble.ensemble import MAX_THREADS
from ..summaries import OneAnalysis
from ..worm_trial import WormTrial
from .footprints import Footprint, footprint_of_file, footprint_of_recording
from .inputs import Input

CACHE = ".cache"
_NO_CENTERLINES = (
    "has no centerlines. Head swing takes worm recordings, and files with three or more points along a body"
)


@dataclass(frozen=True)
class Job:
    input: Input
    settings: RunTumbleSettings | HeadSwingSettings
    """Their kind says which analysis."""
    reading: ReadOptions
    walls: Walls | None = None
    stage: Stage | None = None
    threads: int = MAX_THREADS
    is_quick: bool = False
    first_s: float | None = None
    """For run and tumble: analyse only so much of each trial."""


@dataclass(frozen=True)
class InputResult(Generic[OneAnalysis]):
    analyses: list[OneAnalysis]
    """Each entry has gained the trial's `label` in its file, its `metadata`, its `span_s`, what its input is
    `missing`, and why it is `excluded`."""
    missing: list[str]
    """What the input lacks."""
    footprint: Footprint
    candidates: dict[int, Candidate] = field(default_factory=dict)
    """A recording's tracks. Those that may yet prove to be animals are analysed."""
    expected_animals: int | None = None
    fps: float | None = None
    """The rate of a recording's camera."""
    notes: list[str] = field(default_factory=list)
    """Doubts about how a recording's film was read."""


class _Found(NamedTuple):
    trial: Any
    label: str
    metadata: dict[str, Any]
    excluded: str | None
    missing: list[str]
    notes: tuple[str, ...] = ()


def analyse_input(job: Job, recording: Recording | None = None) -> InputResult[Any]:
    """Analyse each animal of the job's input. A `recording` that is open already need not be read again."""
    if job.input.path.is_dir():
        return _of_recording(job, recording or open_for_report(job.input.path))
    return _of_file(job)


class CachedJobs:
    """Runs jobs, keeps each result under `out` as soon as it is there, and uses it again while nothing that it rests
    on changes."""

    def __init__(self, out: Path, workers: Workers) -> None:
        self._folder = out / CACHE
        self._workers = workers
        self._used: set[Path] = set()

    def run(self, jobs: Sequence[Job]) -> list[InputResult[Any] | RigtrackError]:
        results: dict[int, InputResult[Any] | RigtrackError] = {}
        paths: dict[int, Path] = {}
        for index, job in enumerate(jobs):
            with suppress(OSError, msgspec.DecodeError, ValueError, TypeError):
                what = code_digest(), job.input.part, job.settings, job.reading, job.walls, job.stage, job.first_s
                paths[index] = self._folder / fingerprint([what, job.input.path.resolve()], job.input.files)
                results[index] = _decoded(job, paths[index].read_bytes())
        self._used |= set(paths.values())
        wanted = [index for index in range(len(jobs)) if index not in results]
        sent = [self._for_worker(jobs[index], len(wanted)) for index in wanted]
        for place, result in self._workers.run(_encoded_result, sent):
            index = wanted[place]
            results[index] = result if isinstance(result, RigtrackError) else _decoded(jobs[index], result)
            if isinstance(result, bytes) and index in paths and len(jobs) > 1:
                self._folder.mkdir(parents=True, exist_ok=True)
                with replacing(paths[index]) as draft:
                    draft.write_bytes(result)
        return [results[index] for index in range(len(jobs))]

    def forget_others(self) -> None:
        """Delete the kept results that no job has asked for."""
        for stale in set(self._folder.glob("[0-9a-f]" * 32)) - self._used:
            stale.unlink(missing_ok=True)

    def _for_worker(self, job: Job, job_count: int) -> Job:
        if self._workers.scheduler:  # A cluster's workers have another working folder.
            return replace(job, threads=1, input=job.input._replace(path=job.input.path.absolute()))
        cores_each = usable_cores() // min(job_count, self._workers.count)
        return replace(job, threads=min(max(cores_each, 1), MAX_THREADS))


def _of_recording(job: Job, recording: Recording) -> InputResult[Any]:
    manifest = recording.manifest
    scale = job.reading.mm_per_px
    candidates = candidates_of(recording, scale)
    tracks = {track for track, one in candidates.items() if one.may_be_animal}
    trials: list[Any]
    if isinstance(job.settings, RunTumbleSettings):
        trials = [_with_walls(one, job, is_forced=False) for _, one in rows_and_trials(recording, scale, tracks)]
    elif animal_of(manifest) != "worm" and recording.tracks["points_x_px"].null_count == len(recording.tracks):
        raise RigtrackError(f"{recording.folder} has no centerlines. Track its film with --animal worm.")
    else:
        trials = _worms(job, recording, tracks)
    missing = missing_from(manifest)
    found = [
        _Found(trial, str(trial.track), manifest.metadata, recording.excluded.get(trial.track), missing)
        for trial in trials
    ]
    analyses = _analysed(job, found)
    for entry in (one.entry for one in analyses):
        if entry["span_s"] is None:  # A worm that never had a centerline has no samples.
            entry["span_s"] = list(candidates[entry["track"]].span_s)
    return InputResult(
        analyses=analyses,
        missing=missing,
        footprint=footprint_of_recording(recording),
        candidates=candidates,
        expected_animals=expected_animals(recording),
        fps=manifest.camera.fps,
        notes=manifest.notes,
    )


def _worms(job: Job, recording: Recording, tracks: set[int]) -> list[WormTrial]:
    """A trial for each of the tracks. One that never had a centerline gets an empty one, so that it is counted."""
    fitted = {trial.track: trial for _, trial in rows_and_worms(recording, job.reading.mm_per_px, job.stage)}
    no_points = np.empty((0, 3, 2))
    return [
        fitted.get(track) or WormTrial.of_points(recording.track_name(track), np.empty(0), no_points, track=track)
        for track in sorted(tracks)
    ]


def _of_file(job: Job) -> InputResult[Any]:
    path = job.input.path
    animals = read_animals(path, job.reading, job.input.part)
    names = trial_names(path, animals)
    found = [_in_file(job, job.input.part or name, animal) for name, animal in zip(names, animals, strict=True)]
    missing = list(dict.fromkeys(sentence for one in found for sentence in one.missing))
    return InputResult(_analysed(job, found), missing, footprint_of_file(animals))


def _in_file(job: Job, name: str, animal: TrackedAnimal) -> _Found:
    path = job.input.path
    animal = in_millimetres(animal, job.reading.mm_per_px)
    notes = animal.notes
    if isinstance(job.settings, RunTumbleSettings):
        trial: Any = _with_walls(as_trial(name, animal), job, is_forced=True)
        if job.walls:
            notes = tuple(note for note in notes if note != GUESSED_WALLS)
    elif len(animal.point_names) < 3 and not is_of_worms(path):
        raise RigtrackError(f"{path} {_NO_CENTERLINES}. If its pairs of x and y are those, give --pairs keypoints.")
    else:
        trial = job.stage.place(as_worm(name, animal)) if job.stage else as_worm(name, animal)
    return _Found(trial, animal.label, animal.metadata, animal.excluded, list(animal.missing), notes)


def _analysed(job: Job, found: list[_Found]) -> list[Any]:
    def analyse(one: _Found) -> Any:
        if isinstance(job.settings, HeadSwingSettings):
            return head_swing.analyse(one.trial, job.settings)
        trial = one.trial if job.first_s is None else one.trial.beginning(job.first_s)
        return run_tumble.analyse(trial, job.settings, job.is_quick)

    with ThreadPoolExecutor(job.threads) as pool:
        analyses = list(pool.map(analyse, found))
    for one, analysis in zip(found, analyses, strict=True):
        time_s = one.trial.time_s
        analysis.entry.update(
            label=one.label,
            metadata=one.metadata,
            excluded=one.excluded,
            span_s=time_s[[0, -1]].tolist() if len(time_s) else None,
            missing=one.missing,
            notes=[*one.notes, *analysis.entry["notes"]],
        )
    return analyses


def _with_walls(trial: Any, job: Job, is_forced: bool) -> Any:
    """A recording knows its arena, and a file at best guesses it."""
    is_wanted = job.walls and trial.unit == "mm" and (is_forced or trial.walls is None)
    return replace(trial, walls=job.walls) if is_wanted else trial


def _encoded_result(job: Job) -> bytes:
    """As MessagePack, because a report's folder gets passed around, and a pickle in it could run code."""

    def plain(value: np.ndarray | np.generic) -> Any:
        return (value.dtype.str, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value.item()

    return msgspec.msgpack.encode(analyse_input(job), enc_hook=plain)


def _decoded(job: Job, content: bytes) -> InputResult[Any]:
    is_worms = isinstance(job.settings, HeadSwingSettings)
    kind = InputResult[head_swing.WormAnalysis] if is_worms else InputResult[run_tumble.TrialAnalysis]
    return msgspec.msgpack.decode(
        content, type=kind, dec_hook=lambda _, parts: np.frombuffer(parts[2], parts[0]).reshape(parts[1]).copy()
    )
