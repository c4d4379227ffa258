"""The animals of one or many inputs as one analysis."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.config.head_swing import HeadSwingSettings
from ...core.config.run_tumble import RunTumbleSettings
from ..head_swing.group import WormGroup, sum_up_worms
from ..run_tumble.ensemble import Ensemble, sum_up_trials
from ..summaries import check_exclusions
from .inputs import Input


def pooled(
    analyses: Mapping[Input, Sequence[Any]], settings: RunTumbleSettings | HeadSwingSettings, exclude: Mapping[str, str]
) -> Ensemble | WormGroup:
    """Give the trials names that differ, leave out those that their entries or `exclude` exclude, and sum them up."""
    every = [one for own in analyses.values() for one in own]
    names = Counter(one.entry["name"] for one in every)
    for given, own in analyses.items():
        for one in own:
            one.entry["input"] = str(given)
            if names[one.entry["name"]] > 1:
                one.entry["name"] += f" ({given.path})"
    check_exclusions([one.entry["name"] for one in every], exclude)
    excluded = {one.entry["name"]: reason for one in every if (reason := one.entry.pop("excluded"))}
    excluded.update(exclude)
    kept = [one for one in every if one.entry["name"] not in excluded]
    if isinstance(settings, HeadSwingSettings):
        return sum_up_worms(kept, settings, excluded)
    return sum_up_trials(kept, settings, excluded)
