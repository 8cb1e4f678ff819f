"""Picks out the rows of small cones, so that DuckDB need not scan a whole table for them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from vo_agn.sky.cone import Cone

# Past this share of a table, copying the rows out costs more than DuckDB's own scan.
_LARGEST_SHARE = 0.1
# Many cones may look at the same rows. This bounds the work, which cannot be interrupted.
_MOST_PASSES = 5
# Covers the rounding of chords, which is worst at 180 degrees.
_MARGIN_ARCSEC = 0.1


class SkyIndex:
    """A table's positions, in order of declination."""

    def __init__(self, ra_deg: pa.ChunkedArray, dec_deg: pa.ChunkedArray) -> None:
        ra, dec = np.asarray(ra_deg, dtype=float), np.asarray(dec_deg, dtype=float)
        rows = np.flatnonzero(np.isfinite(ra) & np.isfinite(dec))
        self._rows = rows[np.argsort(dec[rows])]
        self._ra, self._dec = ra[self._rows], dec[self._rows]

    def rows_in(self, cones: Iterable[Cone]) -> np.ndarray | None:
        """Return the rows in or just outside any cone, in order; None if they are many."""
        found = []
        room, effort = _LARGEST_SHARE * len(self._rows), _MOST_PASSES * len(self._rows)
        for cone in (cone.padded(_MARGIN_ARCSEC) for cone in cones):
            limits = [cone.dec_deg - cone.radius_deg, cone.dec_deg + cone.radius_deg]
            band = slice(*np.searchsorted(self._dec, limits))
            found.append(self._rows[band][cone.contains(self._ra[band], self._dec[band])])
            room -= len(found[-1])
            effort -= band.stop - band.start
            if room < 0 or effort < 0:
                return None
        return np.unique(np.concatenate(found))
