"""How sure the classes are, and why some rows have none."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from vo_agn.viewers.plots import drawing
from vo_agn.viewers.plots.groups import BLUE, CLASS_LOOKS, NO_LABEL, group_rows
from vo_agn.viewers.values import numbers

_PROBABILITY_EDGES = np.linspace(0, 1, 21)
_LINE_STYLES = {"o": "-", "D": "-", "^": "--", "s": "-.", "v": ":"}
_LABEL_COLUMNS = {"nep_p_agn": ("nep_agn",), "p_is_agn": ("is_agn",)}


def class_probabilities(
    table: Any, ax: Axes | None = None, *, column: str | None = None, colour_by: Any = "auto"
) -> Axes:
    """Plot a histogram of probabilities for each class.

    Parameters
    ----------
    table : table
        With ``p_sf``, ``p_agn``, ``p_liner``, ``p_composite`` and ``p_passive``, or `column`.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    column : str, optional
        Such as ``p_is_agn`` or ``nep_p_agn``. By default, the largest of the five.
    colour_by : str, array or None
        By default, the class that belongs to the probability.
    """
    if column is None:
        values = np.maximum.reduce([numbers(table, f"p_{name}") for name in CLASS_LOOKS])
    else:
        values = numbers(table, column)
    defaults = _LABEL_COLUMNS.get(column or "", ("activity",))
    groups = group_rows(table, colour_by, np.isfinite(values), defaults)
    ax = drawing.axes_or_new(ax)
    for look, rows in groups:
        counts, _ = np.histogram(values[rows].clip(0, 1), _PROBABILITY_EDGES)
        style = _LINE_STYLES.get(look.marker, "-")
        ax.stairs(counts, _PROBABILITY_EDGES, color=look.colour, linestyle=style, linewidth=1.6)
    ax.set(xlabel=column or "Probability of the most probable class", ylabel="Sources")
    ax.set_xlim(0, 1.01)
    if ax.get_ylim()[1] > 100:
        ax.set_yscale("log")
        ax.set_ylim(bottom=0.7)
    else:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    drawing.add_legend(ax, groups)
    if not groups:
        drawing.say_empty(ax, "No source has a class")
    return ax


def no_class_reasons(table: Any, ax: Axes | None = None, *, column: str = "is_agn_status") -> Axes:
    """Plot how many rows have no answer, for each reason in a status column."""
    everything = np.ones(len(table[next(iter(table.keys()))]), dtype=bool)
    groups = group_rows(table, column, everything, ())
    counts = {
        look.name: len(rows) for look, rows in groups if look.name != "ok" and look != NO_LABEL
    }
    reasons = sorted(counts, key=lambda reason: counts[reason])
    ax = drawing.axes_or_new(ax)
    bars = ax.barh(range(len(reasons)), [counts[reason] for reason in reasons], color=BLUE)
    ax.bar_label(bars, [f"{counts[reason]:,}" for reason in reasons], padding=3, fontsize="small")
    ax.set_yticks(range(len(reasons)), reasons, parse_math=False)
    ax.set_xlabel(f"Rows by {column} ({sum(counts.values()):,} of {len(everything):,} are not ok)")
    ax.set(
        xlim=(0, 1.2 * max(counts.values(), default=1)),
        ylim=(len(reasons) - max(len(reasons), 5) - 0.6, len(reasons) - 0.4),
    )
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.spines[["top", "right"]].set_visible(False)
    if not reasons:
        drawing.say_empty(ax, "No row lacks an answer")
    return ax
