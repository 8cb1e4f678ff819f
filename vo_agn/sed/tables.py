"""The SED check on users' tables."""

from collections.abc import Mapping
from typing import Any

from astropy.table import Table

from vo_agn.columns import SED_COLUMNS
from vo_agn.photometry.keep import with_input_columns
from vo_agn.photometry.tabulate import to_table
from vo_agn.sed.fit import fit_sources
from vo_agn.sed.grid import bundled_grid
from vo_agn.sources import Sources


def provenance() -> dict[str, list[Any]]:
    """Return the models behind the SED columns and the papers to cite, for a result's metadata."""
    files = (bundled_grid().file,)
    return {
        "models": [
            {"name": file.card["name"], "task": file.card["task"], "sha256": file.sha256}
            for file in files
        ],
        "cite": [paper for file in files for paper in file.card["cite"]],
    }


def fit_sed(table_or_path: Any, *, columns: Mapping[str, str] | None = None) -> Table:
    """Fit each source's spectral energy distribution with stars, dust and an AGN."""
    from vo_agn.formats import read_input
    from vo_agn.photometry.recognise import recognise

    table = read_input(table_or_path)
    fitted = Sources(len(table), fit_sources(recognise(table, columns=columns)))
    return with_input_columns(table, to_table(fitted, SED_COLUMNS))
