"""From sources to the SED columns."""

import numpy as np

from vo_agn import progress
from vo_agn.columns.context import SpectralClass
from vo_agn.columns.sed import SED_COLUMNS, SedStatus
from vo_agn.sed.fluxes import WAVELENGTHS_UM, Fluxes, total_fluxes
from vo_agn.sed.grid import bundled_grid, node_of
from vo_agn.sed.likelihood import SHARE_WIDTHS, SHARES, posterior
from vo_agn.sed.redshifts import catalogued_redshifts
from vo_agn.sources import Sources

# Poliszczuk et al. 2021.
SED_AGN_SHARE = 0.2
TYPE1_ANGLE_DEG, TYPE2_ANGLE_DEG = 30.0, 70.0
MAX_REDUCED_CHI2 = 5.0
CHUNK_ROWS = 20_000


def _weigh(fluxes: Fluxes, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each source's posterior by type and share, and its least chi-square."""
    nodes = node_of(trials)
    weights, least = np.zeros((len(nodes), 2, len(SHARES))), np.full(len(nodes), np.inf)
    for node in np.unique(nodes):
        models = bundled_grid().models(node)
        repeats = (nodes == node).sum(axis=1)
        for row in np.flatnonzero(repeats):
            here, best = posterior(fluxes.select(row), models)
            lower = min(least[row], best.chi2)
            weights[row] *= np.exp((lower - least[row]) / 2)
            weights[row] += here * repeats[row] * np.exp((lower - best.chi2) / 2)
            least[row] = lower
    return weights / weights.sum(axis=(1, 2), keepdims=True), least


def _fit_chunk(sources: Sources) -> dict[str, np.ndarray]:
    fluxes, redshifts = total_fluxes(sources), catalogued_redshifts(sources)
    n_bands = fluxes.is_detected.sum(axis=1)
    status = np.select(
        [
            sources["spec_class"] == SpectralClass.STAR,
            ~fluxes.is_detected[:, WAVELENGTHS_UM >= 7].any(axis=1),
            n_bands < 5,
        ],
        [SedStatus.STAR, SedStatus.NO_MID_INFRARED, SedStatus.TOO_FEW_BANDS],
        redshifts.status,
    )
    rows = np.flatnonzero(status == SedStatus.OK)
    weights, chi2 = _weigh(fluxes.select(rows), redshifts.trials[rows])
    columns = {spec.name: spec.kind.nulls(len(sources)) for spec in SED_COLUMNS}
    columns["sed_reduced_chi2"][rows] = chi2 / (n_bands[rows] - 1)
    status[columns["sed_reduced_chi2"] > MAX_REDUCED_CHI2] = SedStatus.BAD_FIT
    weights, rows = weights[status[rows] == SedStatus.OK], rows[status[rows] == SedStatus.OK]
    share = (weights * SHARES).sum(axis=(1, 2))
    square = (weights * (SHARES**2 + SHARE_WIDTHS**2 / 12)).sum(axis=(1, 2))
    columns["frac_agn"][rows], columns["sed_agn"][rows] = share, share > SED_AGN_SHARE
    columns["frac_agn_err"][rows] = np.sqrt((square - share**2).clip(0))
    columns["p_type1"][rows] = weights[:, 0].sum(axis=1)
    columns["sed_status"][:], columns["sed_n_bands"][:] = status, n_bands
    columns["sed_redshift"][:], columns["sed_redshift_kind"][:] = redshifts.value, redshifts.kind
    return columns


def fit_sources(sources: Sources) -> dict[str, np.ndarray]:
    """Return the SED columns of `sources`. No row's answer depends on another row."""
    columns = {spec.name: spec.kind.nulls(len(sources)) for spec in SED_COLUMNS}
    with progress.task("Fitting SEDs", len(sources)) as advance:
        for start in range(0, len(sources), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            chunk = sources.select(rows)
            for name, values in _fit_chunk(chunk).items():
                columns[name][rows] = values
            advance(len(chunk))
    return columns
