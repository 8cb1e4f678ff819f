"""ECSV. Astropy makes and reads the header; the rows go through the faster CSV code."""

import io
import warnings
from dataclasses import replace
from typing import BinaryIO

import pyarrow as pa
from astropy.table import Table
from astropy.table.meta import get_header_from_yaml, get_yaml_from_table

from vo_agn.formats.arrow import numpy_array
from vo_agn.formats.csv_write import write_rows
from vo_agn.formats.delimited import text_columns
from vo_agn.formats.header_row import Header
from vo_agn.formats.record import RECORD_NAME, Contents, is_json, record_text, table_of
from vo_agn.formats.stored import Stored, restore


def write_ecsv(stream: BinaryIO, contents: Contents) -> None:
    """Write ECSV with commas."""
    columns = [column.as_text() if column.values.ndim > 1 else column for column in contents.sample]
    columns = [column.relabelled(name=" ".join(column.name.split())) for column in columns]
    meta = {k: v for k, v in contents.meta.items() if is_json(v) and not str(k).startswith("__")}
    meta[RECORD_NAME] = record_text(columns, contents.meta)
    empty = [restore(replace(column.rows(slice(0)), original={})) for column in columns]
    described = [
        "%ECSV 1.0",
        "---",
        "delimiter: ','",
        *get_yaml_from_table(Table(empty, meta=meta)),
    ]
    stream.write("".join(f"# {line}\n" for line in described).encode())
    write_rows(stream, [column.name for column in columns], contents.batches, defuse=False)


def read_ecsv(data: bytes) -> Table:
    """Read any ECSV file."""
    comments = []
    for line in io.BytesIO(data):
        if not line.startswith(b"#"):
            break
        comments.append(line.decode()[2:].rstrip("\r\n"))
    described = get_header_from_yaml(comments) if RECORD_NAME in "".join(comments) else {}
    record = described.get("meta", {}).get(RECORD_NAME)
    if not record or described.get("delimiter") != "," or "schema" in described:
        with warnings.catch_warnings(action="ignore"):
            table = Table.read(data.decode("utf-8-sig").splitlines(), format="ascii.ecsv")
        table.meta.pop(RECORD_NAME, None)
        return table
    fields = described["datatype"]
    header = Header([field["name"] for field in fields], len(comments) + 1)
    columns = [
        Stored(
            field["name"],
            *numpy_array(cells.cast(pa.type_for_alias(field["datatype"]))),
            field.get("unit", ""),
            field.get("meta", {}).get("ucd", ""),
            field.get("description", ""),
        )
        for field, cells in zip(fields, text_columns(pa.BufferReader(data), header), strict=True)
    ]
    return table_of(columns, record, nulls_are_values=True)
