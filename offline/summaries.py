"""What every analysis does with many trials: leave some out, and take medians over the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ..core.config.settings import Settings
from ..core.errors import RigtrackError
from .input_records import InputRecord
from .trial import Trial
from .worm_trial import WormTrial

AnyTrial = TypeVar("AnyTrial", Trial, WormTrial)
NO_TRIALS = "No animal was found, or all were left out."


class _HasEntry(Protocol):
    @property
    def entry(self) -> dict[str, Any]: ...


OneAnalysis = TypeVar("OneAnalysis", bound=_HasEntry)
ItsSettings = TypeVar("ItsSettings", bound=Settings)


@dataclass(frozen=True)
class Analysed(Generic[OneAnalysis, ItsSettings]):
    trials: list[OneAnalysis]
    excluded: dict[str, str]
    """The reason for each, by name."""
    settings: ItsSettings
    summary: dict[str, Any]
    failed: dict[str, str] = field(default_factory=dict, kw_only=True)
    """The error of each input that could not be used."""
    notes: list[str] = field(default_factory=list, kw_only=True)
    """On the inputs, as opposed to their trials."""
    inputs: list[InputRecord] = field(default_factory=list, kw_only=True)
    """For a joint report, what became of each input."""

    @property
    def results(self) -> dict[str, Any]:
        """As in results.json."""
        return {
            "trials": [trial.entry for trial in self.trials],
            "summary": self.summary,
            "excluded": self.excluded,
            "failed": self.failed,
            "input_notes": self.notes,
            "inputs": self.inputs,
            "parameters": self.settings.model_dump(),
        }


def check_exclusions(names: Sequence[str], exclude: Mapping[str, str]) -> None:
    if unknown := set(exclude) - set(names):
        raise RigtrackError(
            f"There is no trial called {min(unknown)!r} to exclude. The names are: {'; '.join(names[:20])}."
        )


def included(trials: Sequence[AnyTrial], exclude: Mapping[str, str]) -> list[AnyTrial]:
    check_exclusions([trial.name for trial in trials], exclude)
    return [trial for trial in trials if trial.name not in exclude]


def medians(entries: list[dict[str, Any]], keys: Sequence[str]) -> dict[str, Any]:
    """Each key's median over the entries that have it, or else None and their commonest reason."""
    summary: dict[str, Any] = {"trials_used": {}, "reasons": {}}
    for key in keys:
        values = [entry[key] for entry in entries if entry[key] is not None]
        summary[key], summary["trials_used"][key] = float(np.median(values)) if values else None, len(values)
        if not values:
            reasons = Counter(entry["reasons"][key] for entry in entries)
            summary["reasons"][key] = max(reasons, key=reasons.__getitem__, default=NO_TRIALS)
    return summary
