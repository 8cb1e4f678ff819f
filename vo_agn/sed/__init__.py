"""The SED check: a CIGALE-like fit of stars, dust and an AGN to each source's photometry."""

from vo_agn.sed.fit import fit_sources
from vo_agn.sed.tables import fit_sed, provenance

__all__ = ["fit_sed", "fit_sources", "provenance"]
