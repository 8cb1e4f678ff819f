"""From a fit's numbers, ours or CIGALE's, to the SED columns."""

from typing import NamedTuple

import numpy as np

from vo_agn.classifiers.gates import first_reason
from vo_agn.columns.sed import SED_COLUMNS, SedStatus
from vo_agn.sed.screening import Screened

# Poliszczuk et al. 2021.
SED_AGN_SHARE = 0.2
TYPE1_ANGLE_DEG, TYPE2_ANGLE_DEG = 30.0, 70.0

MAX_REDUCED_CHI2 = 5.0
# A share that could equally be anything from 0 to 1 has a standard deviation of 0.29.
MAX_SHARE_ERROR = 0.28


class Fits(NamedTuple):
    """Arrays by fitted source, named as the columns are."""

    frac_agn: np.ndarray
    frac_agn_err: np.ndarray
    p_type1: np.ndarray
    sed_angle: np.ndarray
    sed_angle_err: np.ndarray
    sed_reduced_chi2: np.ndarray


def sed_columns(screened: Screened, rows: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
    """Return the columns of all screened sources, of which `rows` were fitted."""
    columns = {spec.name: spec.kind.nulls(len(screened.status)) for spec in SED_COLUMNS}
    status = columns["sed_status"]
    status[:] = screened.status
    status[rows] = first_reason(
        (~(fits.sed_reduced_chi2 <= MAX_REDUCED_CHI2) | np.isnan(fits.frac_agn), SedStatus.BAD_FIT),
        (fits.frac_agn_err > MAX_SHARE_ERROR, SedStatus.UNCONSTRAINED),
    )
    is_ok = status[rows] == SedStatus.OK
    for name, values in fits._asdict().items():
        columns[name][rows[is_ok]] = values[is_ok]
    columns["sed_reduced_chi2"][rows] = fits.sed_reduced_chi2
    columns["sed_agn"][rows[is_ok]] = columns["frac_agn"][rows[is_ok]] > SED_AGN_SHARE
    columns["sed_n_bands"][:] = screened.fluxes.is_detected.sum(axis=1)
    columns["sed_redshift"][:] = screened.redshifts.value
    columns["sed_redshift_err"][:] = screened.redshifts.error
    columns["sed_redshift_kind"][:] = screened.redshifts.kind
    return columns
