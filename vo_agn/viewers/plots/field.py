"""The sources on the sky."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from vo_agn.viewers.plots import drawing
from vo_agn.viewers.plots.groups import NO_LABEL, Group, group_rows
from vo_agn.viewers.values import edge_of, numbers, region_of

# Beyond this ratio of width to height, true proportions would leave only a sliver.
_MAX_ELONGATION = 4.0
_LEAST_GAP_DEG = 20
_SAMPLE_SIZE = 2_000


def _seam_deg(ra_deg: np.ndarray) -> float:
    """Return where to cut the circle of right ascension: in its widest gap, or else at 0."""
    occupied = np.flatnonzero(np.bincount(ra_deg.astype(np.intp) % 360))
    if len(occupied) == 0:
        return 0.0
    gaps = np.diff(occupied, prepend=occupied[-1] - 360)
    return float(occupied[gaps.argmax()]) if gaps.max() > _LEAST_GAP_DEG else 0.0


def _thinned(ax: Axes, groups: list[Group]) -> list[Group]:
    """Sample large classes. On the sky their densities would cover each other and turn to mud."""
    if all(len(rows) <= drawing.MAX_POINTS for look, rows in groups if look != NO_LABEL):
        return groups
    drawing.add_note(ax, f"At most {_SAMPLE_SIZE:,} of each class are drawn")
    return [g if g.look == NO_LABEL else drawing.sampled(g, _SAMPLE_SIZE) for g in groups]


def sky(table: Any, ax: Axes | None = None, *, colour_by: Any = "auto") -> Axes:
    """Plot ``ra`` and ``dec``, east to the left, with the edge of the cone if there is one.

    By default it colours by ``is_agn``. A field across RA 0 stays in one piece.
    """
    ra, dec = numbers(table, "ra"), numbers(table, "dec")
    keep = np.isfinite(ra) & np.isfinite(dec)
    groups = group_rows(table, colour_by, keep, ("is_agn", "activity", "nep_agn"))
    cone = region_of(table)
    edge_ra, edge_dec = edge_of(cone, 360) if cone else (np.empty(0), np.empty(0))
    seam = _seam_deg(np.append(ra[keep] % 360, edge_ra))
    ra, edge_ra = ((np.nan_to_num(values) - seam) % 360 + seam for values in (ra, edge_ra))

    ax = drawing.axes_or_new(ax)
    drawing.draw_groups(ax, ra, dec, _thinned(ax, groups))
    crosses_seam = np.abs(np.diff(edge_ra, prepend=edge_ra[:1])) > 180
    ax.plot(np.where(crosses_seam, np.nan, edge_ra), edge_dec, color="0.3", linewidth=0.8)
    west, east = drawing.limits_of(np.append(ra[keep], edge_ra))
    south, north = np.clip(drawing.limits_of(np.append(dec[keep], edge_dec)), -90, 90)
    ax.set(xlim=(east, west), ylim=(south, north))
    ax.set(xlabel="Right ascension (deg)", ylabel="Declination (deg)")
    squeeze = np.cos(np.radians((south + north) / 2))
    elongation = (east - west) * squeeze / (north - south)
    if 1 / _MAX_ELONGATION < elongation < _MAX_ELONGATION:
        ax.set_aspect(1 / squeeze)
    ax.xaxis.set_major_locator(
        MaxNLocator(5, steps=[1, 2, 3, 6, 9] if east - west > 60 else [1, 2, 5])
    )
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 7) % 360:.10g}"))
    ax.ticklabel_format(axis="y", useOffset=False)
    drawing.add_legend(ax, groups)
    if not groups:
        drawing.say_empty(ax, "No source has a position")
    return ax
