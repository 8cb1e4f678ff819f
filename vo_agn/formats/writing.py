"""Write tables, whole or not at all."""

import gzip
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from astropy.table import Table

from vo_agn.atomic import atomic_path, check_writable
from vo_agn.exceptions import InputError
from vo_agn.formats.record import Contents, contents_of

_SUFFIXES = {
    **dict.fromkeys(["", "vot", "votable", "xml"], "votable"),
    **dict.fromkeys(["fits", "fit", "fts"], "fits"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    "ecsv": "ecsv",
    "csv": "csv",
}
_MODULES = {"votable": "votable_write", "csv": "csv_write"}


def _format_named(name: str, what: str) -> str:
    found = _SUFFIXES.get(str(name).lower().removeprefix("ascii."))
    if found is None:
        raise InputError(f"{what} Choose vot (VOTable), fits, parquet, ecsv or csv.")
    return found


def _format_for(path: str | os.PathLike[str], format: str | None) -> str:
    if format is not None:
        return _format_named(format, f"There is no format {format!r}.")
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    return _format_named(suffix[1:], f"Cannot write {path}: the suffix {suffix} names no format.")


def _writer(format: str) -> Callable[[BinaryIO, Contents], None]:
    module = import_module(f"vo_agn.formats.{_MODULES.get(format, format)}")
    return getattr(module, f"write_{format}")


def check_output(path: str | os.PathLike[str], *, format: str | None = None) -> None:
    """Refuse a suffix that names no format, or a place that cannot be written to."""
    check_writable(path)
    _format_for(path, format)


def _write_file(contents: Contents, path: str | os.PathLike[str], format: str | None) -> None:
    if not contents.sample:
        raise InputError(f"Cannot write {path}: the table has no columns.")
    writer = _writer(_format_for(path, format))
    target = Path(path).expanduser()
    is_device = target.exists() and not target.is_file()  # or a pipe; neither may be replaced
    with (
        nullcontext(target) if is_device else atomic_path(path) as scratch,
        scratch.open("wb") as file,
    ):
        if Path(path).suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as zipped:
                writer(zipped, contents)  # type: ignore[arg-type]
        else:
            writer(file, contents)


def write(
    table: Table,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    overwrite: bool = True,
) -> None:
    """Write a table with its units, UCDs, descriptions and provenance.

    The file appears whole or not at all, and `read` gives the table back.

    Parameters
    ----------
    table : astropy.table.Table
    path : str or path-like
        Its suffix names the format: ``.vot``, ``.xml`` or none for VOTable, ``.fits``,
        ``.parquet``, ``.ecsv`` or ``.csv``. A further ``.gz`` compresses.
    format : {"votable", "fits", "parquet", "ecsv", "csv"}, optional
        Overrides the suffix.
    overwrite : bool, default True
        Whether an existing file is replaced.
    """
    check_output(path, format=format)
    if not overwrite and Path(path).expanduser().exists():
        raise InputError(f"Cannot write {path}: it exists, and overwrite is False.")
    _write_file(contents_of(table), path, format)


def write_stream(table: Table, stream: BinaryIO, format: str = "votable") -> None:
    """Write a table to an open binary stream, in a format that `write` knows."""
    _writer(_format_for("", format))(stream, contents_of(table))


def write_chunks(
    tables: Iterable[Table], path: str | os.PathLike[str], *, format: str | None = None
) -> int:
    """Write tables as one, holding only one in memory, and return the number of rows.

    A column that a table lacks is null in its rows. The last table's meta is kept.
    """
    from vo_agn.formats.spool import spooled

    check_output(path, format=format)
    with spooled(tables, Path(path).expanduser().parent) as contents:
        _write_file(contents, path, format)
    return contents.n_rows
