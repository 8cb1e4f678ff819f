"""Columns of the North Ecliptic Pole classifier."""

from vo_agn.columns.spec import ColumnSpec, Kind, category, probability
from vo_agn.columns.status import Status

NEP_COLUMNS = (
    ColumnSpec("nep_agn", Kind.FLAG, "src.class", "Selected as an AGN by the NEP classifier"),
    probability("nep_p_agn", "NEP classifier's probability of an AGN, for the field's mix"),
    ColumnSpec("nep_votes", Kind.COUNT, "meta.number", "Votes for AGN, 0 to 21 (poliszczuk2021)"),
    category("nep_status", Status, "meta.code.status", "ok, or why nep_agn is null"),
)
