"""A quick look at a recording that may still be running: a few figures, and the analysis's main values."""

from pathlib import Path
from typing import Any, NamedTuple

from ..head_swing.group import WormGroup
from ..recordings import open_for_report
from ..report import head_swing_section, overview_section, run_tumble_section, study_section
from ..report.files import render
from ..report.numbers import three_figures
from .reporting import ReportOptions, analyse_recording

ANALYSED = "maps", "distributions", "msd", "states", "histograms"


class Preview(NamedTuple):
    duration_s: float
    figures: tuple[tuple[str, bytes], ...]
    """Each one's name, and its JPEG."""
    values: tuple[tuple[str, str], ...]
    """Each measure's label, and its value as a report prints it."""
    notes: tuple[str, ...]
    """The first reasons why values are lacking."""


def preview_of(folder: Path) -> Preview:
    overview, analysed = analyse_recording(open_for_report(folder), ReportOptions(), is_quick=True)
    figures = overview_section.figures(overview, ("speed", "runs_and_waits", "occupation"))
    values = []
    notes = []
    if analysed:
        section: Any = head_swing_section if isinstance(analysed, WormGroup) else run_tumble_section
        figures |= section.figures(analysed, [name for name in ANALYSED if name in section.FIGURES])
        summary = analysed.summary
        labels = study_section.labels(analysed)
        values = [(label, three_figures(summary[key])) for key, label in labels.items() if key in summary]
        notes = list(dict.fromkeys(filter(None, summary["reasons"].values())))[:2]
    drawn = tuple((name, render(figure, "jpeg")) for name, figure in figures.items())
    return Preview(overview.results["quality"]["duration_s"], drawn, tuple(values), tuple(notes))
