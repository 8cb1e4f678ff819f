"""Published colour cuts. Each is 1, 0, or null where it does not apply.

WISE cuts take profile-fit Vega magnitudes. A limit is no measurement, so it gives null.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vo_agn.classifiers.kinds import is_detected
from vo_agn.sources import Magnitudes, Sources

STERN_MIN_COLOUR = 0.8  # Stern et al. 2012
STERN_MAX_W2 = 15.05
ASSEF_2013_MAX_W2 = 17.11  # Assef et al. 2013
ASSEF_C75_MIN_COLOUR = 0.71  # Assef et al. 2018
# Brighter than these WISE saturates, and W1-W2 turns red (Assef et al. 2018).
SATURATED_W1, SATURATED_W2 = 8.0, 7.0
# Catalogues give millimagnitudes, so a colour can lie exactly on an edge but for rounding.
COLOUR_DECIMALS = 4


class Edge(NamedTuple):
    """A half-plane: ``w2_w3 * (W2-W3) + w1_w2 * (W1-W2) > threshold``."""

    w2_w3: float
    w1_w2: float
    threshold: float


def _above(slope: float, intercept: float) -> Edge:
    return Edge(-slope, 1.0, intercept)


def _below(slope: float, intercept: float) -> Edge:
    return Edge(slope, -1.0, -intercept)


def _between(left: float, right: float) -> tuple[Edge, Edge]:
    return Edge(1.0, 0.0, left), Edge(-1.0, 0.0, -right)


class Wedge(NamedTuple):
    """A convex region of the colour plane, and the signal-to-noise that it needs in W1 to W3."""

    edges: tuple[Edge, ...]
    min_snr: float

    def contains(self, w2_w3: np.ndarray, w1_w2: np.ndarray) -> np.ndarray:
        """Say which colours lie inside."""
        return np.all([a * w2_w3 + b * w1_w2 > c for a, b, c in self.edges], axis=0)


class AssefCurve(NamedTuple):
    """The least W1-W2 of an AGN, which rises with W2 beyond a pivot."""

    colour: float
    growth: float
    pivot: float

    def min_colour(self, w2: np.ndarray) -> np.ndarray:
        """Return the threshold at each W2."""
        return self.colour * np.exp(self.growth * np.clip(w2 - self.pivot, 0, 10) ** 2)


JARRETT_MAX_COLOUR = 1.7
WEDGES: Mapping[str, Wedge] = {
    "jarrett2011": Wedge(
        (*_between(2.2, 4.2), _above(0.1, 0.38), _below(0, JARRETT_MAX_COLOUR)), 2
    ),
    "mateos2012": Wedge((_above(0.315, -0.222), _below(0.315, 0.796), _above(-3.172, 7.624)), 5),
    "hviding2022": Wedge((*_between(1.734, 3.915), _above(0.0771, 0.32), _above(0.261, -0.261)), 2),
}
ASSEF_CURVES: Mapping[str, AssefCurve] = {
    "assef2013_r90": AssefCurve(0.662, 0.232, 13.97),
    "assef2018_r90": AssefCurve(0.650, 0.153, 13.86),
}


def _flag(passes: np.ndarray, applies: np.ndarray) -> np.ndarray:
    return (passes & applies).view(np.int8) - (~applies).view(np.int8)


def _colour(blue: Magnitudes, red: Magnitudes) -> np.ndarray:
    return np.round(blue.value - red.value, COLOUR_DECIMALS)


def is_saturated(w1: Magnitudes, w2: Magnitudes) -> np.ndarray:
    """Say where W1 or W2 is too bright for W1-W2 to be trusted."""
    return (w1.value <= SATURATED_W1) | (w2.value <= SATURATED_W2)


def wise_cuts(wise: Sequence[Magnitudes], *, colours_only: bool = False) -> dict[str, np.ndarray]:
    """Apply the seven WISE cuts to profile-fit W1, W2 and W3; with `colours_only`, the wedges."""
    w1, w2, w3 = wise
    w1_w2, w2_w3 = _colour(w1, w2), _colour(w2, w3)
    has_colour = is_detected(w1, 3) & is_detected(w2, 3) & (not colours_only)
    assef_2018 = has_colour & is_detected(w2, 5) & ~is_saturated(w1, w2)
    applies = {
        "assef2013_r90": has_colour & (w2.value < ASSEF_2013_MAX_W2),
        "assef2018_r90": assef_2018,
    }
    cuts = {
        "stern2012": _flag(w1_w2 >= STERN_MIN_COLOUR, has_colour & (w2.value < STERN_MAX_W2)),
        "assef2018_c75": _flag(w1_w2 > ASSEF_C75_MIN_COLOUR, assef_2018),
    }
    for name, curve in ASSEF_CURVES.items():
        cuts[name] = _flag(w1_w2 > curve.min_colour(w2.value), applies[name])
    for name, wedge in WEDGES.items():
        detected = np.all([is_detected(band, wedge.min_snr) for band in wise], axis=0)
        cuts[name] = _flag(wedge.contains(w2_w3, w1_w2), detected)
    return cuts


def lee2007(sources: Sources) -> np.ndarray:
    """Apply the AKARI cut of Lee et al. 2007, as Poliszczuk et al. 2021 do: at any S11."""
    n2, n4, s7, s11 = (sources.band(key).measured for key in ("n2", "n4", "s7", "s11"))
    return _flag((n2 > n4) & (s7 > s11), ~np.isnan(n2 + n4 + s7 + s11))


def outline(
    name: str,
    w2_w3_range: tuple[float, float] = (-2, 8),
    w1_w2_range: tuple[float, float] = (-2, 5),
) -> np.ndarray:
    """Return a WISE cut's region within a window, for drawing.

    The result is a closed polygon of (W2-W3, W1-W2) rows in profile-fit colours. The R90 cuts,
    which rise at faint W2, are drawn as they stand for bright sources.
    """
    least = {"stern2012": STERN_MIN_COLOUR, "assef2018_c75": ASSEF_C75_MIN_COLOUR}
    least |= {key: curve.colour for key, curve in ASSEF_CURVES.items()}
    edges = WEDGES[name].edges if name in WEDGES else (_above(0, least[name]),)
    (left, right), (bottom, top) = w2_w3_range, w1_w2_range
    corners = np.array([(left, bottom), (right, bottom), (right, top), (left, top)], dtype=float)
    for edge in edges:
        corners = _clipped(corners, edge)
    return np.concatenate([corners, corners[:1]])


def _clipped(corners: np.ndarray, edge: Edge) -> np.ndarray:
    depth = corners @ edge[:2] - edge.threshold
    kept = []
    for here in range(len(corners)):
        before = here - 1
        if (depth[before] > 0) != (depth[here] > 0):
            share = depth[before] / (depth[before] - depth[here])
            kept.append(corners[before] + share * (corners[here] - corners[before]))
        if depth[here] > 0:
            kept.append(corners[here])
    return np.array(kept).reshape(-1, 2)
