"""The report's table of AGN candidates."""

from typing import NamedTuple
from urllib.parse import quote, urlencode

import numpy as np
from astropy.table import Table

from vo_agn.columns import COLUMNS
from vo_agn.results.summary import best_agn
from vo_agn.viewers.values import is_true, numbers

# A column is shown, in this format, if any listed candidate has a value in it.
_FORMATS = {
    "source_id": "",
    "ra": ".5f",
    "dec": "+.5f",
    "p_is_agn": ".2f",
    "is_agn_method": "",
    "activity": "",
    "redshift": ".3f",
    "spec_class": "",
    "frac_agn": ".2f",
}
_SEARCH_RADIUS_ARCSEC = 6


class Heading(NamedTuple):
    """A column of the listing."""

    name: str
    description: str
    is_number: bool


class Candidate(NamedTuple):
    """A row of the listing."""

    cells: list[str]
    links: dict[str, str]


class Listing(NamedTuple):
    """The best candidates, out of `total`."""

    headings: list[Heading]
    candidates: list[Candidate]
    total: int


def links_for(ra_deg: float, dec_deg: float) -> dict[str, str]:
    """Return the pages that show what else is known at a position."""
    if not np.isfinite(ra_deg + dec_deg):
        return {}
    ra, dec = f"{ra_deg:.6f}", f"{dec_deg:.6f}"
    simbad = {
        "Coord": f"{ra} {dec_deg:+.6f}",
        "Radius": _SEARCH_RADIUS_ARCSEC,
        "Radius.unit": "arcsec",
    }
    ned = {
        "search_type": "Near Position Search",
        "coordinates": f"{ra}d {dec_deg:+.6f}d",
        "radius": _SEARCH_RADIUS_ARCSEC / 60,
        "in_csys": "Equatorial",
        "in_equinox": "J2000",
    }
    legacy = {"ra": ra, "dec": dec, "zoom": 16, "mark": f"{ra},{dec}"}
    pages: dict[str, tuple[str, dict]] = {
        "SIMBAD": ("https://simbad.cds.unistra.fr/simbad/sim-coo", simbad),
        "NED": ("https://ned.ipac.caltech.edu/conesearch", ned),
        "Legacy Survey": ("https://www.legacysurvey.org/viewer", legacy),
    }
    return {
        name: f"{address}?{urlencode(query, safe=',', quote_via=quote)}"
        for name, (address, query) in pages.items()
    }


def _cells(table: Table, name: str) -> list[str]:
    if style := _FORMATS[name]:
        return ["" if np.isnan(value) else format(value, style) for value in numbers(table, name)]
    return ["" if np.ma.is_masked(value) else str(value) for value in table[name]]


def list_candidates(table: Table, limit: int) -> Listing:
    """List at most `limit` AGN, the most probable first."""
    best = best_agn(table, limit)
    columns = {name: _cells(best, name) for name in _FORMATS if name in best.colnames}
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    links = map(links_for, numbers(best, "ra"), numbers(best, "dec"))
    return Listing(
        [Heading(name, COLUMNS[name].description, bool(_FORMATS[name])) for name in shown],
        [Candidate(cells, link) for link, *cells in zip(links, *shown.values(), strict=True)],
        int(np.count_nonzero(is_true(table, "is_agn"))),
    )
