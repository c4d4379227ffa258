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
from ...core.config.settings import Settings
from ...core.errors import RigtrackError
from ...core.files import replacing
from ...core.process.batch import Workers, usable_cores
from ...core.process.fingerprints import code_digest, fingerprint
from ...core.recording.missing import missing_from
from ...core.recording.reader import Recording
from ..analyses import analysis_with
from ..formats.animals import ReadOptions
from ..formats.reading import in_millimetres, read_animals, trial_names
from ..motion.frame_rate import rate_shortfall
from ..motion.kinematics import trajectory_of
from ..motion.still_animals import Candidate, candidates_of, expected_animals
from ..plate import Stage
from ..recordings import open_for_report
from ..results import AnalysedAnimal, Animal, Provenance, doubts_in
from ..summaries import MAX_THREADS
from ..trial import Trial
from ..trial_readers import TrialOptions
from ..verdict.judgement import Judgement
from ..verdict.judging import judge
from ..worm_trial import WormTrial
from .footprints import Footprint, footprint_of_file, footprint_of_recording
from .inputs import Input

CACHE = ".cache"
"""The folder in a joint report that keeps each input's analysis."""
_CACHED_NAME = "[0-9a-f]" * 32


@dataclass(frozen=True, kw_only=True)
class Job:
    input: Input
    settings: Settings
    """Their kind says which analysis."""
    reading: ReadOptions
    walls: Walls | None = None
    stage: Stage | None = None
    first_s: float | None = None
    """Analyse only so much of each trial."""
    threads: int = MAX_THREADS
    is_quick: bool = False

    @property
    def trial_options(self) -> TrialOptions:
        return TrialOptions(mm_per_px=self.reading.mm_per_px, walls=self.walls, stage=self.stage, first_s=self.first_s)


@dataclass(frozen=True, kw_only=True)
class InputResult(Generic[Animal]):
    animals: list[Animal]
    missing: list[str]
    """What the input lacks."""
    footprint: Footprint
    candidates: dict[int, Candidate] = field(default_factory=dict)
    """A recording's tracks. Those that may yet prove to be animals are analysed."""
    expected_animals: int | None = None
    fps: float | None = None
    """The rate of a recording's camera."""
    notes: list[str] = field(default_factory=list)
    """Doubts about how a recording's video was read, or about a file's frame rate."""
    judgement: Judgement | None = None
    """A recording's verdict. Another tracker's file has none."""


AnyResult = InputResult[AnalysedAnimal]


class _ReadTrial(NamedTuple):
    """A trial that is ready for its analysis."""

    trial: Trial | WormTrial
    provenance: Provenance
    notes: Sequence[str] = ()


def analyse_input(job: Job, recording: Recording | None = None) -> AnyResult:
    """Analyse each animal of the job's input. A `recording` that is open already need not be read again."""
    if job.input.path.is_dir():
        return _of_recording(job, recording or open_for_report(job.input.path))
    return _of_file(job)


class CachedJobs:
    """Runs jobs, and keeps each result under `out` as soon as it is there.

    A kept result is used again for as long as its input, its options and rigtrack's code stay the same.
    """

    def __init__(self, out: Path, workers: Workers) -> None:
        self._folder = out / CACHE
        self._workers = workers
        self._used: set[Path] = set()

    def run(self, jobs: Sequence[Job]) -> list[AnyResult | RigtrackError]:
        """Each job's result or error, in their order."""
        results: dict[int, AnyResult | RigtrackError] = {}
        paths: dict[int, Path] = {}
        for index, job in enumerate(jobs):
            # What is not kept, or is damaged, is done afresh. An input that cannot be read fails in its own job.
            with suppress(OSError, msgspec.DecodeError, ValueError, TypeError):
                paths[index] = self._path_of(job)
                results[index] = _decoded(job, paths[index].read_bytes())
        self._used |= set(paths.values())
        wanted = [index for index in range(len(jobs)) if index not in results]
        sent = [self._for_worker(jobs[index], len(wanted)) for index in wanted]
        for place, outcome in self._workers.run(_encoded_result, sent):
            index = wanted[place]
            if isinstance(outcome, RigtrackError):
                results[index] = outcome
                continue
            results[index] = _decoded(jobs[index], outcome)
            if index in paths and len(jobs) > 1:
                self._folder.mkdir(parents=True, exist_ok=True)
                with replacing(paths[index]) as draft:
                    draft.write_bytes(outcome)
        return [results[index] for index in range(len(jobs))]

    def forget_others(self) -> None:
        """Delete the kept results that no job has asked for."""
        for stale in set(self._folder.glob(_CACHED_NAME)) - self._used:
            stale.unlink(missing_ok=True)

    def _path_of(self, job: Job) -> Path:
        analysis = type(job.settings).__name__, job.settings
        options = job.reading, job.walls, job.stage, job.first_s
        source = job.input.path.resolve(), job.input.part
        return self._folder / fingerprint([code_digest(), analysis, options, source], job.input.files)

    def _for_worker(self, job: Job, job_count: int) -> Job:
        """The job with its share of the cores."""
        if self._workers.scheduler:  # A cluster's workers have another working folder.
            return replace(job, threads=1, input=job.input._replace(path=job.input.path.absolute()))
        cores_each = usable_cores() // min(job_count, self._workers.count)
        return replace(job, threads=min(max(cores_each, 1), MAX_THREADS))


