"""The size, the colours and the finish that all of a report's figures share."""

import numpy as np
from matplotlib.figure import Figure

WIDTH_IN = 9.0

# These stay distinct for readers who are colour-blind.
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
ORANGE = "#e69f00"
GREY = "#6b7680"
LIGHT_GREY = "#c4cad0"
SHADING = "#f2f5f7"


def new_figure(height_in: float) -> Figure:
    return Figure((WIDTH_IN, height_in), layout="constrained")


def tidy(figure: Figure) -> Figure:
    """Remove the top and the right edge of each panel, and return the figure."""
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def bin_middles(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2
