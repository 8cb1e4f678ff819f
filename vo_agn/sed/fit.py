"""Fit many sources, each over its range of redshift."""

from collections.abc import Iterator

import numpy as np

from vo_agn import progress
from vo_agn.columns.sed import SED_COLUMNS, SedStatus
from vo_agn.sed.fluxes import Fluxes
from vo_agn.sed.grid import bundled_grid, node_of
from vo_agn.sed.likelihood import SHARE_WIDTHS, SHARES, Posterior, posterior
from vo_agn.sed.photoz import PhotoZ
from vo_agn.sed.screening import screen
from vo_agn.sed.verdict import TYPE1_ANGLE_DEG, TYPE2_ANGLE_DEG, Fits, sed_columns
from vo_agn.sources import Sources

CHUNK_ROWS = 2_000


def trial_fits(fluxes: Fluxes, trials: np.ndarray) -> Iterator[tuple[int, int, int, Posterior]]:
    """Give each source's row, redshift node, number of trials at that node, and posterior."""
    nodes = node_of(trials)
    for node in np.unique(nodes):
        models = bundled_grid().models(node)
        repeats = (nodes == node).sum(axis=1)
        for row in np.flatnonzero(repeats).tolist():
            yield row, node, repeats[row], posterior(fluxes.select(row), models)


def _fit(fluxes: Fluxes, trials: np.ndarray) -> Fits:
    weights, least = np.zeros((len(trials), 2, len(SHARES))), np.full(len(trials), np.inf)
    for row, _, repeats, (here, best) in trial_fits(fluxes, trials):
        lower = min(least[row], best.chi2)
        weights[row] *= np.exp((lower - least[row]) / 2)
        weights[row] += here * repeats * np.exp((lower - best.chi2) / 2)
        least[row] = lower
    by_share = weights.sum(axis=1)
    by_share /= by_share.sum(axis=1, keepdims=True)
    share = (by_share * SHARES).sum(axis=1)
    variance = (by_share * ((SHARES - share[:, None]) ** 2 + SHARE_WIDTHS**2 / 12)).sum(axis=1)
    by_type = (weights * (SHARES > 0)).sum(axis=2)
    p_type1 = by_type[:, 0] / by_type.sum(axis=1)
    between = TYPE2_ANGLE_DEG - TYPE1_ANGLE_DEG
    return Fits(
        share,
        np.sqrt(variance),
        p_type1,
        TYPE2_ANGLE_DEG - between * p_type1,
        between * np.sqrt(p_type1 * (1 - p_type1)),
        least.clip(0) / (fluxes.is_detected.sum(axis=1) - 1),
    )


def fit_sources(sources: Sources, *, photoz: PhotoZ | None = None) -> dict[str, np.ndarray]:
    """Return the SED columns of `sources`. No row's answer depends on another row.

    `photoz` stands in for the bundled model of photometric redshifts.
    """
    columns = {spec.name: spec.kind.nulls(len(sources)) for spec in SED_COLUMNS}
    with progress.task("Fitting SEDs", len(sources)) as advance:
        for start in range(0, len(sources), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            screened = screen(sources.select(chunk), photoz)
            rows = np.flatnonzero(screened.status == SedStatus.OK)
            fits = _fit(screened.fluxes.select(rows), screened.redshifts.trials[rows])
            for name, values in sed_columns(screened, rows, fits).items():
                columns[name][chunk] = values
            advance(len(screened.status))
    return columns
