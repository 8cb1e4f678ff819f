"""Which sources a model may speak for."""

from collections.abc import Sequence

import numpy as np

from vo_agn.classifiers.gates import first_reason
from vo_agn.classifiers.nep.photometry import Photometry
from vo_agn.columns import Status

# On the Rayleigh-Jeans tail N2-N4 is -1.16, but nearby ellipticals come close to that. So a star
# must also be bluer, in one of the other colours, than about 99 in 100 labelled galaxies.
STAR_N2_N4 = -0.7
STAR_COLOURS = {
    ("hsc_z", "n2"): -0.35,
    ("hsc_y", "n2"): -0.5,
    ("n4", "s7"): -1.05,
    ("n4", "s9w"): -0.8,
    ("n4", "s11"): -1.3,
}


def looks_like_star(magnitudes: np.ndarray, bands: Sequence[str]) -> np.ndarray:
    """Say which sources have the colours of a stellar photosphere."""
    band = dict(zip(bands, magnitudes.T, strict=True))

    def is_bluer(first: str, second: str, limit: float) -> np.ndarray:
        if first in band and second in band:
            return band[first] - band[second] < limit
        return np.zeros(len(magnitudes), bool)

    confirmed = np.any([is_bluer(*pair, limit) for pair, limit in STAR_COLOURS.items()], axis=0)
    return confirmed & is_bluer("n2", "n4", STAR_N2_N4)


def band_status(
    photometry: Photometry, is_noisy: np.ndarray, core: np.ndarray, least: int
) -> np.ndarray:
    """Give the reason why a source lacks `least` good measurements among the `core` bands."""
    measured = ~np.isnan(photometry.magnitudes[:, core])
    n_measured = measured.sum(axis=1)
    n_limits = (~np.isnan(photometry.limits[:, core])).sum(axis=1)
    return first_reason(
        (n_measured + n_limits < least, Status.MISSING_BAND),
        (n_measured < least, Status.UPPER_LIMIT),
        ((measured & ~is_noisy[:, core]).sum(axis=1) < least, Status.LOW_SNR),
    )
