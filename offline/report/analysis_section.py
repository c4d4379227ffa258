"""An analysis's part of a report, from the `Section` that the table of analyses gives for it."""

from collections.abc import Container

from matplotlib.figure import Figure

from ..analyses import analysis_with
from ..analysis import Row
from ..results import AnyAnalysed
from .notes import grouped_notes


def figures(analysed: AnyAnalysed, names: Container[str] | None = None) -> dict[str, Figure]:
    """Those of its figures that the data allow, of all or of the named ones."""
    if not analysed.trials:
        return {}
    drawn = {}
    for name, draw in analysis_with(analysed.settings).section.figures.items():
        if names is None or name in names:
            drawn[name] = draw(analysed)
    return {name: figure for name, figure in drawn.items() if figure}


def tables(analysed: AnyAnalysed) -> dict[str, list[Row]]:
    return {name: rows_of(analysed) for name, rows_of in analysis_with(analysed.settings).section.tables.items()}


def context(analysed: AnyAnalysed) -> dict[str, object]:
    analysis = analysis_with(analysed.settings)
    section = analysis.section
    own_notes = section.notes(analysed) if section.notes else []
    return {
        "title": analysis.title,
        "analysed": analysed,
        "summary": analysed.overall,
        "settings": analysed.settings,
        "count": len(analysed.trials),
        "analysed_minutes": sum(trial.result.analysed_s for trial in analysed.trials) / 60,
        "analysis_notes": grouped_notes(analysed) + own_notes,
        "own": section.context(analysed) if section.context else {},
    }
