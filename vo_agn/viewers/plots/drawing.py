"""Draw groups of rows: as points where they are few, as densities where they are many."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from vo_agn.viewers.plots.groups import NO_LABEL, Group

FIGURE_SIZE = (5.6, 4.6)
MAX_POINTS = 5_000
_BACKGROUND = "0.72"
_EMPTY = "empty"
_IMAGE_BINS = 200
_CONTOUR_BINS = 50
_CONTOUR_SHARES = (0.9, 0.5)

Limits = tuple[float, float]


def axes_or_new(ax: Axes | None, projection: str | None = None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=FIGURE_SIZE, layout="constrained")
    return figure.add_subplot(projection=projection)


def say_empty(ax: Axes, text: str) -> None:
    """Write in the middle of empty axes why they are empty."""
    ax.annotate(text, (0.5, 0.5), xycoords="axes fraction", ha="center", color="0.35", gid=_EMPTY)


def add_note(ax: Axes, text: str) -> None:
    """Write a remark in the upper left corner."""
    paper = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1}
    ax.annotate(
        text, (0.015, 0.985), xycoords="axes fraction", va="top", size="x-small", bbox=paper
    )


def is_empty(ax: Axes) -> bool:
    """Say whether a plot found nothing to show."""
    return any(text.get_gid() == _EMPTY for text in ax.texts)


def limits_of(values: np.ndarray, at_least: Limits | None = None) -> Limits:
    """Return axis limits that hold all the values, with a margin."""
    ends = [*(at_least or ()), *((values.min(), values.max()) if len(values) else ())] or [0, 1]
    margin = 0.04 * (max(ends) - min(ends)) or 0.01
    return float(min(ends) - margin), float(max(ends) + margin)


def back_to_front(groups: list[Group]) -> list[Group]:
    """Order groups so that a common one cannot bury a rare one."""
    return sorted(groups, key=lambda group: (group.look != NO_LABEL, -len(group.rows)))


def sampled(group: Group, count: int) -> Group:
    """Return at most `count` of a group's rows, picked at random but the same each time."""
    if len(group.rows) <= count:
        return group
    return group._replace(rows=np.random.default_rng(0).choice(group.rows, count, replace=False))


def point_style(group: Group) -> dict[str, Any]:
    """Return the options of ``Axes.plot`` for a group's points, smaller the more there are."""
    count = len(group.rows)
    size = float(np.interp(np.log10(count), (1.5, 3.7), (4.5, 1.8)))
    return {
        "linestyle": "",
        "marker": group.look.marker,
        "color": group.look.colour,
        "markersize": size * 1.5 if group.look == NO_LABEL else size,  # its "." is half as wide
        "markeredgewidth": 0,
        "alpha": 0.9 if count < 500 else 0.7,
        "rasterized": count > 1_000,
    }


def _counts(x: np.ndarray, y: np.ndarray, extent: tuple[float, ...], bins: int) -> np.ndarray:
    left, right, bottom, top = extent
    columns = ((x - left) * (bins / (right - left))).astype(np.intp)
    rows = ((y - bottom) * (bins / (top - bottom))).astype(np.intp)
    return np.bincount(rows * bins + columns, minlength=bins**2).reshape(bins, bins)


def _draw_density(ax: Axes, x: np.ndarray, y: np.ndarray, colour: str, zorder: float) -> None:
    extent = (*limits_of(x), *limits_of(y))
    counts = _counts(x, y, extent, _IMAGE_BINS)
    image = np.tile(to_rgba(colour), (*counts.shape, 1))
    # A lone source stays visible, and the densest bin still lets the layer below show through.
    image[..., 3] = np.where(counts, 0.2 + 0.65 * np.sqrt(counts / counts.max()), 0)
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", zorder=zorder)


def _draw_contours(ax: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> None:
    from matplotlib.patheffects import withStroke
    from scipy.ndimage import gaussian_filter

    extent = (*limits_of(x), *limits_of(y))
    density = gaussian_filter(_counts(x, y, extent, 2 * _CONTOUR_BINS).astype(float), 1.5)
    falling = np.sort(density, axis=None)[::-1]
    levels = np.unique(falling[np.searchsorted(falling.cumsum() / len(x), _CONTOUR_SHARES)])
    lines = ax.contour(density, levels, extent=extent, origin="lower", colors=colour, zorder=2.5)
    lines.set(linewidth=1.1, path_effects=[withStroke(linewidth=2.2, foreground="white")])


def draw_groups(ax: Axes, x: np.ndarray, y: np.ndarray, groups: list[Group]) -> None:
    """Draw every row of every group. A dense group gets contours around 50% and 90% of it."""
    for depth, group in enumerate(back_to_front(groups)):
        zorder = 1 + depth / len(groups)
        group_x, group_y = x[group.rows], y[group.rows]
        if len(group.rows) <= MAX_POINTS:
            ax.plot(group_x, group_y, zorder=zorder, **point_style(group))
            continue
        if group.look == NO_LABEL:
            _draw_density(ax, group_x, group_y, _BACKGROUND, zorder)
        else:
            _draw_density(ax, group_x, group_y, group.look.colour, zorder)
            _draw_contours(ax, group_x, group_y, group.look.colour)


def add_legend(ax: Axes, groups: list[Group], lines: tuple[Line2D, ...] = ()) -> None:
    """Name and count the groups above the axes, where the legend hides no source."""
    handles = [
        Line2D([], [], linestyle="", marker=look.marker, color=look.colour, markersize=5)
        for look, _ in groups
    ]
    labels = [f"{look.name} ({len(rows):,})" for look, rows in groups]
    if not handles and not lines:
        return
    legend = ax.legend(
        [*handles, *lines],
        [*labels, *(line.get_label() for line in lines)],
        loc="lower center",
        bbox_to_anchor=(0.5, 1.0),
        ncols=3,
        frameon=False,
        fontsize="small",
        columnspacing=1.0,
        handletextpad=0.4,
        borderaxespad=0.1,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a user's label may hold dollar signs
