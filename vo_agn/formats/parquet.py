"""Parquet files, and folders of them such as HATS catalogues."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq
from astropy.table import Table

from vo_agn.exceptions import InputError
from vo_agn.formats.arrow import arrow_table, from_arrow
from vo_agn.formats.record import Contents, in_slices

_ROW_GROUP = 262_144
_ASTROPY_HEADER = b"table_meta_yaml"


def write_parquet(stream: BinaryIO, contents: Contents) -> None:
    """Write Parquet, with units, UCDs and descriptions as the metadata of each field."""
    schema = arrow_table([c.rows(slice(0)) for c in contents.sample], contents.meta).schema
    text = [column.name for column in contents.sample if column.kind == "U"]
    with pq.ParquetWriter(stream, schema, use_dictionary=text) as writer:
        for columns in in_slices(contents.batches, _ROW_GROUP):
            writer.write_table(arrow_table(columns, {}).cast(schema))


def parquet_files(folder: Path) -> list[Path]:
    """Return the files that hold the rows of a folder, without a HATS catalogue's other tables."""
    for name in ("collection.properties",):
        if (folder / name).is_file():
            for line in (folder / name).read_text(encoding="utf-8").splitlines():
                key, _, value = line.partition("=")
                if key.strip() == "hats_primary_table_url":
                    return parquet_files(folder / Path(value.strip()).name)
    root = folder / "dataset" if (folder / "dataset").is_dir() else folder
    files = sorted(
        path
        for path in root.rglob("*")
        if path.suffix in (".parquet", ".pq")
        and path.is_file()
        and path.name != "data_thumbnail.parquet"
        and not any(part.startswith((".", "_")) for part in path.relative_to(root).parts)
    )
    if not files:
        raise InputError("It is a folder without Parquet files.")
    return files


def unpacked_bytes(sources: list[Any]) -> int:
    """Return roughly how large Parquet files are once read."""
    shapes = (pq.read_metadata(source) for source in sources)
    return sum(4 * shape.num_rows * shape.num_columns for shape in shapes)


def _table(parts: list[pa.Table]) -> Table:
    joined = pa.concat_tables(parts, promote_options="permissive") if parts[1:] else parts[0]
    table = from_arrow(joined)
    if header := (joined.schema.metadata or {}).get(_ASTROPY_HEADER):
        from astropy.table.meta import get_header_from_yaml

        for field in get_header_from_yaml(header.decode().splitlines())["datatype"]:
            column = table[field["name"]]
            column.unit, column.description = field.get("unit"), field.get("description")
            column.meta.update(field.get("meta", {}))
    return table


def read_parquet(sources: list[Any]) -> Table:
    """Read files as one table."""
    parts = []
    for source in sources:
        with pq.ParquetFile(source) as file:
            parts.append(file.read())
    return _table(parts)


def iter_parquet(sources: list[Any], chunk_rows: int) -> Iterator[Table]:
    """Yield files in chunks; one empty table if they have no rows."""
    is_empty = True
    for source in sources:
        with pq.ParquetFile(source) as file:
            for batch in file.iter_batches(chunk_rows):
                is_empty = False
                yield _table([pa.Table.from_batches([batch])])
    if is_empty:
        yield read_parquet(sources[:1])
