"""A report's figures and tables as files."""

import csv
import io
from typing import Any

from matplotlib.figure import Figure


def render(figure: Figure, kind: str) -> bytes:
    """As "svg", or as "jpeg" for a figure that holds a photograph."""
    content = io.BytesIO()
    options: dict[str, Any] = {"pil_kwargs": {"quality": 88, "subsampling": 0}} if kind == "jpeg" else {}
    figure.savefig(content, format=kind, dpi=140, **options)
    return content.getvalue()


def to_csv(rows: list[dict[str, Any]]) -> bytes:
    """Nothing for no rows. What is unknown is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows([*map(list, rows[:1]), *([_cell(value) for value in row.values()] for row in rows)])
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.6g}" if value == value else None
    # A spreadsheet would run a name like this as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
