"""A circle on the sky."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vo_agn.exceptions import InputError
from vo_agn.sky.angles import ARCSEC_PER_DEG, parse_dec, parse_ra, parse_radius, separation_deg

MAX_RADIUS_DEG = 10.0


@dataclass(frozen=True)
class Cone:
    """A centre (ICRS) and a radius, in degrees."""

    ra_deg: float
    dec_deg: float
    radius_deg: float

    def contains(self, ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
        """Say which positions lie inside. A missing one does not."""
        return separation_deg(self.ra_deg, self.dec_deg, ra_deg, dec_deg) <= self.radius_deg

    def padded(self, arcsec: float) -> "Cone":
        """Return this cone with a margin."""
        radius_deg = min(self.radius_deg + arcsec / ARCSEC_PER_DEG, 180.0)
        return Cone(self.ra_deg, self.dec_deg, radius_deg)


def parse_cone(ra: Any, dec: Any, radius: Any, *, max_radius_deg: float = MAX_RADIUS_DEG) -> Cone:
    """Read a cone as a user gives it, and refuse one that is too large."""
    cone = Cone(parse_ra(ra), parse_dec(dec), parse_radius(radius))
    if cone.radius_deg > max_radius_deg:
        raise InputError(
            f"The radius is {cone.radius_deg:g} degrees, and the limit is {max_radius_deg:g}. "
            "A bare number is degrees: write, say, '30 arcmin' for less. "
            "For a larger area use 'vo-agn survey'."
        )
    return cone
