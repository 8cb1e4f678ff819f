"""Write CSV in which no text can act as a spreadsheet formula."""

import re
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vo_agn.formats.arrow import arrow_array, text_bytes
from vo_agn.formats.cell_types import printed, strings
from vo_agn.formats.record import Contents, in_slices
from vo_agn.formats.stored import Stored

_ROWS_AT_ONCE = 32_768
_FORMULA = r"'*[ ]*[=+\-@\t\r]"
_NUMBER_OR_ANGLE = r"""^[+-]?(\.?\d[\d.:hdms°'" ]*([eE][+-]?\d+)?|-*)$"""


def _holds_any(cells: pa.Array, characters: bytes) -> bool:
    letters = text_bytes(cells)[0].tobytes()
    return any(character in letters for character in characters)


def _defused(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run, but not before numbers."""
    if not _holds_any(cells, b"=+-@\t\r"):
        return cells
    is_formula = pc.match_substring_regex(cells, f"^{_FORMULA}")
    if not pc.any(is_formula).as_py():
        return cells
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NUMBER_OR_ANGLE))
    return pc.if_else(is_formula, pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def without_apostrophes(cells: pa.Array) -> pa.Array:
    """Undo what the writer does to text that looks like a formula."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")


def _quoted(cells: pa.Array) -> pa.Array:
    # Semicolons and tabs too, since some spreadsheets would start a new cell there.
    if not _holds_any(cells, b',;"\t\r\n#'):
        return cells
    quote, nothing = strings('"', "")
    doubled = pc.replace_substring(cells, '"', '""')
    inside_quotes = pc.binary_join_element_wise(quote, doubled, quote, nothing)
    return pc.if_else(pc.match_substring_regex(cells, r'[,;"\t\r\n#]'), inside_quotes, cells)


def _cells(column: Stored, defuse: bool) -> pa.Array:
    column = column.as_text() if column.values.ndim > 1 else column
    if column.kind != "U":
        return printed(column.values, column.mask)
    cells = arrow_array(column.values, column.mask)
    return _quoted(_defused(cells) if defuse else cells)


def _lines(columns: list[Stored], defuse: bool) -> np.ndarray:
    comma, newline, nothing, empty_cell = strings(",", "\n", "", '""')
    cells = [_cells(columns[0], defuse)]
    run_of_nulls = 0
    for column in [*columns[1:], None]:
        if column and column.is_all_null:
            run_of_nulls += 1
            continue
        if run_of_nulls:
            cells.append(strings("," * (run_of_nulls - 1))[0])
        cells += [_cells(column, defuse)] if column else []
        run_of_nulls = 0
    lines = pc.binary_join_element_wise(*cells, comma, null_handling="replace")
    if len(columns) == 1:  # an empty line would be no row
        lines = pc.if_else(pc.equal(lines, nothing), empty_cell, lines)
    return text_bytes(pc.binary_join_element_wise(lines, nothing, newline))[0]


def write_rows(
    stream: BinaryIO, names: list[str], batches: Iterable[list[Stored]], *, defuse: bool
) -> None:
    """Write a line of names, then the rows."""
    on_one_line = (re.sub(r"[\r\n]+", " ", name) for name in names)
    header = [Stored(name, np.array([name]), np.zeros(1, dtype=bool)) for name in on_one_line]
    for part in ([header], batches):
        for columns in in_slices(part, _ROWS_AT_ONCE):
            stream.write(_lines(columns, defuse).data)


def write_csv(stream: BinaryIO, contents: Contents) -> None:
    """Write CSV: one line of names, and an empty cell for each null."""
    write_rows(stream, [column.name for column in contents.sample], contents.batches, defuse=True)
