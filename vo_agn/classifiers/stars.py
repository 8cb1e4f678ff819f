"""Colours that give away a star or a quasar, where no spectrum says what a source is.

`wise` is profile-fit W1, W2 and W3. A limit in W3 bounds W2-W3 from above, which is all that
most of these tests need.
"""

from collections.abc import Sequence

import numpy as np

from vo_agn.classifiers.cuts import JARRETT_MAX_COLOUR
from vo_agn.sources import Magnitudes

# An AGN's hot dust goes on rising into W3. An evolved star's shell, or a dwarf's methane, does not.
RED_W1_W2 = 0.5
MIN_AGN_W2_W3 = 2.0
# The coldest brown dwarfs are redder in W1-W2 than nearly any AGN, and lie above this line in
# W2-W3 (after Kirkpatrick et al. 2011).
BROWN_DWARF_SLOPE, BROWN_DWARF_INTERCEPT = 0.96, -0.96

# A photosphere has colours near 0 in the Vega system.
MAX_STELLAR_W1_W2 = 0.35
MAX_STELLAR_W2_W3 = 0.5
# A signal-to-noise of 3.
MAX_TELLING_W3_ERROR = 0.362
# Roughly the main sequence. A galaxy's mix of stars is redder in r-W1 at the same g-r.
STELLAR_G_R = (-0.3, 0.0, 0.3, 0.45, 0.6, 0.8, 1.0, 1.2, 1.35)
STELLAR_R_W1 = (-0.8, 0.2, 1.1, 1.45, 1.7, 2.05, 2.4, 2.8, 3.2)
STELLAR_R_W1_MARGIN = 0.25

# A bare accretion disc: hot dust, and bluer than a galaxy that is as bright in the infrared.
QUASAR_MIN_W1_W2 = 0.6
QUASAR_MAX_G_R = 0.5
QUASAR_MIN_R_W1 = 3.3


def is_cool_or_dusty_star(wise: Sequence[Magnitudes]) -> np.ndarray:
    """Say which sources are red in W1-W2 in the way of brown dwarfs and AGB stars."""
    w1, w2, w3 = wise
    w1_w2, w2_w3 = w1.value - w2.measured, w2.value - w3.value
    may_be_cold = w3.is_limit | ~(w1_w2 < BROWN_DWARF_SLOPE * w2_w3 + BROWN_DWARF_INTERCEPT)
    return ((w1_w2 > RED_W1_W2) & (w2_w3 < MIN_AGN_W2_W3)) | (
        (w1_w2 > JARRETT_MAX_COLOUR) & may_be_cold
    )


def is_bare_photosphere(
    wise: Sequence[Magnitudes], g: np.ndarray, r: np.ndarray, in_doubt: np.ndarray | bool = False
) -> np.ndarray:
    """Say which sources have no dust in W3, and optical colours (if any) of a single star.

    Most stars are too faint for W3 to tell. Where `in_doubt`, the other colours then decide.
    """
    w1, w2, w3 = wise
    is_unseen = in_doubt & (w3.is_limit | (w3.error > MAX_TELLING_W3_ERROR)) & ~np.isnan(g - r)
    has_no_dust = is_unseen | (w2.measured - w3.value < MAX_STELLAR_W2_W3)
    found = (w1.value - w2.value < MAX_STELLAR_W1_W2) & has_no_dust
    rows = np.flatnonzero(found)
    reddest = np.interp(g[rows] - r[rows], STELLAR_G_R, STELLAR_R_W1, right=np.inf)
    found[rows] = ~(r[rows] - w1.value[rows] > reddest + STELLAR_R_W1_MARGIN)
    return found


def is_quasar_like(wise: Sequence[Magnitudes], g: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Say which sources have the colours of an unobscured quasar, at whatever distance."""
    w1, w2 = wise[0].measured, wise[1].measured
    return (w1 - w2 > QUASAR_MIN_W1_W2) & (g - r < QUASAR_MAX_G_R) & (r - w1 > QUASAR_MIN_R_W1)
