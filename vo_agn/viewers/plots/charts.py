"""How sure the classes are, and why some rows have none."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from vo_agn.results.summary import count_values
from vo_agn.viewers.plots import drawing
from vo_agn.viewers.plots.groups import BLUE, CLASS_LOOKS, group_rows
from vo_agn.viewers.values import column as column_of
from vo_agn.viewers.values import numbers, row_count

_PROBABILITY_EDGES = np.linspace(0, 1, 21)
_LANE_FILL = 0.85
_LABEL_COLUMNS = {"nep_p_agn": ("nep_agn",), "p_is_agn": ("is_agn",)}


def class_probabilities(
    table: Any, ax: Axes | None = None, *, column: str | None = None, colour_by: Any = "auto"
) -> Axes:
    """Plot a histogram of probabilities for each class, one above the other.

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
    for lane, (look, rows) in enumerate(reversed(groups)):
        counts, _ = np.histogram(values[rows].clip(0, 1), _PROBABILITY_EDGES)
        heights = lane + _LANE_FILL * counts / counts.max()
        ax.stairs(heights, _PROBABILITY_EDGES, baseline=lane, fill=True, color=look.colour)
        ax.axhline(lane, color="0.6", linewidth=0.6)
    labels = [f"{look.name}\n({len(rows):,})" for look, rows in reversed(groups)]
    ax.set_yticks(np.arange(len(groups)) + _LANE_FILL / 2, labels, parse_math=False)
    ax.tick_params(axis="y", length=0)
    ax.set(xlabel=column or "Probability of the most probable class", xlim=(0, 1))
    ax.set(ylabel="Sources, scaled to each peak", ylim=(0, len(groups) or 1))
    if not groups:
        drawing.say_empty(ax, "No source has a class")
    return ax


def no_class_reasons(table: Any, ax: Axes | None = None, *, column: str = "is_agn_status") -> Axes:
    """Plot how many rows have no answer, for each reason in a status column."""
    found = count_values(np.ma.asarray(column_of(table, column)).astype(str, copy=False))
    counts = {status: count for status, count in found.items() if status not in ("ok", "")}
    reasons = sorted(counts, key=lambda reason: counts[reason])
    ax = drawing.axes_or_new(ax)
    bars = ax.barh(range(len(reasons)), [counts[reason] for reason in reasons], color=BLUE)
    ax.bar_label(bars, [f"{counts[reason]:,}" for reason in reasons], padding=3, fontsize="small")
    ax.set_yticks(range(len(reasons)), reasons, parse_math=False)
    ax.set_xlabel(f"Rows by {column} ({sum(counts.values()):,} of {row_count(table):,} are not ok)")
    ax.set_xlim(0, 1.2 * max(counts.values(), default=1))
    # Room for at least five bars, so that a single one does not fill the plot.
    ax.set_ylim(min(len(reasons) - 5, 0) - 0.6, len(reasons) - 0.4)
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.spines[["top", "right"]].set_visible(False)
    if not reasons:
        drawing.say_empty(ax, "No row lacks an answer")
    return ax
