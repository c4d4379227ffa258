"""`report.html` and `results.json`, with the figures and tables beside them."""

import base64
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from ...core.recording.manifest import REPORT, RESULTS
from ..head_swing.group import WormGroup
from ..overview import Overview
from ..run_tumble.ensemble import Ensemble
from ..study.study import Study
from . import head_swing_section, inputs_section, numbers, overview_section, run_tumble_section, study_section
from .files import render, to_csv
from .folder import FIGURES, figure_file, save_report, table_file

MAX_TABLE_ROWS = 200


def write_report(
    folder: Path,
    overview: Overview | None = None,
    analysed: Ensemble | WormGroup | None = None,
    study: Study | None = None,
) -> Path:
    """Report on a recording, an analysis or both, and return the page's path. The page loads nothing from anywhere."""
    section: Any = head_swing_section if isinstance(analysed, WormGroup) else run_tumble_section
    figures, tables = (
        overview_section.figures(overview) if overview else {},
        section.tables(analysed) if analysed else {},
    )
    if analysed and study:  # Figures of all the groups in one would only mislead.
        figures = study_section.figures(study, analysed) | section.figures(analysed, section.CHECKS)
        tables |= study_section.tables(study, analysed)
    elif analysed:
        figures |= section.figures(analysed)
    records = analysed.inputs if analysed else []
    tables[inputs_section.TABLE] = inputs_section.rows(records)
    kinds = {name: "jpeg" if name in overview_section.PHOTOGRAPHS else "svg" for name in figures}
    rendered = {name: render(figure, kinds[name]) for name, figure in figures.items()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "figure": numbers.three_figures,
        "percent": numbers.percent,
        "p_value": numbers.p_value,
        "p_alone": numbers.p_alone,
        "plain": numbers.plain,
    }
    page = environment.get_template("report.html").render(
        overview_section.context(overview) if overview else {"manifest": None},
        analysis=analysed and section.context(analysed),
        study=analysed and study and study_section.context(study, analysed),
        inputs=inputs_section.context(records),
        template=section.TEMPLATE,
        figures={name: _data_url(content, kinds[name]) for name, content in rendered.items()},
        max_rows=MAX_TABLE_ROWS,
        version=version("rigtrack"),
    )
    contents = {figure_file(name): rendered[name] for name in FIGURES if name in rendered}
    contents |= {table_file(name): to_csv(rows) for name, rows in tables.items() if rows}
    results = _results(overview, analysed) | ({"study": study.results} if study else {})
    contents[RESULTS] = msgspec.json.format(msgspec.json.encode(results))
    contents[REPORT] = page.encode()
    save_report(folder, contents)
    return folder / REPORT


def _results(overview: Overview | None, analysed: Ensemble | WormGroup | None) -> dict[str, Any]:
    """With both, each track has one entry with the keys of both."""
    first, second = (part.results if part else {} for part in (overview, analysed))
    results = _merged(first, second)
    if first and second:
        by_track = {entry["track"]: entry for entry in second["trials"]}
        results["trials"] = [_merged(entry, by_track.get(entry["track"], {})) for entry in first["trials"]]
    return results


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    shared = [key for key, value in first.items() if isinstance(value, dict) and key in second]
    return first | second | {key: _merged(first[key], second[key]) for key in shared}


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(content).decode()}"
