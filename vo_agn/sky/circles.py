"""Equal circles around many positions: what a target list asks of an archive."""

import hashlib
from dataclasses import dataclass

import numpy as np

from vo_agn.sky.angles import chord, unit_vectors
from vo_agn.sky.cone import Cone

_BAND_DEG = 1.0


@dataclass(frozen=True, eq=False)
class Circles:
    """Centres (ICRS) and their common radius, in degrees."""

    ra_deg: np.ndarray
    dec_deg: np.ndarray
    radius_deg: float

    @classmethod
    def of(cls, cone: Cone) -> "Circles":
        """Return a cone as a single circle."""
        return cls(np.array([cone.ra_deg], float), np.array([cone.dec_deg], float), cone.radius_deg)

    @classmethod
    def around(cls, ra_deg: np.ndarray, dec_deg: np.ndarray, radius_deg: float) -> "Circles":
        """Return one circle for each distinct position, with neighbours near in the list."""
        known = np.isfinite(ra_deg) & np.isfinite(dec_deg)
        keys = np.column_stack([np.floor(dec_deg / _BAND_DEG), ra_deg, dec_deg])[known]
        _, ra_deg, dec_deg = np.unique(keys, axis=0).T
        return cls(ra_deg, dec_deg, radius_deg)

    def __len__(self) -> int:
        return len(self.ra_deg)

    def select(self, rows: np.ndarray | slice) -> "Circles":
        """Return some of the circles."""
        return Circles(self.ra_deg[rows], self.dec_deg[rows], self.radius_deg)

    def cones(self) -> list[Cone]:
        """Return each circle as a cone."""
        centres = zip(self.ra_deg.tolist(), self.dec_deg.tolist(), strict=True)
        return [Cone(ra, dec, self.radius_deg) for ra, dec in centres]

    def contains(self, ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
        """Say which positions lie in any circle."""
        if len(self) == 1:
            return self.cones()[0].contains(ra_deg, dec_deg)
        from scipy.spatial import KDTree

        inside = np.isfinite(ra_deg) & np.isfinite(dec_deg)
        distance, _ = KDTree(unit_vectors(self.ra_deg, self.dec_deg)).query(
            unit_vectors(ra_deg[inside], dec_deg[inside]),
            distance_upper_bound=chord(self.radius_deg),
        )
        inside[inside] = np.isfinite(distance)
        return inside

    def digest(self) -> str:
        """Return text that differs whenever the circles do."""
        numbers = np.concatenate([self.ra_deg, self.dec_deg, [self.radius_deg]])
        return hashlib.sha256(numbers.tobytes()).hexdigest()
