"""What all figures share."""

from matplotlib.figure import Figure

WIDTH_IN = 9.0
BLUE, RED, GREEN, ORANGE, GREY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#6b7680"


def new_figure(height_in: float) -> Figure:
    return Figure((WIDTH_IN, height_in), layout="constrained")


def tidy(figure: Figure) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
