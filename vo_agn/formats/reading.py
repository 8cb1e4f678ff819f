"""Open any table that a user brings. A file's first bytes tell its format."""

import gzip
import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.table import Table

from vo_agn.exceptions import InputError

MAX_FILE_BYTES = 4 * 10**9
_HEAD_BYTES = 1 << 16
_FORMATS = "VOTable, FITS, CSV, TSV, ECSV, IPAC or Parquet"

PathLike = str | os.PathLike[str]


def _refuse_beyond_limit(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"It holds more than {MAX_FILE_BYTES / 1e9:g} GB, the most that is read at once. "
            "CSV, FITS and Parquet of any size can be streamed: use 'vo-agn survey', or "
            "vo_agn.formats.iter_input."
        )


@dataclass(frozen=True)
class _File:
    """A file that can be read from its start more than once."""

    path: Path
    piped: bytes | None
    is_gzip: bool = False

    @classmethod
    def at(cls, path: Path) -> "_File":
        file = cls(path, None if path.is_file() else _read_at_most(lambda: path.open("rb")))
        return cls(path, file.piped, file.head().startswith(b"\x1f\x8b"))

    def open(self) -> BinaryIO:
        if self.is_gzip:
            return gzip.open(self.path if self.piped is None else io.BytesIO(self.piped))  # type: ignore[return-value]
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)

    def open_natively(self) -> BinaryIO:
        """Open without Python code in between, which Arrow would call from its own threads."""
        import pyarrow as pa

        source = self.path if self.piped is None else pa.py_buffer(self.piped)
        return pa.input_stream(source, compression="gzip" if self.is_gzip else None)

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def in_memory(self) -> "_File":
        """Return this file, within the limit on size, and unzipped."""
        if self.piped is None:
            _refuse_beyond_limit(self.path.stat().st_size)
        return _File(self.path, _read_at_most(self.open)) if self.is_gzip else self

    def read(self) -> bytes:
        return self.path.read_bytes() if self.piped is None else self.piped

    def for_library(self) -> Any:
        return self.path if self.piped is None else io.BytesIO(self.piped)


def _read_at_most(opener: Callable[[], BinaryIO]) -> bytes:
    data = io.BytesIO()
    with opener() as stream:
        while block := stream.read(1 << 24):
            data.write(block)
            _refuse_beyond_limit(data.tell())
    return data.getvalue()


def _format_of(head: bytes) -> str:
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("It is a spreadsheet or a zip archive. Save the table as CSV (UTF-8).")
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if head.startswith(b"SIMPLE  ="):
        return "fits"
    if text.startswith(b"<"):
        return "votable"
    if text.startswith(b"# %ECSV"):
        return "ecsv"
    if b"\0" in head:
        raise InputError(f"It is neither text in UTF-8 nor any of {_FORMATS}.")
    return "ipac" if text.startswith((b"\\", b"|")) and b"|-" not in text else "delimited"


