"""Find every pair of positions within a radius, by the zones method (Gray et al. 2007).

Positions are sorted into strips of declination and along each strip, so that a source's neighbours
are a few runs of rows. This is several times faster than building a k-d tree, and the size of the
answer is known before any memory is spent on it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vo_agn.exceptions import InputError
from vo_agn.sky.angles import ARCSEC_PER_DEG, separation_deg

MAX_CANDIDATES = 30_000_000
MAX_CANDIDATES_PER_ROW = 20

_STEPS_PER_TURN = 2**32
_BLOCK = (
    2**15
)  # rows or candidates handled at once, so that the work stays in the processor's cache
_ROUNDING_DEG = 1e-9


class SortedSky(NamedTuple):
    """Positions in the order that `sky_order` gives for zones `zone_deg` high."""

    ra_deg: np.ndarray
    dec_deg: np.ndarray
    zone_deg: float


class Pairs(NamedTuple):
    """Row numbers on two sides, and how far apart each pair lies."""

    left: np.ndarray
    right: np.ndarray
    arcsec: np.ndarray

    def select(self, which: np.ndarray) -> "Pairs":
        """Return the pairs picked by a mask or by number."""
        return Pairs(self.left[which], self.right[which], self.arcsec[which])


def has_position(ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
    """Say which rows are somewhere on the sky."""
    return np.isfinite(ra_deg) & (np.abs(dec_deg) <= 90)


def _zones(dec_deg: np.ndarray, zone_deg: float) -> np.ndarray:
    return ((dec_deg + 90) / zone_deg).astype(np.int64)


def _ra_steps(ra_deg: np.ndarray) -> np.ndarray:
    return np.floor(ra_deg * (_STEPS_PER_TURN / 360)).astype(np.int64) & (_STEPS_PER_TURN - 1)


def _keys(ra_deg: np.ndarray, dec_deg: np.ndarray, zone_deg: float) -> np.ndarray:
    keys = np.empty(len(ra_deg), np.int64)
    for start in range(0, len(keys), _BLOCK):
        rows = slice(start, start + _BLOCK)
        keys[rows] = _zones(dec_deg[rows], zone_deg) * _STEPS_PER_TURN + _ra_steps(ra_deg[rows])
    return keys


def sky_order(
    ra_deg: np.ndarray, dec_deg: np.ndarray, zone_deg: float, ties: Iterable[np.ndarray] = ()
) -> np.ndarray:
    """Return the numbers of the rows that have a position, by zone and then right ascension.

    Rows at one position are ordered by the columns in `ties`, so that the order in which rows
    were given leaves no trace.
    """
    placed = has_position(ra_deg, dec_deg)
    if not placed.all():
        rows = np.flatnonzero(placed)
        return rows[sky_order(ra_deg[rows], dec_deg[rows], zone_deg, (t[rows] for t in ties))]
    keys = _keys(ra_deg, dec_deg, zone_deg)
    order = np.argsort(keys)
    keys.sort()
    repeated = np.flatnonzero(keys[1:] == keys[:-1])
    if len(repeated):
        tied = np.union1d(repeated, repeated + 1)
        rows = order[tied]
        columns = [keys[tied], *(column[rows] for column in (ra_deg, dec_deg, *ties))]
        order[tied] = rows[np.lexsort(columns[::-1])]
    return order


def count_up(counts: np.ndarray) -> np.ndarray:
    """Return 0 to n - 1 for each count n, end to end."""
    ends = np.cumsum(counts)
    return np.arange(ends[-1] if len(ends) else 0) - np.repeat(ends - counts, counts)


def _windows(sky: SortedSky, rows: slice, radius_deg: float) -> tuple[np.ndarray, ...]:
    """Return the ranges of keys (row, first, last) in which these rows' neighbours lie."""
    ra, dec = sky.ra_deg[rows], sky.dec_deg[rows]
    row = np.arange(rows.start, rows.start + len(ra))
    # A circle that holds a pole spans every right ascension.
    cos_dec = np.cos(np.radians(np.minimum(np.abs(dec) + radius_deg, 90)))
    half_width = np.minimum(radius_deg / cos_dec, 180) * (_STEPS_PER_TURN / 360) + 2
    width = np.minimum(2 * half_width.astype(np.int64), _STEPS_PER_TURN - 1)
    first = (_ra_steps(ra) - width // 2) & (_STEPS_PER_TURN - 1)
    last = first + width

    wraps = np.flatnonzero(last >= _STEPS_PER_TURN)
    if len(wraps):
        row, dec = np.append(row, row[wraps]), np.append(dec, dec[wraps])
        first = np.append(first, np.zeros_like(wraps))
        last = np.append(np.minimum(last, _STEPS_PER_TURN - 1), last[wraps] - _STEPS_PER_TURN)

    lowest, highest = (_zones(dec + step, sky.zone_deg) for step in (-radius_deg, radius_deg))
    parts = [(row, lowest * _STEPS_PER_TURN + first, lowest * _STEPS_PER_TURN + last)]
    for step in range(1, int((highest - lowest).max()) + 1):
        more = np.flatnonzero(lowest + step <= highest)
        base = (lowest[more] + step) * _STEPS_PER_TURN
        parts.append((row[more], base + first[more], base + last[more]))
    return tuple(np.concatenate(part) for part in zip(*parts, strict=True))


def _runs(seekers: SortedSky, sky: SortedSky, radius_deg: float) -> list[np.ndarray]:
    """Return blocks of (seeker, first row of `sky`, number of rows) that hold every neighbour."""
    keys = _keys(*sky)
    limit = max(MAX_CANDIDATES, MAX_CANDIDATES_PER_ROW * (len(keys) + len(seekers.ra_deg)))
    blocks, total = [], 0
    for start in range(0, len(seekers.ra_deg), _BLOCK):
        row, first, last = _windows(seekers, slice(start, start + _BLOCK), radius_deg)
        low, high = np.searchsorted(keys, [first.min(), last.max() + 1])
        begin = np.searchsorted(keys[low:high], first)
        count = np.searchsorted(keys[low:high], last, side="right") - begin
        found = np.flatnonzero(count)
        total += int(count.sum())
        if total > limit:
            raise InputError(
                f"A radius of {radius_deg * ARCSEC_PER_DEG:g} arcsec gives more than {limit:,} "
                "candidate pairs. Use a smaller one. A bare number is degrees: write, say, "
                "'2 arcsec'."
            )
        runs = np.array([row[found], begin[found] + low, count[found]], dtype=np.int32)
        cuts = np.flatnonzero(np.diff(np.cumsum(count[found]) // (2 * _BLOCK))) + 1
        blocks += np.split(runs, cuts, axis=1)
    return blocks


def find_pairs(left: SortedSky, right: SortedSky, radius_arcsec: float) -> Pairs:
    """Return every pair that lies within the radius. Both sides must have the same zones."""
    if len(left.ra_deg) > len(right.ra_deg):
        swapped = find_pairs(right, left, radius_arcsec)
        return Pairs(swapped.right, swapped.left, swapped.arcsec)
    radius_deg = radius_arcsec / ARCSEC_PER_DEG + _ROUNDING_DEG
    found = [Pairs(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
    for row, begin, count in _runs(left, right, radius_deg):
        i, j = np.repeat(row.astype(np.intp), count), np.repeat(begin, count) + count_up(count)
        near = np.flatnonzero(np.abs(left.dec_deg[i] - right.dec_deg[j]) <= radius_deg)
        i, j = i[near], j[near]
        degrees = separation_deg(left.ra_deg[i], left.dec_deg[i], right.ra_deg[j], right.dec_deg[j])
        pairs = Pairs(i, j, degrees * ARCSEC_PER_DEG)
        found.append(pairs.select(pairs.arcsec <= radius_arcsec))
    return Pairs(*(np.concatenate(part) for part in zip(*found, strict=True)))
