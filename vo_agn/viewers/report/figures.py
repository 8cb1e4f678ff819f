"""The report's plots, as images to embed."""

import base64
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from astropy.table import Table
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vo_agn.exceptions import InputError
from vo_agn.viewers import plots
from vo_agn.viewers.plots.drawing import FIGURE_SIZE, is_empty

_DOTS_PER_INCH = 140
_PLOTS: dict[str, Callable[..., Axes]] = {
    "The sky": plots.sky,
    "WISE colours and the classical cuts": plots.wise_colours,
    "The three colours of the five-class model": plots.colour_space,
    "How sure the five-class model is": plots.class_probabilities,
    "AKARI colour and magnitude": plots.akari_colour_magnitude,
    "AKARI colours and the Lee cut": plots.akari_colours,
    "Why rows have no verdict": plots.no_class_reasons,
    "Why rows have none of the five classes": partial(
        plots.no_class_reasons, column="activity_status"
    ),
}


class Picture(NamedTuple):
    """A caption, and a PNG image in base 64."""

    caption: str
    png: str


def _png(table: Table, plot: Callable[..., Axes]) -> bytes | None:
    figure = Figure(FIGURE_SIZE, layout="constrained")
    ax = figure.add_subplot(projection="3d" if plot is plots.colour_space else None)
    try:
        plot(table, ax)
    except InputError:  # the user has dropped its columns
        return None
    if is_empty(ax):
        return None
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    return image.getvalue()


def pictures(table: Table) -> Iterator[Picture]:
    """Draw each plot that has something to show."""
    for caption, plot in _PLOTS.items():
        with style.context("default"):
            png = _png(table, plot)
        if png:
            yield Picture(caption, base64.b64encode(png).decode())
