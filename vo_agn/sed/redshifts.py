"""The redshift that each source is fitted at, with its uncertainty."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from vo_agn.classifiers.gates import MIN_REDSHIFT, first_reason
from vo_agn.columns import NULL_CODE
from vo_agn.columns.sed import SedRedshiftKind, SedStatus
from vo_agn.sed.fluxes import Fluxes
from vo_agn.sed.grid import MAX_REDSHIFT
from vo_agn.sed.photoz import MAX_HALF_WIDTH, PhotoZ
from vo_agn.sources import Sources

# An uncertain redshift is tried at these evenly spaced quantiles.
QUANTILES = (np.arange(9) + 0.5) / 9
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(quantile) for quantile in QUANTILES])
# For a catalogue's photometric redshift without an error, per 1 + z: the scatter of Ho et al. 2021.
DEFAULT_PHOTOMETRIC_ERROR = 0.053


class Redshifts(NamedTuple):
    """Arrays by source. `trials` holds equally probable redshifts, one for each of `QUANTILES`."""

    value: np.ndarray
    error: np.ndarray
    kind: np.ndarray
    trials: np.ndarray
    status: np.ndarray


def _catalogued(sources: Sources) -> Redshifts:
    spec, hecate, phot = (sources[f"redshift_{kind}"] for kind in ("spec", "hecate", "phot"))
    stated = sources["redshift_phot_err"]
    phot_error = np.where(np.isnan(stated), DEFAULT_PHOTOMETRIC_ERROR * (1 + phot), stated)
    # SDSS marks a failed estimate by a negative error.
    has_phot = (phot > 0) & (phot_error >= 0) & (phot_error < MAX_HALF_WIDTH * (1 + phot))
    is_known = [spec >= MIN_REDSHIFT, ~np.isnan(hecate), has_phot]
    value = np.select(is_known, [spec, hecate, phot], np.nan).astype(float)
    kind = np.select(is_known, list(SedRedshiftKind)[: len(is_known)], NULL_CODE)
    error = np.where(kind == SedRedshiftKind.PHOTOMETRIC, phot_error, np.nan)
    trials = value[:, None] + np.nan_to_num(error)[:, None] * _NORMAL_QUANTILES
    status = first_reason((value > MAX_REDSHIFT, SedStatus.REDSHIFT_OUT_OF_RANGE))
    return Redshifts(value, error, kind, trials, status)


def choose_redshifts(
    sources: Sources, fluxes: Fluxes, photoz: PhotoZ, may_estimate: np.ndarray
) -> Redshifts:
    """Take the spectroscopic redshift, else HECATE's, else the catalogue's, else estimate one."""
    chosen = _catalogued(sources)
    chosen.status[chosen.kind == NULL_CODE] = SedStatus.REDSHIFT_UNKNOWN
    rows = np.flatnonzero((chosen.kind == NULL_CODE) & may_estimate)
    estimate = photoz.estimate(fluxes.select(rows), QUANTILES)
    chosen.value[rows], chosen.error[rows] = estimate.value, estimate.error
    chosen.trials[rows], chosen.status[rows] = estimate.quantiles, estimate.status
    chosen.kind[rows[estimate.status == SedStatus.OK]] = SedRedshiftKind.ESTIMATED
    return chosen
