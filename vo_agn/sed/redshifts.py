"""The redshift that each source is fitted at, with its uncertainty."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from vo_agn.columns import NULL_CODE
from vo_agn.columns.sed import SedRedshiftKind, SedStatus
from vo_agn.sed.grid import MAX_REDSHIFT
from vo_agn.sources import Sources

# An uncertain redshift is tried at these evenly spaced quantiles.
QUANTILES = (np.arange(9) + 0.5) / 9
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(quantile) for quantile in QUANTILES])
# For a catalogue's photometric redshift without an error, per 1 + z: the scatter of Ho et al. 2021.
DEFAULT_PHOTOMETRIC_ERROR = 0.053
# 300 km/s. Slower sources may be stars, unless HECATE lists them as galaxies.
MIN_REDSHIFT = 0.001


class Redshifts(NamedTuple):
    """Arrays by source. `trials` holds equally probable redshifts, one for each of `QUANTILES`."""

    value: np.ndarray
    error: np.ndarray
    kind: np.ndarray
    trials: np.ndarray
    status: np.ndarray


def catalogued_redshifts(sources: Sources) -> Redshifts:
    """Take the spectroscopic redshift, else HECATE's, else the catalogue's photometric one."""
    spec, hecate, phot = (sources[f"redshift_{kind}"] for kind in ("spec", "hecate", "phot"))
    is_known = [spec > MIN_REDSHIFT, np.isfinite(hecate), phot > 0]
    value = np.select(is_known, [spec, hecate, phot], np.nan)
    kind = np.select(is_known, list(SedRedshiftKind)[:3], NULL_CODE)
    stated = sources["redshift_phot_err"]
    error = np.where(stated > 0, stated, DEFAULT_PHOTOMETRIC_ERROR * (1 + value))
    error = np.where(kind == SedRedshiftKind.PHOTOMETRIC, error, np.nan)
    status = np.select(
        [np.isnan(value), value > MAX_REDSHIFT],
        [SedStatus.REDSHIFT_UNKNOWN, SedStatus.REDSHIFT_OUT_OF_RANGE],
        SedStatus.OK,
    )
    trials = value[:, None] + np.nan_to_num(error)[:, None] * _NORMAL_QUANTILES
    return Redshifts(value, error, kind, trials, status)
