"""`report.html` and `results.json`, with the figures and tables beside them."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from matplotlib.figure import Figure

from ...core.recording.manifest import REPORT, RESULTS
from ..analyses import analysis_with
from ..analysis import Row
from ..overview import Overview
from ..results import AnyAnalysed
from ..study.study import Study
from . import analysis_section, inputs_section, numbers, overview_section, study_section
from .files import data_url, render, to_csv
from .folder import figure_file, save_report, table_file

MAX_TABLE_ROWS = 200
_FILTERS = {
    "figure": numbers.three_figures,
    "percent": numbers.percent,
    "p_value": numbers.p_value,
    "p_alone": numbers.p_alone,
    "plain": numbers.plain,
}


def write_report(
    folder: Path,
    overview: Overview | None = None,
    analysed: AnyAnalysed | None = None,
    study: Study[Any] | None = None,
) -> Path:
    """Report on a recording, an analysis or both, and return the page's path. The page loads nothing from anywhere."""
    contents = {}
    figure_urls = {}
    if overview:
        for name, figure in overview_section.figures(overview).items():
            kind = "jpeg" if name in overview_section.PHOTOGRAPHS else "svg"
            figure_urls[name] = data_url(render(figure, kind), kind)
    if analysed:
        for name, figure in _figures(analysed, study).items():
            contents[figure_file(name)] = render(figure, "svg")
            figure_urls[name] = data_url(contents[figure_file(name)], "svg")
        for name, rows in _tables(analysed, study).items():
            if rows:
                contents[table_file(name)] = to_csv(rows)
    contents[RESULTS] = msgspec.json.format(msgspec.json.encode(_results(overview, analysed, study)))
    contents[REPORT] = _page(overview, analysed, study, figure_urls).encode()
    save_report(folder, contents)
    return folder / REPORT


def _figures(analysed: AnyAnalysed, study: Study[Any] | None) -> dict[str, Figure]:
    if study is None:
        return analysis_section.figures(analysed)
    checks = analysis_with(analysed.settings).section.check_figures
    return study_section.figures(study, analysed) | analysis_section.figures(analysed, checks)


def _tables(analysed: AnyAnalysed, study: Study[Any] | None) -> dict[str, list[Row]]:
    tables = analysis_section.tables(analysed)
    if study:
        tables |= study_section.tables(study, analysed)
    tables[inputs_section.TABLE] = inputs_section.rows(analysed.inputs)
    return tables


def _page(
    overview: Overview | None, analysed: AnyAnalysed | None, study: Study[Any] | None, figure_urls: Mapping[str, str]
) -> str:
    context: dict[str, object] = {
        "overview": overview,
        "analysed": analysed,
        "study": None,
        "figures": figure_urls,
        "max_rows": MAX_TABLE_ROWS,
        "version": version("rigtrack"),
    }
    own_templates = {}
    if overview:
        context |= overview_section.context(overview)
    if analysed:
        context |= analysis_section.context(analysed)
        context["inputs"] = inputs_section.context(analysed.inputs)
        if study:
            context["study"] = study_section.context(study, analysed)
        section = analysis_with(analysed.settings).section
        own_templates = {"own section": section.template, "own study": section.study_template}
    loader = jinja2.ChoiceLoader([jinja2.DictLoader(own_templates), jinja2.FileSystemLoader(Path(__file__).parent)])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= _FILTERS
    return environment.get_template("report.html").render(context)


def _results(overview: Overview | None, analysed: AnyAnalysed | None, study: Study[Any] | None) -> dict[str, Any]:
    """The content of results.json. With an overview and an analysis, each track has one entry with the keys of both."""
    of_overview = overview.results if overview else {}
    of_analysis = analysed.results if analysed else {}
    results = _merged(of_overview, of_analysis)
    if overview and analysed:
        by_track = {entry["track"]: entry for entry in of_analysis["trials"]}
        results["trials"] = [_merged(entry, by_track.get(entry["track"], {})) for entry in of_overview["trials"]]
    if study:
        results["study"] = study.results
    return results


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """The keys of both. Where both have a dict, those are merged too, and otherwise the second's value is taken."""
    merged = first | second
    for key, value in first.items():
        if isinstance(value, dict) and key in second:
            merged[key] = _merged(value, second[key])
    return merged
