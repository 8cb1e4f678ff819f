"""One set of colours per source, from whichever kinds of photometry it has."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vo_agn.columns import NULL_CODE
from vo_agn.columns.bands import BANDS
from vo_agn.columns.verdict import OpticalKind, WiseKind
from vo_agn.sources import Magnitudes, Sources

# Signal-to-noise is this over the magnitude error (Daoutis et al. 2023).
SNR_TIMES_ERROR = 1.087

WISE_BANDS: Mapping[int, tuple[str, ...]] = {
    WiseKind.APERTURE: ("w1_ap", "w2_ap", "w3_ap"),
    WiseKind.PROFILE: ("w1", "w2", "w3"),
    WiseKind.FORCED: ("w1_forced", "w2_forced", "w3_forced"),
}
OPTICAL_BANDS: Mapping[int, tuple[str, ...]] = {
    OpticalKind.FIBRE: ("g_fibre", "r_fibre"),
    OpticalKind.TOTAL: ("g", "r"),
}


class Conversion(NamedTuple):
    """What to add to a colour of each kind to get the paper's kind, and the scatter it brings."""

    offset: tuple[float, ...]
    scatter: tuple[float, ...]

    def offset_of(self, kinds: np.ndarray | int) -> np.ndarray:
        """Return the offset for each code of a kind."""
        return np.array(self.offset, np.float32).take(kinds)

    def scatter_of(self, kinds: np.ndarray | int) -> np.ndarray:
        """Return the scatter for each code of a kind."""
        return np.array(self.scatter, np.float32).take(kinds)


# Measured on galaxies that have two kinds; docs/verdict.md gives the samples.
W1_W2_TO_APERTURE = Conversion((0.0, -0.05, 0.0), (0.0, 0.04, 0.05))
W2_W3_TO_APERTURE = Conversion((0.0, -0.47, 0.0), (0.0, 0.15, 0.35))
G_R_TO_FIBRE = Conversion((0.0, 0.05), (0.0, 0.04))
# The light of a point source that an SDSS fibre misses.
FIBRE_LOSS = 0.35

BARE_COLOURS = ("w1_w2", "w2_w3", "g_r")
# Where a table has only colours: a W2 that no gate minds, and an r that puts r-W1 out of use.
STAND_IN_W2, STAND_IN_R = 12.0, 30.0


def is_noisier_than(band: Magnitudes, snr: float) -> np.ndarray:
    """Say where signal-to-noise is below `snr`. A magnitude without an error is trusted."""
    return band.error > SNR_TIMES_ERROR / snr


def is_detected(band: Magnitudes, snr: float) -> np.ndarray:
    """Say where a band is a measurement with at least this signal-to-noise."""
    return ~(np.isnan(band.value) | band.is_limit | is_noisier_than(band, snr))


def _merit(bands: Sequence[Magnitudes]) -> np.ndarray:
    """Rank a kind: its first two bands count most, and a detection more than a limit."""
    merit = np.zeros(len(bands[0].value), np.int8)
    for band, weight, snr in zip(bands, (3, 3, 1), (5, 5, 3), strict=False):
        merit += np.int8(weight) * ~np.isnan(band.value) + np.int8(weight) * is_detected(band, snr)
    return merit


def best_kind(
    sources: Sources, kinds: Mapping[int, tuple[str, ...]]
) -> tuple[np.ndarray, list[Magnitudes]]:
    """Choose each source's most complete kind, the earliest among equals. Kinds are never mixed.

    Returns the code of the kind (null where it has none), and that kind's bands.
    """
    held = [kind for kind, keys in kinds.items() if any(map(sources.has_band, keys))]
    first, *others = held or [next(iter(kinds))]
    chosen = [sources.band(key) for key in kinds[first]]
    best = _merit(chosen)
    codes = np.where(best > 0, np.int16(first), np.int16(NULL_CODE))
    for kind in others:
        bands = [sources.band(key) for key in kinds[kind]]
        merit = _merit(bands)
        better = merit > best
        best, codes = np.maximum(best, merit), np.where(better, np.int16(kind), codes)
        chosen = [
            Magnitudes(*(np.where(better, *pair) for pair in zip(new, old, strict=True)))
            for new, old in zip(bands, chosen, strict=True)
        ]
    return codes, chosen


def reddening(blue: str, red: str) -> float:
    """Return how much a colour reddens per unit of E(B-V)."""
    return BANDS[blue].extinction_per_ebv - BANDS[red].extinction_per_ebv


def with_stand_in_magnitudes(sources: Sources) -> Sources:
    """Make up profile-fit and total magnitudes that have a table's bare colours."""
    made = {}
    if "w1_w2" in sources or "w2_w3" in sources:
        stand_in = np.full(len(sources), STAND_IN_W2, np.float32)
        made["w2_mag"] = w2 = sources.columns.get("w2_mag", stand_in)
        if "w1_w2" in sources:
            made["w1_mag"] = w2 + sources["w1_w2"]
        if "w2_w3" in sources:
            made["w3_mag"] = w2 - sources["w2_w3"]
    if "g_r" in sources:
        stand_in = np.full(len(sources), STAND_IN_R, np.float32)
        made["r_mag"] = r = sources.columns.get("r_mag", stand_in)
        made["g_mag"] = r + sources["g_r"]
    return sources.with_columns(made)


def point_source_g_r(sources: Sources) -> list[np.ndarray]:
    """Return total g and r, or else what the fibre magnitudes imply if the source is a point."""
    totals = [sources.band(key).measured for key in OPTICAL_BANDS[OpticalKind.TOTAL]]
    if not sources.has_band("r_fibre"):
        return totals
    fibres = [sources.band(key).measured for key in OPTICAL_BANDS[OpticalKind.FIBRE]]
    lacks_total = np.isnan(sum(totals))
    return [np.where(lacks_total, f - FIBRE_LOSS, t) for f, t in zip(fibres, totals, strict=True)]


def profile_fit_wise(sources: Sources) -> list[Magnitudes]:
    """Return W1, W2 and W3 as the colour cuts want them: profile-fit, else converted to it."""
    order = (WiseKind.PROFILE, WiseKind.APERTURE, WiseKind.FORCED)
    kinds, (w1, w2, w3) = best_kind(sources, {kind: WISE_BANDS[kind] for kind in order})

    def shift(conversion: Conversion) -> np.ndarray:
        # Forced photometry fits the image's own profile, so a bright nucleus needs no shift.
        return (kinds == WiseKind.APERTURE) * conversion.offset_of(WiseKind.PROFILE)

    return [
        w1._replace(value=w1.value - shift(W1_W2_TO_APERTURE)),
        w2,
        w3._replace(value=w3.value + shift(W2_W3_TO_APERTURE)),
    ]
