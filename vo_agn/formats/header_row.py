"""Find the header of delimited text, and its delimiter, by the column names that we know."""

import csv
import re
from dataclasses import dataclass

from astropy import units as u

from vo_agn.exceptions import InputError
from vo_agn.photometry.headings import is_known

LINES_SEARCHED = 1000
SPACES = " "
_DELIMITERS = (",", "\t", ";", "|", SPACES)
_NUMBER = re.compile(r"[+-]?[\d.,:]*\d[\d.,: ]*([eE][+-]?\d+)?")
_RULE = re.compile(r"[-=+|,;\t ]*--[-=+|,;\t ]*")


@dataclass(frozen=True)
class Header:
    """How a file's rows are laid out, and how many lines come before them."""

    names: list[str]
    n_lines: int = 1
    delimiter: str = ","
    units: list[str] | None = None


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line."""
    if delimiter == SPACES:
        line = line.replace("\t", " ").strip()
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") or not line.strip(" \t,;")


def _is_unit(cell: str) -> bool:
    unit = u.Unit(cell.strip("()[]"), parse_strict="silent")
    return not _NUMBER.fullmatch(cell) and not isinstance(unit, u.UnrecognizedUnit)


def _units_in(cells: list[str]) -> list[str] | None:
    if any(_NUMBER.fullmatch(cell) for cell in cells):
        return None
    usual = re.compile(r"[(\[]?(mag|deg|degrees?|[mun]?Jy|h:m:s|AB|Vega)[)\]]?", re.I)
    filled = [cell for cell in cells if cell]
    if any(map(usual.fullmatch, filled)) and len(cells) > 1:
        if sum(bool(usual.fullmatch(cell)) or _is_unit(cell) for cell in filled) * 2 >= len(filled):
            return [cell.strip("()[]") for cell in cells]
    return None


def _best_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Prefer the line with most known names, among those as wide as the row that follows."""
    rows = [number for number, line in enumerate(lines) if not _is_comment(line)]
    candidates = []
    for number, line in enumerate(lines[: rows[:30][-1] + 1] if rows else lines):
        following = next((lines[row] for row in rows if row > number), None)
        for delimiter in _DELIMITERS:
            if delimiter in line or delimiter == ",":
                names = split(line.strip().lstrip("#") if _is_comment(line) else line, delimiter)
                if not any(names):
                    continue
                known = sum(map(is_known, names))
                fits = following is None or len(split(following, delimiter)) == len(names)
                if delimiter == SPACES and not (known > 1 or (known and fits)):
                    continue
                is_first_row = bool(rows) and number == rows[0]
                is_data = any(_NUMBER.fullmatch(name) for name in names)
                known = 0 if is_data and not is_first_row and known < 3 else known
                rank = known, bool(known) and fits, is_first_row, delimiter != SPACES, len(names)
                candidates.append((rank, -number, delimiter, names))
    if not candidates:
        raise InputError("It is empty.")
    _, negated, delimiter, names = max(candidates, key=lambda candidate: candidate[:2])
    return -negated, delimiter, names


def find_header(lines: list[str]) -> Header:
    """Find the header among a file's first lines, past titles and comments, with its units."""
    number, delimiter, names = _best_header(lines)
    if not any(map(is_known, names)) and any(re.fullmatch(r"[+-]?\d+[.:]\d.*", n) for n in names):
        raise InputError(
            f"Line {number + 1} holds numbers where the column names should be. "
            "Add a first line such as: name,ra,dec"
        )
    units = None
    for line in lines[number + 1 : number + 3]:
        cells = split(line, delimiter)
        if not units and len(cells) == len(names) and (units := _units_in(cells)):
            number += 1
        elif _RULE.fullmatch(line) and "---" in line:
            number += 1
        else:
            break
    return Header(names, number + 1, delimiter, units)
