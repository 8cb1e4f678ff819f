"""The outlines of the colour cuts."""

from matplotlib.axes import Axes
from matplotlib.lines import Line2D


def draw_wise_cuts(ax: Axes) -> tuple[Line2D, ...]:
    """Outline the cuts that are regions of the plane of W2−W3 and W1−W2."""
    return (ax.axhline(0.8, color="k", lw=0.9, ls=":", label="Stern 2012"),)


def draw_lee_cut(ax: Axes) -> tuple[Line2D, ...]:
    """Outline the cut in the plane of S7−S11 and N2−N4."""
    return tuple(ax.plot([0, 0, 99], [99, 0, 0], "k--", lw=0.9, label="Lee 2007"))
