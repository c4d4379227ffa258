"""The analysis of one input, and keeping it so that it need not be done again."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np

from ..behaviour.walk import Walls
from ..core.batch import Workers, code_digest, fingerprint, usable_cores
from ..core.errors import RigtrackError
from ..core.files import replacing
from ..core.head_swing_settings import HeadSwingSettings
from ..core.recording.reader import Recording
from ..core.run_tumble_settings import RunTumbleSettings
from .formats.animals import ReadOptions
from .formats.bodies import as_trial, as_worm
from .formats.reading import in_millimetres, is_wcon, read_animals, trial_names
from .head_swing import analysis as head_swing
from .inputs import Input
from .plate import Stage, worms_of_recording
from .recorded_trials import trials_of_recording
from .recordings import animal_of, open_for_report
from .run_tumble import analysis as run_tumble
from .run_tumble.ensemble import MAX_THREADS

CACHE = ".cache"
_NO_CENTERLINES = (
    "has no centerlines. Head swing takes worm recordings, and files with three or more points along a body"
)

Analyses = list[Any]
"""Of `TrialAnalysis` or of `WormAnalysis`."""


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


class _Found(NamedTuple):
    trial: Any
    label: str
    metadata: dict[str, Any]
    excluded: str | None
    notes: tuple[str, ...] = ()


def analyse_input(job: Job, recording: Recording | None = None) -> Analyses:
    """Each entry gains the trial's `label` in its file, its `metadata`, its `span_s`, and why it is `excluded`."""
    path, is_worms = job.input.path, isinstance(job.settings, HeadSwingSettings)
    found = list(_in_recording(job, recording or open_for_report(path)) if path.is_dir() else _in_file(job))
    analyse, settings = (
        head_swing.analyse if is_worms else partial(run_tumble.analyse, is_quick=job.is_quick),
        cast(Any, job.settings),
    )
    with ThreadPoolExecutor(job.threads) as pool:
        analyses = list(pool.map(lambda one: analyse(one.trial, settings), found))
    for one, analysis in zip(found, analyses, strict=True):
        time_s, entry = one.trial.time_s, analysis.entry
        entry |= {"label": one.label, "metadata": one.metadata, "excluded": one.excluded}
        entry |= {"span_s": time_s[[0, -1]].tolist() if len(time_s) else None, "notes": [*one.notes, *entry["notes"]]}
    return analyses


def analyse_inputs(jobs: Sequence[Job], out: Path, workers: Workers) -> list[Analyses | RigtrackError]:
    """Each result is kept under `out` as soon as it is there, and is used again while nothing it rests on changes."""
    results: list[Any] = [None] * len(jobs)
    paths: dict[int, Path] = {}
    for index, job in enumerate(jobs):
        with suppress(OSError, msgspec.DecodeError, ValueError, TypeError):
            what = code_digest(), job.input.part, job.settings, job.reading, job.walls, job.stage
            paths[index] = out / CACHE / fingerprint([what, job.input.path.resolve()], job.input.files)
            results[index] = _decoded(job, paths[index].read_bytes())
    wanted = [index for index, result in enumerate(results) if result is None]
    threads = (
        1 if workers.scheduler else min(max(usable_cores() // max(min(len(wanted), workers.count), 1), 1), MAX_THREADS)
    )

    def sent(job: Job) -> Job:
        """A cluster's workers have another working folder."""
        return replace(
            job,
            threads=threads,
            input=job.input._replace(path=job.input.path.absolute()) if workers.scheduler else job.input,
        )

    for place, result in workers.run(_encoded_analyses, [sent(jobs[index]) for index in wanted]):
        index = wanted[place]
        results[index] = result if isinstance(result, RigtrackError) else _decoded(jobs[index], result)
        if isinstance(result, bytes) and index in paths and len(jobs) > 1:
            paths[index].parent.mkdir(parents=True, exist_ok=True)
            with replacing(paths[index]) as draft:
                draft.write_bytes(result)
    if not all(isinstance(result, RigtrackError) for result in results):
        for stale in set((out / CACHE).glob("[0-9a-f]" * 32)) - set(paths.values()):
            stale.unlink(missing_ok=True)
    return results


def _in_recording(job: Job, recording: Recording) -> Iterator[_Found]:
    scale, tracks = job.reading.mm_per_px, recording.tracks
    if isinstance(job.settings, RunTumbleSettings):
        trials: list[Any] = [_with_walls(one, job, is_forced=False) for one in trials_of_recording(recording, scale)]
    elif animal_of(recording.manifest) != "worm" and tracks["points_x_px"].null_count == len(tracks):
        raise RigtrackError(f"{recording.folder} has no centerlines. Track its film with --animal worm.")
    else:
        trials = worms_of_recording(recording, scale, job.stage)
    for trial in trials:
        yield _Found(trial, str(trial.track), recording.manifest.metadata, recording.excluded.get(trial.track))


def _in_file(job: Job) -> Iterator[_Found]:
    path = job.input.path
    animals = read_animals(path, job.reading, job.input.part)
    for name, animal in zip(trial_names(path, animals), animals, strict=True):
        name, animal = job.input.part or name, in_millimetres(animal, job.reading.mm_per_px)
        notes = animal.notes
        if isinstance(job.settings, RunTumbleSettings):
            trial: Any = _with_walls(as_trial(name, animal), job, is_forced=True)
            notes = () if job.walls and animal.walls else notes
        elif len(animal.point_names) < 3 and not is_wcon(path):
            raise RigtrackError(f"{path} {_NO_CENTERLINES}. If its pairs of x and y are those, give --pairs keypoints.")
        else:
            trial = job.stage.place(as_worm(name, animal)) if job.stage else as_worm(name, animal)
        yield _Found(trial, animal.label, animal.metadata, animal.excluded, notes)


def _with_walls(trial: Any, job: Job, is_forced: bool) -> Any:
    """A recording knows its arena, and a file at best guesses it."""
    is_wanted = job.walls and trial.unit == "mm" and (is_forced or trial.walls is None)
    return replace(trial, walls=job.walls) if is_wanted else trial


def _encoded_analyses(job: Job) -> bytes:
    """As MessagePack, because a report's folder gets passed around, and a pickle in it could run code."""

    def plain(value: np.ndarray | np.generic) -> Any:
        return (value.dtype.str, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value.item()

    return msgspec.msgpack.encode(analyse_input(job), enc_hook=plain)


def _decoded(job: Job, content: bytes) -> Analyses:
    is_worms = isinstance(job.settings, HeadSwingSettings)
    kind = list[head_swing.WormAnalysis] if is_worms else list[run_tumble.TrialAnalysis]
    return msgspec.msgpack.decode(
        content, type=kind, dec_hook=lambda _, parts: np.frombuffer(parts[2], parts[0]).reshape(parts[1]).copy()
    )
