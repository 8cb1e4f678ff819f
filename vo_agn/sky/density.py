"""How crowded the sky is around each source, from counts in cells that are fixed on the sky."""

import numpy as np

from vo_agn.sky.angles import ARCSEC_PER_DEG

_ARCSEC_PER_RADIAN = np.degrees(ARCSEC_PER_DEG)
_CELL_SIZES_ARCSEC = (7.5, 30.0, 120.0, 480.0, 1920.0, 7680.0, 30720.0)
_ENOUGH_NEIGHBOURS = 8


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
    """Return sources per square arcsecond around each, from the smallest cell that holds enough."""
    density = np.full(len(ra_deg), np.nan, np.float32)
    for size in _sizes_worth_trying(ra_deg, dec_deg):
        count, area = count_neighbours(ra_deg, dec_deg, size)
        is_last = size == _CELL_SIZES_ARCSEC[-1]
        settled = np.isnan(density) & ((count >= _ENOUGH_NEIGHBOURS) | is_last)
        np.copyto(density, np.maximum(count, 1) / area, where=settled)
        if not np.isnan(density).any():
            break
    return density


def _sizes_worth_trying(ra_deg: np.ndarray, dec_deg: np.ndarray) -> tuple[float, ...]:
    return _CELL_SIZES_ARCSEC[2:]
