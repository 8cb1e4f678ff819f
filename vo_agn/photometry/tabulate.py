"""Working arrays to the astropy tables that users get."""

from collections.abc import Iterable

import numpy as np
from astropy.table import MaskedColumn, Table

from vo_agn.columns import ColumnSpec, Kind
from vo_agn.sources import Sources, is_null


def to_column(spec: ColumnSpec, values: np.ndarray) -> MaskedColumn:
    """Make a described, masked column. What lies under the mask is NaN, "", False or -1."""
    mask = is_null(values)
    if spec.kind is Kind.FLAG:
        values = values == 1
    elif spec.kind is Kind.CATEGORY:
        values = _labelled(spec.labels, values)
    elif spec.kind is not Kind.TEXT:
        values = values.astype(spec.kind.value[0], copy=False)
    column = MaskedColumn(
        np.ma.MaskedArray(values, mask),
        name=spec.name,
        unit=spec.unit,
        description=spec.description,
        meta={"ucd": spec.ucd},
        copy=False,
    )
    column.fill_value = False if spec.kind is Kind.FLAG else spec.kind.value[1]
    if spec.kind is Kind.CATEGORY:
        column.fill_value = ""
    return column


def _labelled(labels: tuple[str, ...], codes: np.ndarray) -> np.ndarray:
    # Only labels in use set the width, since four bytes a letter add up over a million rows.
    used = np.bincount(codes.astype(np.intp) + 1, minlength=len(labels) + 1)[1:] > 0
    names = [label if in_use else "" for label, in_use in zip(labels, used, strict=True)]
    return np.array([*names, ""]).take(codes)


def to_table(sources: Sources, specs: Iterable[ColumnSpec]) -> Table:
    """Make a table with exactly the columns in `specs`."""
    return Table(
        [
            to_column(spec, sources.columns.get(spec.name, spec.kind.nulls(len(sources))))
            for spec in specs
        ],
        copy=False,
    )
