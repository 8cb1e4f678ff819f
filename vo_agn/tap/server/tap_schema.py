"""TAP_SCHEMA: the tables that describe the tables (TAP 1.1, section 4)."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa

from vo_agn.tap.server.inputs import Dataset, is_text, metadata_of
from vo_agn.tap.server.tables import DATA_SCHEMA, ServedTable

TAP_SCHEMA = "TAP_SCHEMA"
SCHEMAS = {DATA_SCHEMA: "The served tables", TAP_SCHEMA: "Descriptions of the tables"}

_LAYOUT = {
    "schemas": "schema_name utype description schema_index",
    "tables": "schema_name table_name table_type utype description table_index",
    "columns": "table_name column_name datatype arraysize xtype size description utype unit ucd "
    "indexed principal std column_index",
    "keys": "key_id from_table target_table description utype",
    "key_columns": "key_id from_column target_column",
}
_DATATYPES = {
    "bool": "boolean",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "float": "float",
    "double": "double",
}
_INTEGERS = ("size", "indexed", "principal", "std", "schema_index", "table_index", "column_index")


class ForeignKey(NamedTuple):
    """A column of TAP_SCHEMA that names a row of another of its tables."""

    from_table: str
    from_column: str
    target_table: str
    target_column: str


FOREIGN_KEYS = [
    ForeignKey(f"{TAP_SCHEMA}.{table}", column, f"{TAP_SCHEMA}.{target}", target_column)
    for table, column, target, target_column in (
        ("tables", "schema_name", "schemas", "schema_name"),
        ("columns", "table_name", "tables", "table_name"),
        ("keys", "from_table", "tables", "table_name"),
        ("keys", "target_table", "tables", "table_name"),
        ("key_columns", "key_id", "keys", "key_id"),
    )
]


class ColumnEntry(NamedTuple):
    """A row of TAP_SCHEMA.columns."""

    table_name: str
    column_name: str
    datatype: str
    arraysize: str | None
    xtype: str | None
    description: str | None
    unit: str | None
    ucd: str | None
    std: int
    column_index: int
    indexed: int
    principal: int = 1


def _votable_type(arrow_type: pa.DataType, *, unicode: bool) -> tuple[str, str | None]:
    if is_text(arrow_type):
        return "unicodeChar" if unicode else "char", "*"
    if pa.types.is_fixed_size_list(arrow_type):
        return _DATATYPES[str(arrow_type.value_type)], str(arrow_type.list_size)
    return _DATATYPES[str(arrow_type)], None


def column_entries(table: ServedTable) -> list[ColumnEntry]:
    """Describe the columns of a table."""
    entries = []
    for index, field in enumerate(table.dataset.data.schema):
        datatype, arraysize = _votable_type(field.type, unicode=table.columns[index].value.unicode)
        texts = {k: metadata_of(field, k) or None for k in ("xtype", "description", "unit", "ucd")}
        labels: dict[str, Any] = texts | {
            "std": int(table.schema == TAP_SCHEMA),
            "column_index": index,
            "indexed": int(field.name in (table.dataset.position or ())),
        }
        name = table.adql_column(field.name)
        entries.append(ColumnEntry(table.adql_name, name, datatype, arraysize, **labels))
    return entries


def _table(name: str, rows: Iterable[dict[str, object]] = ()) -> ServedTable:
    schema = pa.schema(
        (column, pa.int32() if column in _INTEGERS else pa.string())
        for column in _LAYOUT[name].split()
    )
    data = pa.Table.from_pylist(list(rows), schema)
    description = f"The {name.replace('_', ' ')} of this service"
    return ServedTable(name, Dataset(data, description=description), TAP_SCHEMA)


def schema_tables(served: list[ServedTable]) -> list[ServedTable]:
    """Return the five tables of TAP_SCHEMA, which describe `served` and themselves."""
    tables = [*served, *map(_table, _LAYOUT)]
    keys = [key._asdict() | {"key_id": str(index)} for index, key in enumerate(FOREIGN_KEYS)]
    rows: dict[str, list[dict[str, Any]]] = {
        "schemas": [
            {"schema_name": name, "description": description, "schema_index": index}
            for index, (name, description) in enumerate(SCHEMAS.items())
        ],
        "tables": [
            {
                "schema_name": table.schema,
                "table_name": table.adql_name,
                "table_type": "table",
                "description": table.dataset.description or None,
                "table_index": index,
            }
            for index, table in enumerate(tables)
        ],
        "columns": [entry._asdict() for table in tables for entry in column_entries(table)],
        "keys": keys,
        "key_columns": keys,
    }
    return [_table(name, rows[name]) for name in _LAYOUT]
