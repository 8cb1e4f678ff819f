"""Simulated sources with a known AGN share, computed from the templates and not from the grid."""

from collections.abc import Sequence

import numpy as np
from astropy.cosmology import Planck18
from astropy.table import Table

from vo_agn.columns.bands import BANDS
from vo_agn.sed.fluxes import AB_OF_ONE_MJY, FLUX_PER_MAG
from vo_agn.sed.grid import FIT_BANDS
from vo_agn.training.sed.grid_builder import population_at
from vo_agn.training.sed.spectra import (
    Nucleus,
    Population,
    agn_emission,
    band_weights,
    dust_emission,
    starlight,
)
from vo_agn.training.sed.templates import INFRARED, Templates, luminosity

REDSHIFT_RANGE = (0.05, 2.0)
MAX_SHARE = 0.9


def _host(templates: Templates, max_age_gyr: float, rng: np.random.Generator) -> np.ndarray:
    while (stars := population_at(rng.random(len(Population._fields)))).age_gyr > max_age_gyr:
        pass
    dust = dust_emission(templates, int(rng.integers(2)), rng.random())
    spectrum = starlight(templates, stars) + dust
    return spectrum / luminosity(spectrum, INFRARED)


def _nucleus(rng: np.random.Generator) -> Nucleus:
    depth = int(rng.choice([3, 5, 7, 9, 11]))
    polar_ebv = rng.choice([0, 0.4 * rng.random() ** 2])
    return Nucleus(int(rng.choice([30, 70])), depth, polar_ebv, 2 ** rng.uniform(-0.5, 1))


def simulate_sources(
    templates: Templates, n: int, bands: Sequence[str], *, noise: float = 0.1, seed: int = 0
) -> Table:
    """Draw sources with every parameter off the grid's points, and add relative `noise`.

    The table holds magnitudes that `fit_sed` recognises, ``true_frac_agn`` and ``true_angle``.
    """
    rng = np.random.default_rng(seed)
    redshifts, shares = rng.uniform(*REDSHIFT_RANGE, n), rng.uniform(0, MAX_SHARE, n)
    nuclei = [_nucleus(rng) for _ in range(n)]
    fluxes = np.empty((n, len(FIT_BANDS)))
    for row, age_gyr in enumerate(Planck18.age(redshifts).value):
        host, agn = _host(templates, age_gyr, rng), agn_emission(templates, nuclei[row])
        spectrum = (1 - shares[row]) * host + shares[row] * agn
        fluxes[row] = spectrum @ band_weights(templates, redshifts[row])
    fluxes *= (1 + noise * rng.standard_normal(fluxes.shape)) / fluxes.max(axis=1, keepdims=True)
    table = Table(
        {
            "true_frac_agn": shares,
            "true_angle": [nucleus.angle_deg for nucleus in nuclei],
            "redshift_spec": redshifts,
        },
        meta={"simulated": True},
    )
    for key in bands:
        magnitude, error, _ = BANDS[key].column_names
        ab = AB_OF_ONE_MJY - 2.5 * np.log10(fluxes[:, FIT_BANDS.index(key)])
        table[magnitude], table[error] = ab - BANDS[key].ab_minus_native, noise / FLUX_PER_MAG
    return table
