"""One source's best model, taken apart for a plot."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vo_agn.columns.sed import SED_STATUS_MEANINGS, SedStatus
from vo_agn.exceptions import InputError
from vo_agn.sed.fit import fit_sources, trial_fits
from vo_agn.sed.fluxes import Fluxes
from vo_agn.sed.grid import bundled_grid, redshift_of
from vo_agn.sed.screening import screen
from vo_agn.sed.tables import read_sources


class Components(NamedTuple):
    """Fluxes in mJy, and observed wavelengths.

    Attributes
    ----------
    observed, model_mjy
        The photometry and the best model, by band of `FIT_BANDS`.
    spectra
        The best model's ``stars``, ``dust`` and ``agn`` along `wavelength_um`, at low resolution.
    columns
        The source's SED columns, as working values.
    """

    observed: Fluxes
    model_mjy: np.ndarray
    wavelength_um: np.ndarray
    spectra: dict[str, np.ndarray]
    columns: dict[str, Any]


def best_components(
    table_or_path: Any, row: int = 0, *, columns: Mapping[str, str] | None = None
) -> Components:
    """Fit the source in row number `row`, and return its model of least chi-square."""
    table, sources = read_sources(table_or_path, columns)
    if not isinstance(row, int | np.integer) or not -len(table) <= row < len(table):
        raise InputError(f"There is no row number {row!r} in a table of {len(table)} rows.")
    source = sources.select(np.array([row]))
    fluxes, redshifts, status = screen(source)
    if status[0] != SedStatus.OK:
        raise InputError(f"Row {row} has no SED fit: {SED_STATUS_MEANINGS[status[0]]}.")
    fits = {node: fit.best for _, node, _, fit in trial_fits(fluxes, redshifts.trials)}
    node, best = min(fits.items(), key=lambda item: item[1].chi2)
    models = bundled_grid().models(node)
    rest_um, outlines = bundled_grid().outlines(best.host, best.agn)
    host_scale, agn_scale = best.scale * (1 - best.share), best.scale * best.share
    return Components(
        fluxes.select(0),
        host_scale * models.hosts[:, best.host] + agn_scale * models.agn[:, best.agn],
        rest_um * (1 + redshift_of(node)),
        {
            name: f_nu * (agn_scale if name == "agn" else host_scale)
            for name, f_nu in outlines.items()
        },
        {name: values[0] for name, values in fit_sources(source).items()},
    )
