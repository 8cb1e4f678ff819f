"""How crowded the sky is around each source, from counts in cells that are fixed on the sky."""

import numpy as np

from vo_agn.sky.angles import ARCSEC_PER_DEG

_ARCSEC_PER_RADIAN = np.degrees(ARCSEC_PER_DEG)
_SMALLEST_CELL_ARCSEC, _USUAL_CELL_ARCSEC, _LARGEST_CELL_ARCSEC, _CELL_STEP = 5, 150, 30_000, 4
_ENOUGH, _PLENTY = 8, 400  # neighbours in a cell
_ROUGH_SHARE = 0.05  # of sources, that may be left with too few


def count_neighbours(
    ra_deg: np.ndarray, dec_deg: np.ndarray, cell_arcsec: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return how many other sources share each one's cell, and its area in square arcseconds.

    No cell is wider or higher than `cell_arcsec`, also at the poles.
    """
    if len(ra_deg) == 0:
        return np.empty(0, np.float32), np.empty(0, np.float32)
    height_deg = cell_arcsec / ARCSEC_PER_DEG
    band = ((np.minimum(dec_deg, 90 - 1e-9) + 90) / height_deg).astype(np.intp)
    lowest = band.min()
    band -= lowest
    edges = np.radians(np.minimum((lowest + np.arange(band.max() + 2)) * height_deg - 90, 90))
    widest = np.cos(np.clip(0, edges[:-1], edges[1:]))
    cells_in_band = np.ceil(360 * widest / height_deg)
    area = 2 * np.pi * np.diff(np.sin(edges)) / cells_in_band * _ARCSEC_PER_RADIAN**2

    turns = ra_deg / 360
    turns -= np.floor(turns)
    turns *= cells_in_band[band]
    cell = turns.astype(np.int64)
    del turns
    cell += band * (int(cells_in_band.max()) + 1)
    return _repeats(cell) - 1, area.astype(np.float32)[band]


def _repeats(values: np.ndarray) -> np.ndarray:
    """Return how often each value occurs."""
    order = np.argsort(values, kind="stable")  # quick on runs, which rows in sky order give
    values = values[order]
    lengths = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    repeats = np.empty(len(values), np.float32)
    repeats[order] = np.repeat(lengths.astype(np.float32), lengths)
    return repeats


def adaptive_density(ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
    """Return sources per square arcsecond around each, from a cell that holds enough to count."""
    size = float(_USUAL_CELL_ARCSEC)
    count, area = count_neighbours(ra_deg, dec_deg, size)
    while len(count) and count.mean() > _PLENTY and size > _SMALLEST_CELL_ARCSEC:
        size /= _CELL_STEP
        count, area = count_neighbours(ra_deg, dec_deg, size)
    density, is_rough = np.maximum(count, 1) / area, count < _ENOUGH
    while is_rough.sum() > _ROUGH_SHARE * len(density) and size < _LARGEST_CELL_ARCSEC:
        size *= _CELL_STEP
        count, area = count_neighbours(ra_deg, dec_deg, size)
        np.copyto(density, np.maximum(count, 1) / area, where=is_rough)
        is_rough &= count < _ENOUGH
    return density