def _of_recording(job: Job, recording: Recording) -> AnyResult:
    manifest = recording.manifest
    missing = missing_from(manifest)
    candidates = candidates_of(recording, job.reading.mm_per_px)
    tracks = {track for track, candidate in candidates.items() if candidate.may_be_animal}
    judgement = judge(recording)
    arenas = _arenas_of_tracks(recording)
    read = []
    for trial in analysis_with(job.settings).reader.of_recording(recording, tracks, job.trial_options):
        own_judgement = judgement.of_arena(arenas[trial.track])
        provenance = Provenance(
            label=str(trial.track),
            metadata=manifest.metadata,
            span_s=_span_s(trial) or candidates[trial.track].span_s,  # A worm with no centerline has no samples.
            missing=missing,
            excluded=recording.excluded.get(trial.track),
            verdict=own_judgement.verdict,
            verdict_reasons=doubts_in(own_judgement),
            mm_per_px=job.reading.mm_per_px or manifest.mm_per_px,
        )
        read.append(_ReadTrial(trial, provenance))
    return InputResult(
        animals=_analysed(job, read),
        missing=missing,
        footprint=footprint_of_recording(recording),
        candidates=candidates,
        expected_animals=expected_animals(recording),
        fps=manifest.camera.fps,
        notes=manifest.notes,
        judgement=judgement,
    )


def _arenas_of_tracks(recording: Recording) -> dict[int, int]:
    tracks, first_rows = np.unique(recording.tracks["track"].to_numpy(), return_index=True)
    return dict(zip(tracks.tolist(), recording.tracks["arena"].to_numpy()[first_rows].tolist(), strict=True))


def _of_file(job: Job) -> AnyResult:
    path = job.input.path
    reader = analysis_with(job.settings).reader
    animals = read_animals(path, job.reading, job.input.part)
    read = []
    for name, as_stored in zip(trial_names(path, animals), animals, strict=True):
        animal = in_millimetres(as_stored, job.reading.mm_per_px)
        trial, notes = reader.of_file(path, job.input.part or name, animal, job.trial_options)
        provenance = Provenance(
            label=animal.label,
            metadata=animal.metadata,
            span_s=_span_s(trial),
            missing=list(animal.missing),
            excluded=animal.excluded,
            mm_per_px=job.reading.mm_per_px if as_stored.unit == "px" else None,
        )
        read.append(_ReadTrial(trial, provenance, notes))
    missing = list(dict.fromkeys(sentence for one in read for sentence in one.provenance.missing))
    shortfall = rate_shortfall(trajectory_of(one.trial) for one in read if isinstance(one.trial, Trial))
    return InputResult(
        animals=_analysed(job, read),
        missing=missing,
        footprint=footprint_of_file(animals),
        notes=[f"{shortfall.reason} {shortfall.remedy}"] if shortfall else [],
    )


def _span_s(trial: Trial | WormTrial) -> tuple[float, float] | None:
    if not len(trial.time_s):
        return None
    return float(trial.time_s[0]), float(trial.time_s[-1])


def _analysed(job: Job, read: list[_ReadTrial]) -> list[AnalysedAnimal]:
    analysis = analysis_with(job.settings)

    def analyse(one: _ReadTrial) -> AnalysedAnimal:
        animal = analysis.analyse(one.trial, job.settings, job.is_quick)
        animal = animal.with_result(notes=[*one.notes, *animal.result.notes])
        return replace(animal, provenance=one.provenance)

    with ThreadPoolExecutor(job.threads) as pool:
        return list(pool.map(analyse, read))


def _encoded_result(job: Job) -> bytes:
    """The job's result as MessagePack, because a report's folder gets passed around, and a pickle could run code."""
    return msgspec.msgpack.encode(analyse_input(job), enc_hook=_from_numpy)


def _decoded(job: Job, content: bytes) -> AnyResult:
    animal_type = analysis_with(job.settings).animal_type
    kind = InputResult[animal_type]  # pyright: ignore[reportInvalidTypeForm]
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_to_array)


def _from_numpy(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return value.item()


def _to_array(_kind: type, parts: Any) -> np.ndarray:
    dtype, shape, content = parts
    return np.frombuffer(content, dtype).reshape(shape).copy()