@contextmanager
def _explained(path: PathLike) -> Iterator[Path]:
    """Give the path of an existing file, and name it in whatever goes wrong with reading it."""
    try:
        source = Path(path).expanduser()
        if not source.exists():
            raise InputError("There is no such file.")
        yield source
    except InputError as error:
        raise type(error)(f"Cannot read {path}. {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"Cannot read {path}. It is not UTF-8: save it as CSV (UTF-8).") from error
    except MemoryError as error:
        raise InputError(f"Cannot read {path}. It does not fit in memory.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # each library has its own for a damaged file
        raise InputError(f"Cannot read {path}. It seems damaged: {error}") from error


def _read_ipac(data: bytes) -> Table:
    lines = data.decode("utf-8-sig").splitlines()
    with warnings.catch_warnings(action="ignore"):
        return Table.read(lines, format="ascii.ipac", guess=False)


def _read_parquet(sources: list[Any]) -> Table:
    from vo_agn.formats.parquet import read_parquet, unpacked_bytes

    _refuse_beyond_limit(unpacked_bytes(sources))
    return read_parquet(sources)


def _read(path: Path, *, tidy: bool) -> Table:
    if path.is_dir():
        from vo_agn.formats.parquet import parquet_files

        return _read_parquet(parquet_files(path))
    return _read_file(_File.at(path), tidy=tidy)


def _read_file(file: _File, *, tidy: bool) -> Table:
    file = file.in_memory()
    match _format_of(file.head()):
        case "parquet":
            return _read_parquet([file.for_library()])
        case "fits":
            from vo_agn.formats.fits import iter_fits

            (table,) = iter_fits(file.for_library(), None)
            return table
        case "votable":
            from vo_agn.formats.votable_read import read_votable

            return read_votable(file.read())
        case "ecsv":
            from vo_agn.formats.ecsv import read_ecsv

            return read_ecsv(file.read())
        case "ipac":
            return _read_ipac(file.read())
    from vo_agn.formats.delimited import read_delimited

    return read_delimited(file.open_natively, tidy=tidy)


def read(path: PathLike) -> Table:
    """Read a table. One that `write` wrote comes back as it was.

    Parameters
    ----------
    path : str or path-like
        A VOTable, FITS, Parquet, ECSV, CSV, TSV or IPAC file, gzipped or not, or a folder of
        Parquet files such as a HATS catalogue.

    Raises
    ------
    InputError
        If the file is missing, damaged, cut short or larger than 4 GB.
    """
    with _explained(path) as source:
        return _read(source, tidy=False)


def _from_pandas(frame: Any) -> Table:
    from vo_agn.formats.record import table_of
    from vo_agn.formats.stored import Stored, unboxed

    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for name, series in frame.items():
        mask, dtype = np.array(series.isna()), getattr(series.dtype, "numpy_dtype", series.dtype)
        if dtype is not series.dtype and dtype.kind in "biuf":
            values = series.to_numpy(dtype, na_value=dtype.type(0))
        else:
            values = series.to_numpy()
        if values.dtype.kind == "O":
            plain, mask, is_json = unboxed(values, mask)
            values = values if is_json else plain
        columns.append(Stored(str(name), values, mask))
    return table_of(columns)


def read_input(source: Any) -> Table:
    """Return a user's table, which may be a path, a table, a data frame or a dict of columns.

    The caller's object is never changed, but the result may share its arrays.
    """
    if isinstance(source, str | os.PathLike):
        with _explained(source) as path:
            return _read(path, tidy=True)
    if isinstance(source, Table):
        return Table(source, copy=False, meta=dict(source.meta))
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source)
    if hasattr(source, "to_table"):  # pyvo's results
        return source.to_table()
    if hasattr(source, "__arrow_c_stream__"):
        import pyarrow as pa

        from vo_agn.formats.arrow import from_arrow

        return from_arrow(pa.table(source))
    is_records = isinstance(source, list) and all(isinstance(row, dict) for row in source)
    if isinstance(source, dict) or is_records or getattr(source, "dtype", np.dtype(int)).names:
        try:
            return Table(source)
        except (ValueError, TypeError) as error:
            raise InputError(f"Cannot make a table of this: {error}.") from error
    raise InputError(
        f"A {type(source).__name__} is no table. Give an astropy Table, a pandas DataFrame or "
        f"the path of a {_FORMATS} file."
    )


def _chunks(path: Path, chunk_rows: int) -> Iterator[Table]:
    file = None if path.is_dir() else _File.at(path)
    kind = _format_of(file.head()) if file else "parquet"
    if kind == "delimited" and file:
        from vo_agn.formats.delimited import iter_delimited

        return iter_delimited(file.open_natively, chunk_rows)
    if kind == "parquet" and not (file and file.is_gzip):
        from vo_agn.formats.parquet import iter_parquet, parquet_files

        return iter_parquet([file.for_library()] if file else parquet_files(path), chunk_rows)
    assert file is not None
    if kind == "fits" and not file.is_gzip:
        from vo_agn.formats.fits import iter_fits

        return iter_fits(file.for_library(), chunk_rows)
    table = _read_file(file, tidy=True)
    return (table[start : start + chunk_rows] for start in range(0, len(table) or 1, chunk_rows))


def iter_input(path: PathLike, chunk_rows: int = 250_000) -> Iterator[Table]:
    """Yield a file's rows in order, in tables of at most `chunk_rows`; always at least one.

    CSV, TSV, FITS and Parquet may have any size. Other formats are read whole, as by `read`.
    """
    if chunk_rows < 1:
        raise InputError(f"chunk_rows must be positive, not {chunk_rows}.")
    with _explained(path) as source:
        yield from _chunks(source, chunk_rows)
