"""Positions and their errors, from whatever a user hands to `crossmatch`."""

from typing import Any, NamedTuple

import numpy as np
from astropy import units as u

from vo_agn.exceptions import InputError

POSITION_NAMES = (
    ("ra", "dec"),
    ("ra_icrs", "de_icrs"),
    ("raj2000", "dej2000"),
    ("radeg", "dedeg"),
    ("ra_deg", "dec_deg"),
)
ERROR_NAMES = (
    ("pos_err",),
    ("poserr",),
    ("pos_error",),
    ("sigra", "sigdec"),
    ("ra_err", "dec_err"),
    ("raerr", "decerr"),
    ("ra_error", "dec_error"),
    ("e_ra_icrs", "e_de_icrs"),
    ("e_raj2000", "e_dej2000"),
    ("eemaj", "eemin"),
)


class Positions(NamedTuple):
    """Degrees, with NaN where missing; and the error per axis, if the table has any."""

    ra_deg: np.ndarray
    dec_deg: np.ndarray
    error_arcsec: np.ndarray | None = None


def _column_names(table: Any) -> list[str]:
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    return [name for name in getattr(table, "keys", tuple)() if isinstance(name, str)]


def _find(names: list[str], choices: tuple[tuple[str, ...], ...]) -> list[str]:
    spelling = {name.lower(): name for name in names} | {name: name for name in names}
    found = next((choice for choice in choices if set(choice) <= set(spelling)), ())
    return [spelling[name] for name in found]


def _angles(table: Any, name: str, unit: u.Unit, side: str) -> np.ndarray:
    column = table[name]
    try:
        if hasattr(column, "to_numpy"):
            values = column.to_numpy(dtype=float, na_value=np.nan)
        elif hasattr(column, "mask") or np.ma.isMaskedArray(column):
            values = np.full(len(column), np.nan)
            known = ~np.broadcast_to(column.mask, values.shape)
            values[known] = np.asarray(column)[known]
        else:
            values = np.asarray(column, dtype=float)
        if values.ndim != 1:
            raise ValueError("it must hold one number a row")
        given = getattr(column, "unit", None)
        return values if given in (None, u.one, unit) else values * u.Unit(given).to(unit)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read the column {name!r} of the {side} table in {unit}: {error}."
        ) from error


def read_positions(table: Any, side: str) -> Positions:
    """Read a table, data frame, mapping of columns or ``SkyCoord``. `side` names it in errors."""
    if hasattr(table, "transform_to"):
        icrs = table.icrs
        columns = {"ra": icrs.ra.reshape(-1), "dec": icrs.dec.reshape(-1)}
        return read_positions(columns, side)
    names = _column_names(table)
    position_names = _find(names, POSITION_NAMES)
    if not position_names:
        for name in names:
            if hasattr(table[name], "transform_to"):
                return read_positions(table[name], side)
        has = f"the columns {', '.join(names[:20])}" if names else f"type {type(table).__name__}"
        raise InputError(f"The {side} table needs the columns ra and dec, but has {has}.")
    ra, dec = (_angles(table, name, u.deg, side) for name in position_names)
    if len(ra) != len(dec):
        raise InputError(f"The {side} table has {len(ra)} values of ra but {len(dec)} of dec.")
    for values, what, limit in ((ra, "right ascension", 720), (dec, "declination", 90)):
        wrong = np.flatnonzero((np.abs(values) > limit) & np.isfinite(values))
        if len(wrong):
            raise InputError(
                f"Row {wrong[0]} of the {side} table has the {what} {values[wrong[0]]:g} degrees. "
                "Mask a missing position, or make it NaN."
            )
    errors = [_angles(table, name, u.arcsec, side) for name in _find(names, ERROR_NAMES)]
    if not errors:
        return Positions(ra, dec)
    usable = [np.where((error >= 0) & np.isfinite(error), error, np.nan) for error in errors]
    return Positions(ra, dec, np.sqrt(np.mean(np.square(usable), axis=0)))
