"""Read VOTables, ours and any service's."""

import binascii
import io
import re
import warnings
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from astropy.table import Table

from vo_agn.exceptions import InputError
from vo_agn.formats.record import RECORD_NAME, table_of
from vo_agn.formats.stored import Stored
from vo_agn.formats.votable_stream import Encoding, RowStream, TruncatedVOTableError
from vo_agn.photometry.cells import code_points, split_mask

__all__ = ["TruncatedVOTableError", "parse_votable", "read_votable"]

Cells = tuple[np.ndarray, np.ndarray]

_ROWS_OPEN = re.compile(rb"<((?:\w+:)?(?:STREAM|TABLEDATA))(?:\s[^>]*)?(?<!/)>")


def _outline(data: bytes) -> tuple[Element, list[slice]]:
    """Parse all but the rows. In their place stands their number in the list of slices."""
    pieces, bodies, position = [], [], 0
    while (opening := _ROWS_OPEN.search(data, position)) and (
        end := data.find(b"</" + opening[1], opening.end())
    ) >= 0:
        pieces += [data[position : opening.end()], str(len(bodies)).encode()]
        bodies.append(slice(opening.end(), end))
        position = end
    rest = data[position : opening.end() if opening else None]
    try:
        root = fromstring(b"".join([*pieces, rest]).lstrip())
    except ParseError as error:
        if not re.search(rb"<(\w+:)?VOTABLE", data[:10_000]):
            raise InputError(f"It is not a VOTable: it starts with {data[:60]!r}.") from error
        if re.search(rb"</(\w+:)?VOTABLE>\s*$", data[-200:]) and not opening:
            raise InputError(f"The VOTable is not well-formed XML: {error}.") from error
        raise TruncatedVOTableError("The VOTable is cut short.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "VOTABLE":
        raise InputError(f"It is not a VOTable: its root element is <{root.tag}>.")
    return root, bodies


def _decode_base64(data: bytes, body: slice) -> bytes:
    # Decoders stop at padding, which a service that encodes batch by batch leaves in mid-stream.
    pieces, position = [], body.start
    while position < body.stop:
        padding = data.find(b"=", position, body.stop)
        end = body.stop
        if padding >= 0:
            end = padding + re.match(rb"[=\s]*", data[padding : padding + 8]).end()  # type: ignore[union-attr]
        try:
            pieces.append(binascii.a2b_base64(memoryview(data)[position:end]))
        except binascii.Error as error:
            raise TruncatedVOTableError("The VOTable's rows are cut short.") from error
        position = end
    return b"".join(filter(None, pieces))


def _by_astropy(data: bytes, number: int) -> Iterator[Cells]:
    from astropy.io import votable

    try:
        with warnings.catch_warnings(action="ignore"):
            document = votable.parse(io.BytesIO(data.lstrip()), verify="ignore")
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(f"The VOTable's rows cannot be read: {error}.") from error
    array = document.get_table_by_index(number).array
    for name in array.dtype.names:
        values, mask = split_mask(array[name])
        if values.dtype.kind == "O" and all(isinstance(value, str) for value in values):
            values = values.astype(str)
        yield values, mask.all(axis=tuple(range(1, mask.ndim)))


def _cells(data: bytes, table: Element, number: int, bodies: list[slice]) -> Iterator[Cells]:
    encodings = [
        Encoding.parse(field.get("datatype", "char"), field.get("arraysize", ""))
        for field in table.findall("FIELD")
    ]
    stream = table.find("DATA/*/STREAM")
    if table.find("DATA/TABLEDATA") is not None:
        return _by_astropy(data, number)
    if table.find("DATA/FITS") is not None:
        raise InputError("The VOTable holds its rows as FITS. Save it as BINARY2 or TABLEDATA.")
    has_rows = stream is not None and stream.text
    rows = _decode_base64(data, bodies[int(stream.text)]) if has_rows else b""  # type: ignore[union-attr, arg-type]
    parsed = RowStream(rows, encodings, has_null_flags=table.find("DATA/BINARY2") is not None)
    if not len(parsed) or all(encoding.is_simple for encoding in encodings):
        return parsed.columns()
    return _by_astropy(data, number)


def _with_implied_nulls(field: Element, values: np.ndarray, mask: np.ndarray) -> Cells:
    """Mask what the standard takes for null without a flag: NaN, "" and a declared value."""
    if values.ndim > 1:
        return values, mask
    if values.dtype.kind == "U":
        if field.get("arraysize", "").isdigit() and (code_points(values) == ord(" ")).any():
            values = np.strings.rstrip(values)
        values[mask] = ""
        return values, values == ""
    if values.dtype.kind == "f":
        return values, mask | np.isnan(values)
    declared = field.find("VALUES[@null]")
    if declared is not None and re.fullmatch(r"\s*[+-]?\d+\s*", null := declared.get("null", "")):
        mask = mask | (values == int(null))
    return values, mask


def _table(data: bytes, root: Element, table: Element, bodies: list[slice]) -> Table:
    if any(stream.get("href") for stream in root.iter("STREAM")):
        raise InputError("The VOTable only points to its rows. Save it with the rows inside.")
    records = (found.get("value") for found in root.iterfind(f".//*[@name='{RECORD_NAME}']"))
    record = next(records, None)
    fields = table.findall("FIELD")
    columns = []
    cells = _cells(data, table, list(root.iter("TABLE")).index(table), bodies) if fields else ()
    is_ours = record and table.find("DATA/BINARY2") is not None
    for field, (values, mask) in zip(fields, cells, strict=True):
        columns.append(
            Stored(
                field.get("name") or field.get("ID", ""),
                *((values, mask) if is_ours else _with_implied_nulls(field, values, mask)),
                field.get("unit", ""),
                field.get("ucd", ""),
                field.findtext("DESCRIPTION", "").strip(),
            )
        )
    result = table_of(columns, record)
    declared = table.get("nrows", "")
    if declared.isdigit() and len(result) < int(declared) and table.find("DATA") is not None:
        raise TruncatedVOTableError(f"The VOTable has {len(result)} of its {declared} rows.")
    return result


def parse_votable(data: bytes) -> tuple[Table | None, list[tuple[str, str, str]]]:
    """Read a VOTable.

    Returns
    -------
    table : astropy.table.Table or None
        The first table, with columns called by their names and not their IDs.
    infos : list of (name, value, text)
        Every INFO, before and after the table, in order.

    Raises
    ------
    TruncatedVOTableError
        If the XML, or the stream of rows, is cut short.
    InputError
        If it is no VOTable.
    """
    root, bodies = _outline(data)
    infos = [
        (info.get("name") or info.get("ID", ""), info.get("value", ""), (info.text or "").strip())
        for info in root.iter("INFO")
    ]
    table = root.find(".//TABLE")
    return None if table is None else _table(data, root, table, bodies), infos


def read_votable(data: bytes) -> Table:
    """Read a file that must hold one whole table."""
    root, bodies = _outline(data)
    for info in root.iterfind(".//INFO[@name='QUERY_STATUS'][@value='ERROR']"):
        raise InputError(f"It is the answer to a query that failed: {(info.text or '').strip()}")
    tables = root.findall(".//TABLE[DATA]") or root.findall(".//TABLE")[:1]
    if len(tables) != 1:
        raise InputError(f"It holds {len(tables)} tables, where one is needed.")
    return _table(data, root, tables[0], bodies)
