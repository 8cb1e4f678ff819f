"""The record that travels in each file: its format version, ``table.meta``, and what to undo.

It is JSON. Every later release must read every earlier `FORMAT_VERSION`.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from astropy.table import Column, Table

from vo_agn.exceptions import InputError
from vo_agn.formats.stored import Stored, restore, store

FORMAT_VERSION = 1
RECORD_NAME = "vo_agn_record"
_YAML = "__astropy_yaml__"
_MIXINS = "__serialized_columns__"
_MAIN_COLUMNS = {"pos.eq.ra": "ra", "pos.eq.dec": "dec", "meta.id": "source_id"}


@dataclass(frozen=True)
class Contents:
    """What a writer is given.

    `sample` has every column, with the longest text and the extreme integers of all `batches`.
    """

    sample: list[Stored]
    meta: dict[str, Any]
    n_rows: int
    batches: Iterable[list[Stored]]


def _with_one_main(columns: list[Stored]) -> list[Stored]:
    """Leave meta.main on one RA, one Dec and one name, since viewers take the first they find."""
    columns = list(columns)
    for primary, preferred in _MAIN_COLUMNS.items():
        words = {i: column.ucd.lower().split(";") for i, column in enumerate(columns)}
        mains = [i for i in words if words[i][0] == primary and "meta.main" in words[i]]
        for i in sorted(mains, key=lambda i: columns[i].name != preferred)[1:]:
            rest = (word for word in columns[i].ucd.split(";") if word.lower() != "meta.main")
            columns[i] = columns[i].relabelled(ucd=";".join(rest))
    return columns


def contents_of(table: Table) -> Contents:
    """Reduce a table to plain columns. Coordinates, times and records become several each."""
    if not isinstance(table, Table):
        raise InputError(f"Only an astropy Table can be written, not a {type(table).__name__}.")
    if not all(isinstance(c, Column) and not c.dtype.names for c in table.itercols()):
        from astropy.table import represent_mixins_as_columns

        table = represent_mixins_as_columns(Table(table, copy=False))
    columns = _with_one_main([store(name, column) for name, column in table.columns.items()])
    return Contents(columns, dict(table.meta), len(table), [columns])


def in_slices(batches: Iterable[list[Stored]], n_rows: int) -> Iterator[list[Stored]]:
    """Yield the batches again, none longer than `n_rows`."""
    for columns in batches:
        for start in range(0, len(columns[0].mask) if columns else 0, n_rows):
            yield [column.rows(slice(start, start + n_rows)) for column in columns]


def is_json(value: Any) -> bool:
    """Say whether a value comes back from JSON as it is."""
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError):
        return False


def _packed(meta: Mapping[Any, Any]) -> dict[str, Any]:
    def pack(key: Any, value: Any) -> Any:
        if key != _MIXINS and is_json(value):
            return value
        from astropy.io.misc import yaml
        from yaml import YAMLError

        try:
            return {_YAML: yaml.dump(value)}
        except (YAMLError, TypeError):
            return str(value)

    return {str(key): pack(key, value) for key, value in meta.items()}


def _unpacked(meta: Mapping[str, Any]) -> dict[str, Any]:
    def unpack(value: Any) -> Any:
        if not (isinstance(value, dict) and _YAML in value):
            return value
        from astropy.io.misc import yaml

        return yaml.load(value[_YAML])

    return {key: unpack(value) for key, value in meta.items()}


def _with_meta(original: dict[str, Any], convert: Any) -> dict[str, Any]:
    return original | ({"meta": convert(original["meta"])} if "meta" in original else {})


def record_text(columns: list[Stored], meta: Mapping[str, Any]) -> str:
    """Return the record of a file, as one line of ASCII."""
    originals = {column.name: _with_meta(column.original, _packed) for column in columns}
    record = {"format": FORMAT_VERSION, "meta": _packed(meta), "columns": originals}
    return json.dumps(record, separators=(",", ":")).replace("\x7f", "\\u007f")


def _parse_record(text: str | bytes | None) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """Return each column's `Stored.original`, and the table's meta. Both are empty for no text."""
    if not text:
        return {}, {}
    record = json.loads(text)
    version = int(record["format"])
    if version > FORMAT_VERSION:
        raise InputError(f"It was written by a later vo_agn, in format {version}. Upgrade vo_agn.")
    originals = {name: _with_meta(one, _unpacked) for name, one in record["columns"].items()}
    return originals, _unpacked(record["meta"])


def unique_names(names: Iterable[str]) -> list[str]:
    """Name the nameless, and number repeats, so that no column is lost."""
    names = list(names)
    taken: dict[str, None] = {}
    for position, name in enumerate(names, start=1):
        stem = candidate = name or f"col{position}"
        count = 1
        while candidate in taken or (candidate != name and candidate in names):
            count += 1
            candidate = f"{stem}_{count}"
        taken[candidate] = None
    return list(taken)


def _unmasked_as_before(column: Stored) -> Stored:
    if column.original.get("unmasked") and column.original["dtype"][1:2] in ("f", "U", "S"):
        return replace(column, mask=np.zeros_like(column.mask))
    return column


def table_of(
    columns: list[Stored], record: str | bytes | None = None, *, nulls_are_values: bool = False
) -> Table:
    """Make the table that a file's columns and record describe.

    `nulls_are_values` is for formats that cannot tell a null from NaN or from empty text.
    """
    try:
        return _table_of(columns, record, nulls_are_values)
    except InputError:
        raise
    except Exception as error:  # anything may stand in a record that was edited
        if not record:
            raise
        raise InputError(f"Its {RECORD_NAME} is damaged: {error!r}.") from error


def _table_of(columns: list[Stored], record: str | bytes | None, nulls_are_values: bool) -> Table:
    originals, meta = _parse_record(record)
    columns = [replace(c, original=originals.get(c.name, c.original)) for c in columns]
    columns = [_unmasked_as_before(c) for c in columns] if nulls_are_values else columns
    restored = [restore(column, len(columns)) for column in columns]
    names = unique_names(column.name for column in restored)
    table = Table(restored, names=names or None, meta=meta, copy=False)
    return with_mixins(table)


def with_mixins(table: Table) -> Table:
    """Put together the coordinates, times and masks that astropy split into plain columns."""
    if _MIXINS not in table.meta:
        return table
    # What astropy's own readers call; it has no public name.
    from astropy.table.serialize import _construct_mixins_from_columns

    return _construct_mixins_from_columns(table)


def with_astropy_header(table: Table, lines: list[str]) -> Table:
    """Apply the YAML that astropy leaves in its FITS and Parquet files."""
    from astropy.table.meta import get_header_from_yaml

    header = get_header_from_yaml(lines)
    for field in header["datatype"]:
        if (column := table.columns.get(field["name"])) is not None:
            column.unit = field.get("unit", column.unit)
            column.description = field.get("description", column.description)
            column.meta.update(field.get("meta", {}))
    table.meta.update(header.get("meta", {}))
    return with_mixins(table)


def provenance(meta: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield `meta` as names and lines for people to read."""

    def line(value: Any) -> str:
        if isinstance(value, Mapping):
            return "; ".join(f"{key}: {line(item)}" for key, item in value.items())
        return str(value)

    for key, value in meta.items():
        if key == _MIXINS:
            continue
        if isinstance(value, list):
            yield from ((f"{key}_{n}", line(item)) for n, item in enumerate(value, start=1))
        elif isinstance(value, Mapping) and any(isinstance(v, Mapping) for v in value.values()):
            yield from ((f"{key}_{name}", line(item)) for name, item in value.items())
        else:
            yield str(key), line(value)
