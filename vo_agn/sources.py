"""The working form of a table: plain arrays under the result's column names.

A null is a value that no comparison mistakes for data (NaN, "" or -1; see `Kind`), so no mask can
be lost on the way to a model.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vo_agn.columns import COLUMNS, NULL_CODE
from vo_agn.columns.bands import BANDS


def null_of(values: np.ndarray) -> float | str | int:
    """Return the value that stands for null in a working array."""
    return {"f": np.nan, "U": ""}.get(values.dtype.kind, NULL_CODE)  # type: ignore[return-value]


def is_null(values: np.ndarray) -> np.ndarray:
    """Say which values of a working array are null."""
    return np.isnan(values) if values.dtype.kind == "f" else values == null_of(values)


class Magnitudes(NamedTuple):
    """One band of many sources. A measurement without an error has NaN for it."""

    value: np.ndarray
    error: np.ndarray
    is_limit: np.ndarray

    @property
    def measured(self) -> np.ndarray:
        """The magnitudes, with NaN in place of upper limits."""
        return np.where(self.is_limit, np.float32(np.nan), self.value)


class Sources:
    """Columns of equal length. A result column that is not held reads as all null.

    Instances share arrays, so never change one in place.
    """

    def __init__(self, length: int, columns: Mapping[str, np.ndarray] | None = None) -> None:
        self._length = length
        self.columns: dict[str, np.ndarray] = dict(columns or {})

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.columns:
            return self.columns[name]
        return COLUMNS[name].kind.nulls(self._length)

    def has_band(self, key: str) -> bool:
        """Say whether a column of magnitudes in this band is held."""
        return BANDS[key].column_names[0] in self

    def band(self, key: str) -> Magnitudes:
        """Return one band's magnitudes, in the band's own system."""
        value, error, limit = BANDS[key].column_names
        return Magnitudes(self[value], self[error], self[limit] == 1)

    def with_columns(self, columns: Mapping[str, np.ndarray]) -> "Sources":
        """Return these sources with columns added or replaced."""
        return Sources(self._length, {**self.columns, **columns})

    def select(self, rows: np.ndarray | slice) -> "Sources":
        """Return the rows picked by a mask, a slice or row numbers."""
        if isinstance(rows, slice):
            length = len(range(self._length)[rows])
            return Sources(length, {name: values[rows] for name, values in self.columns.items()})
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Sources(
            len(rows), {name: values.take(rows) for name, values in self.columns.items()}
        )

    def take(self, rows: np.ndarray) -> "Sources":
        """Return the numbered rows, and a row of nulls for each -1."""
        padded = {
            name: np.append(values, np.array(null_of(values), dtype=values.dtype))
            for name, values in self.columns.items()
        }
        return Sources(len(rows), {name: values[rows] for name, values in padded.items()})

    @classmethod
    def concatenate(cls, parts: Sequence["Sources"]) -> "Sources":
        """Stack rows. A column that only some parts hold is null in the others."""
        examples = {name: values for part in parts for name, values in part.columns.items()}

        def column_of(part: Sources, name: str) -> np.ndarray:
            if name in part:
                return part[name]
            return np.full(len(part), null_of(examples[name]), dtype=examples[name].dtype)

        stacked = {name: np.concatenate([column_of(p, name) for p in parts]) for name in examples}
        return cls(sum(map(len, parts)), stacked)
