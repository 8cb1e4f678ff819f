"""What the simulated objects truly are, before any survey observes them.

The numbers are round values near the middle of each real population, not a model of the Universe.
Nearby galaxies and AGN are far commoner than on the sky, so that a small cone shows every class.
"""

from typing import NamedTuple

import numpy as np

Normal = tuple[float, float]  # mean and standard deviation


class Population(NamedTuple):
    """One kind of object. WISE magnitudes are Vega and profile-fit; the others AB and total."""

    share: float
    w1: Normal
    w1_w2: Normal
    w2_w3: Normal
    r_w1: Normal
    g_r: Normal
    redshift: Normal
    hecate_class: int = -1


POPULATIONS = {
    "star": Population(
        0.33, (14.8, 1.5), (-0.02, 0.04), (0.1, 0.1), (2.4, 0.7), (0.80, 0.30), (0.0, 0.0)
    ),
    "distant_galaxy": Population(
        0.53, (16.2, 0.7), (0.18, 0.15), (2.8, 0.8), (4.3, 0.7), (1.20, 0.30), (0.45, 0.10)
    ),
    "quasar": Population(
        0.04, (15.0, 0.7), (1.15, 0.15), (3.0, 0.3), (4.2, 0.5), (0.20, 0.15), (1.40, 0.35)
    ),
    "sf": Population(
        0.05, (13.6, 0.7), (0.14, 0.07), (3.7, 0.3), (2.4, 0.3), (0.48, 0.10), (0.04, 0.012), 0
    ),
    "agn": Population(
        0.01, (12.6, 0.6), (0.55, 0.20), (3.0, 0.3), (3.1, 0.3), (0.78, 0.07), (0.05, 0.012), 1
    ),
    "liner": Population(
        0.01, (11.7, 0.6), (-0.01, 0.04), (1.7, 0.4), (2.5, 0.2), (0.82, 0.05), (0.04, 0.012), 2
    ),
    "composite": Population(
        0.01, (12.6, 0.6), (0.15, 0.08), (3.3, 0.3), (2.9, 0.2), (0.74, 0.06), (0.05, 0.012), 3
    ),
    "passive": Population(
        0.02, (11.8, 0.7), (-0.06, 0.03), (0.7, 0.3), (2.3, 0.2), (0.77, 0.04), (0.04, 0.012)
    ),
}
NAMES = np.array(list(POPULATIONS))

# AKARI's N3 is W1 on the AB system; the other bands are given as colours against it.
W1_AB_MINUS_VEGA = 2.7
AKARI_BANDS = ("N2", "N3", "N4", "S7", "S9", "S11", "L15", "L18", "L24")
_AKARI_STAR = (-0.5, 0, 0.6, 1.6, 2.0, 2.5, 3.2, 3.5, 4.1)
_AKARI_GALAXY = (-0.3, 0, 0.35, -0.3, -1.5, -1.4, -1.4, -1.4, -1.7)
_AKARI_AGN = (0.4, 0, -0.3, -1.0, -1.4, -1.5, -1.9, -2.0, -2.3)


class Objects(NamedTuple):
    """The truth about each simulated object."""

    number: np.ndarray
    ra_deg: np.ndarray
    dec_deg: np.ndarray
    kind: np.ndarray  # an index into `NAMES`
    w1: np.ndarray
    w2: np.ndarray
    w3: np.ndarray
    r: np.ndarray
    g: np.ndarray
    redshift: np.ndarray

    def select(self, which: np.ndarray) -> "Objects":
        """Return the objects picked by a mask."""
        return Objects(*(values[which] for values in self))

    def is_one_of(self, *names: str) -> np.ndarray:
        """Say which objects belong to the named populations."""
        return np.isin(NAMES, names)[self.kind]

    @property
    def is_nearby_galaxy(self) -> np.ndarray:
        """Say which objects the five-class model is meant for."""
        return ~self.is_one_of("star", "distant_galaxy", "quasar")


def draw_objects(
    ra_deg: np.ndarray, dec_deg: np.ndarray, rng: np.random.Generator, first_number: int
) -> Objects:
    """Put an object of a random kind at each position."""
    count, populations = len(ra_deg), POPULATIONS.values()
    kind = rng.choice(len(populations), count, p=[p.share for p in populations])

    def draw(quantity: str) -> np.ndarray:
        mean, spread = np.array([getattr(p, quantity) for p in populations], np.float32).T
        return mean[kind] + spread[kind] * rng.standard_normal(count, np.float32).clip(-3, 3)

    w1 = np.minimum(draw("w1"), 17.6)
    w2, r = w1 - draw("w1_w2"), w1 + draw("r_w1")
    w3, g = w2 - draw("w2_w3"), r + draw("g_r")
    number = first_number + np.arange(count)
    return Objects(number, ra_deg, dec_deg, kind, w1, w2, w3, r, g, draw("redshift"))


def akari_magnitudes(objects: Objects, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return true AB magnitudes in AKARI's nine bands."""
    shape = objects.is_one_of("quasar", "agn") + 2 * objects.is_one_of("star", "passive")
    colours = np.array([_AKARI_GALAXY, _AKARI_AGN, _AKARI_STAR], np.float32)[shape]
    colours += rng.normal(0, 0.08, colours.shape)
    return dict(zip(AKARI_BANDS, colours.T + objects.w1 + W1_AB_MINUS_VEGA, strict=True))
