"""An X-ray catalogue for vo_agn, and a classifier that uses it."""

from pathlib import Path

import numpy as np

from vo_agn.columns import ColumnSpec, Kind
from vo_agn.sources import Sources

XRAY = Path(__file__).with_name("xray.toml")


class XrayBright:
    """Flags sources whose X-ray flux exceeds a tenth of their optical flux."""

    name = "xray_bright"
    columns = (ColumnSpec("xray_bright", Kind.FLAG, "src.class", "log(fX/fr) exceeds -1"),)

    def classify(self, sources: Sources) -> dict[str, np.ndarray]:
        """Return each column as an array; masked or NaN is null."""
        flux = sources.columns.get("xray_flux", np.full(len(sources), np.nan))
        ratio = np.ma.log10(flux) + sources.band("r").measured / 2.5 + 5.5
        return {"xray_bright": np.ma.masked_invalid(ratio) > -1}
