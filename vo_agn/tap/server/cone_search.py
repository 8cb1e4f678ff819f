"""Simple Cone Search 1.03, as an ADQL query."""

import math

from vo_agn.tap.server.errors import RequestError
from vo_agn.tap.server.parameters import Parameters
from vo_agn.tap.server.service import Order, requested_format
from vo_agn.tap.server.tables import ServedTable

MAX_RADIUS_DEG = 180.0


def _degrees(parameters: Parameters, name: str, low: float, high: float) -> float:
    try:
        degrees = float(parameters.get(name))
    except ValueError:
        degrees = math.nan
    if not low <= degrees <= high:
        raise RequestError(f"{name} must be given in degrees, from {low:g} to {high:g}.")
    return degrees


def cone_order(table: ServedTable, parameters: Parameters) -> Order:
    """Check the parameters of a cone search."""
    if table.dataset.position is None:
        raise RequestError(f"The table {table.adql_name} has no positions in degrees.")
    ra = _degrees(parameters, "RA", -360, 360)
    dec = _degrees(parameters, "DEC", -90, 90)
    radius = _degrees(parameters, "SR", 0, MAX_RADIUS_DEG)
    adql = f"SELECT * FROM {table.adql_name} WHERE {table.cone_condition(ra, dec, radius)}"
    # The standard finds these three columns by their UCD1 names, and has SR=0 ask for metadata.
    ucds = dict(zip(table.dataset.position, ("POS_EQ_RA_MAIN", "POS_EQ_DEC_MAIN"), strict=True))
    if table.dataset.identifier:
        ucds[table.dataset.identifier] = "ID_MAIN"
    max_rows = parameters.whole_number("MAXREC") if radius else 0
    return Order(adql, requested_format(parameters), max_rows, ucds=ucds)
