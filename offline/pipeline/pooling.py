"""The animals of one or many inputs as one analysis."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...core.config.settings import Settings
from ..analyses import analysis_with
from ..results import AnalysedAnimal, AnyAnalysed
from ..summaries import check_exclusions
from .inputs import Input


def pooled(
    by_input: Mapping[Input, Sequence[AnalysedAnimal]],
    settings: Settings,
    exclude: Mapping[str, str],
    *,
    include_unreliable: bool,
) -> AnyAnalysed:
    """Sum up the animals, without those that their inputs exclude or that `exclude` names with a reason.

    Those whose tracking is unreliable are left out too, unless they are included.
    """
    animals = _with_distinct_names(by_input)
    check_exclusions([animal.name for animal in animals], exclude)
    excluded = {animal.name: animal.provenance.excluded for animal in animals if animal.provenance.excluded}
    excluded.update(exclude)
    kept = [animal for animal in animals if animal.name not in excluded]
    unreliable = {}
    if not include_unreliable:
        unreliable = {animal.name: animal.provenance for animal in kept if animal.provenance.verdict == "unreliable"}
        kept = [animal for animal in kept if animal.name not in unreliable]
    return replace(analysis_with(settings).sum_up(kept, settings), excluded=excluded, unreliable=unreliable)


def _with_distinct_names(by_input: Mapping[Input, Sequence[AnalysedAnimal]]) -> list[AnalysedAnimal]:
    """All the animals, each knowing its input. Those that share a name get their input's path after it."""
    name_counts = Counter(animal.name for own in by_input.values() for animal in own)
    animals = []
    for source, own in by_input.items():
        for animal in own:
            if name_counts[animal.name] > 1:
                animal = animal.with_result(name=f"{animal.name} ({source.path})")
            animals.append(animal.with_provenance(input=str(source)))
    return animals
