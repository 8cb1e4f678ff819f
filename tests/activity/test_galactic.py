import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from vo_agn.sky.galactic import ZONES, in_galactic_zone


def test_zones_agree_with_astropy():
    rng = np.random.default_rng(0)
    ra, dec = rng.uniform(0, 360, 20_000), np.degrees(np.arcsin(rng.uniform(-1, 1, 20_000)))
    sky = SkyCoord(ra, dec, unit="deg").galactic
    expected = np.abs(sky.b.deg) < 10
    for zone in ZONES:
        centre = SkyCoord(zone.l_deg, zone.b_deg, unit="deg", frame="galactic")
        expected |= sky.separation(centre).deg < zone.radius_deg
    assert (in_galactic_zone(ra, dec) == expected).all()
    assert expected.mean() == pytest.approx(0.21, abs=0.01)


@pytest.mark.parametrize(
    ("ra", "dec", "inside"),
    [
        pytest.param(83.82, -5.39, True, id="Orion nebula"),
        pytest.param(86.7, 0.05, True, id="M78"),
        pytest.param(67.9, 18.23, True, id="HL Tau"),
        pytest.param(64.6, 28.3, True, id="L1495"),
        pytest.param(246.8, -24.5, True, id="rho Oph"),
        pytest.param(52.3, 31.3, True, id="NGC 1333"),
        pytest.param(166.7, -77.3, True, id="Cha I"),
        pytest.param(285.5, -36.95, True, id="R CrA"),
        pytest.param(80.9, -69.8, True, id="LMC"),
        pytest.param(13.2, -72.8, True, id="SMC"),
        pytest.param(187.28, 2.05, False, id="3C 273"),
        pytest.param(270.0, 66.56, False, id="north ecliptic pole"),
        pytest.param(49.95, 41.51, False, id="NGC 1275"),
        pytest.param(np.nan, np.nan, False, id="no position"),
    ],
)
def test_known_places(ra, dec, inside):
    assert in_galactic_zone([ra], [dec]).tolist() == [inside]
