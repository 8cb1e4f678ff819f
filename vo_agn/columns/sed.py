"""Columns that the SED check adds."""

from vo_agn.columns.spec import ColumnSpec

SED_COLUMNS: tuple[ColumnSpec, ...] = ()
