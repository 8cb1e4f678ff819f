"""Colour-colour and colour-magnitude diagrams. Upper limits are left out."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from vo_agn.exceptions import InputError
from vo_agn.viewers.plots import drawing
from vo_agn.viewers.plots.cut_lines import draw_lee_cut, draw_wise_cuts
from vo_agn.viewers.plots.groups import group_rows
from vo_agn.viewers.values import has_columns, measured, numbers

_W1_W2, _W2_W3, _G_R = "W1 − W2 (Vega mag)", "W2 − W3 (Vega mag)", "g − r (AB mag)"
_N2_N4 = "N2 − N4 (AB mag)"
_MAX_POINTS_3D = 1_500


def _colour(table: Any, blue: str, red: str) -> np.ndarray:
    """Return a colour from the magnitudes, or where the table has none, from its own column."""
    if has_columns(table, f"{blue}_mag", f"{red}_mag"):
        colour = measured(table, blue) - measured(table, red)
        if np.isfinite(colour).any() or not has_columns(table, f"{blue}_{red}"):
            return colour
    return numbers(table, f"{blue}_{red}")


def _diagram(
    ax: Axes | None,
    table: Any,
    xy: tuple[np.ndarray, np.ndarray],
    labels: tuple[str, str],
    at_least: tuple[drawing.Limits, drawing.Limits],
    colour_by: Any,
    defaults: tuple[str, ...],
    draw_cuts: Any = None,
) -> Axes:
    x, y = xy
    keep = np.isfinite(x) & np.isfinite(y)
    groups = group_rows(table, colour_by, keep, defaults)
    ax = drawing.axes_or_new(ax)
    drawing.draw_groups(ax, x, y, groups)
    ax.set(xlabel=labels[0], xlim=drawing.limits_of(x[keep], at_least[0]))
    ax.set(ylabel=labels[1], ylim=drawing.limits_of(y[keep], at_least[1]))
    drawing.add_legend(ax, groups, draw_cuts(ax) if draw_cuts else ())
    if not groups:
        drawing.say_empty(ax, "No source is measured in these bands")
    return ax


def wise_colours(
    table: Any, ax: Axes | None = None, *, colour_by: Any = "auto", cuts: bool = True
) -> Axes:
    """Plot W1−W2 against W2−W3, with the classical AGN cuts.

    Parameters
    ----------
    table : table
        With the profile-fit ``w1_mag``, ``w2_mag`` and ``w3_mag``, or else ``w1_w2`` and ``w2_w3``.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    colour_by : str, array or None
        By default ``is_agn``, or else ``activity``.
    cuts : bool
        Draw the cuts of Stern 2012, Jarrett 2011, Mateos 2012 and Hviding 2022.
    """
    xy = _colour(table, "w2", "w3"), _colour(table, "w1", "w2")
    at_least = (0.0, 5.0), (-0.3, 1.9)
    defaults, draw_cuts = ("is_agn", "activity"), draw_wise_cuts if cuts else None
    return _diagram(ax, table, xy, (_W2_W3, _W1_W2), at_least, colour_by, defaults, draw_cuts)


def akari_colour_magnitude(table: Any, ax: Axes | None = None, *, colour_by: Any = "auto") -> Axes:
    """Plot N2−N4 against N4, from ``n2_mag`` and ``n4_mag``; by default coloured by ``nep_agn``."""
    xy = measured(table, "n4"), _colour(table, "n2", "n4")
    labels, at_least = ("N4 (AB mag)", _N2_N4), ((16.0, 21.0), (-1.0, 1.0))
    return _diagram(ax, table, xy, labels, at_least, colour_by, ("nep_agn", "is_agn"))


def akari_colours(
    table: Any, ax: Axes | None = None, *, colour_by: Any = "auto", cuts: bool = True
) -> Axes:
    """Plot N2−N4 against S7−S11, with the cut of Lee et al. 2007.

    It reads ``n2_mag``, ``n4_mag``, ``s7_mag`` and ``s11_mag``, and colours by ``nep_agn``.
    """
    xy = _colour(table, "s7", "s11"), _colour(table, "n2", "n4")
    labels, at_least = ("S7 − S11 (AB mag)", _N2_N4), ((-1.0, 1.5), (-1.0, 1.0))
    defaults, draw_cuts = ("nep_agn", "is_agn"), draw_lee_cut if cuts else None
    return _diagram(ax, table, xy, labels, at_least, colour_by, defaults, draw_cuts)


def colour_space(table: Any, ax: Axes | None = None, *, colour_by: Any = "auto") -> Axes:
    """Plot the three colours that the five-class model is given, on 3-D axes.

    It reads ``w1_w2``, ``w2_w3`` and ``g_r``, and colours by ``activity``. Of a class with more
    than 1,500 rows it draws an even sample, and says so.
    """
    colours = [numbers(table, name) for name in ("w2_w3", "g_r", "w1_w2")]
    groups = group_rows(table, colour_by, np.isfinite(sum(colours)), ("activity", "is_agn"))
    ax = drawing.axes_or_new(ax, projection="3d")
    if ax.name != "3d":
        raise InputError("colour_space needs axes made with projection='3d'.")
    for group in drawing.back_to_front(groups):
        picks = np.linspace(0, len(group.rows) - 1, min(len(group.rows), _MAX_POINTS_3D))
        sample = group._replace(rows=group.rows[picks.round().astype(int)])
        ax.plot(*(values[sample.rows] for values in colours), **drawing.point_style(sample))
    ax.set(xlabel=_W2_W3, ylabel=_G_R, zlabel=_W1_W2)
    ax.view_init(elev=20, azim=-62)
    ax.set_box_aspect((4, 4, 3), zoom=0.92)
    ax.locator_params(nbins=5)
    drawing.add_legend(ax, groups)
    if not groups:
        drawing.say_empty(ax, "No source has all three colours")
    elif any(len(group.rows) > _MAX_POINTS_3D for group in groups):
        note = f"At most {_MAX_POINTS_3D:,} of each class are drawn"
        ax.text2D(0.5, 0.96, note, transform=ax.transAxes, ha="center", size="small", color="0.35")
    return ax
