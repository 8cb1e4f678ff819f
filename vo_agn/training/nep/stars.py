"""Simulated stars. The labelled sample has none, but the field does."""

from collections.abc import Sequence

import numpy as np

from vo_agn.classifiers.nep.photometry import Photometry
from vo_agn.columns.bands import BANDS

SECOND_RADIATION_CONSTANT_UM_K = 14388.0
TEMPERATURE_RANGE_K = (3000.0, 30000.0)
# Stands for absorption bands, and for photometry that is worse than its errors say.
SCATTER_MAG = 0.08


def simulate_stars(
    count: int, bands: Sequence[str], like: Photometry, rng: np.random.Generator
) -> Photometry:
    """Simulate black bodies with the brightness, errors and depth of the sources in `like`."""
    wavelengths = np.array([BANDS[band].wavelength_um for band in bands])
    coolest, hottest = TEMPERATURE_RANGE_K
    temperatures = coolest * (hottest / coolest) ** rng.random((count, 1))
    flux = wavelengths**-3 / np.expm1(SECOND_RADIATION_CONSTANT_UM_K / wavelengths / temperatures)
    magnitudes = -2.5 * np.log10(flux) - [BANDS[band].ab_minus_native for band in bands]
    # The reddest of the bands that are most often measured sets the brightness.
    n_measured = (~np.isnan(like.magnitudes)).sum(axis=0)
    anchor = np.flatnonzero(n_measured == n_measured.max())[-1]
    brightness = rng.choice(np.ma.masked_invalid(like.magnitudes[:, anchor]).compressed(), count)
    magnitudes += (brightness - magnitudes[:, anchor])[:, None]
    per_band = zip(magnitudes.T, like.magnitudes.T, like.errors.T, strict=True)
    errors = np.column_stack([_typical_errors(*band) for band in per_band])
    magnitudes += rng.normal(size=magnitudes.shape) * np.hypot(errors, SCATTER_MAG)
    magnitudes[~(magnitudes <= np.fmax.reduce(like.magnitudes))] = np.nan
    return Photometry(magnitudes, errors, np.full(magnitudes.shape, np.nan))


def _typical_errors(wanted: np.ndarray, magnitudes: np.ndarray, errors: np.ndarray) -> np.ndarray:
    known = ~np.isnan(magnitudes + errors)
    if not known.any():
        return np.zeros(len(wanted))
    return np.interp(wanted, np.sort(magnitudes[known]), np.sort(errors[known]))
