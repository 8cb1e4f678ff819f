"""What Aladin needs beyond standard SAMP."""

import numpy as np
from astropy.table import Table

from vo_agn.exceptions import InputError
from vo_agn.photometry.recognise import recognise
from vo_agn.sky.angles import separation_deg
from vo_agn.sky.cone import Cone
from vo_agn.viewers.values import edge_of

SCRIPT = "script.aladin.send"
# A comment. Aladin joins the hub before it can load tables, but answers scripts only once it can.
READY_CHECK = {"script": "# vo_agn"}
_VIEW_PER_RADIUS = 4.0  # of the width, so that the circle also fits a wide view
_LEAST_FIELD_ARCMIN = 7.0
_ROWS_SEARCHED = 1000


def region_script(cone: Cone) -> dict[str, str]:
    """Return the message that outlines a cone and zooms to it."""
    # Aladin's own circle stays round, and so misses the sources, where its projection distorts.
    edge = ",".join(f"{ra:.7f},{dec:+.7f}" for ra, dec in zip(*edge_of(cone, 72), strict=True))
    commands = (
        "setconf frame=ICRS",  # scripts are read in the frame on display, which may be Galactic
        "draw newtool(vo_agn_region)",
        "draw mode(radec)",
        f"draw yellow line({edge})",
        f"zoom {cone.radius_deg * _VIEW_PER_RADIUS * 60:.4f}arcmin",
    )
    return {"script": "; ".join(commands)}


def target_element(table: Table) -> bytes:
    """Return a VOTable element that names the field, for a table whose field Aladin cannot find.

    Aladin 12.0 fails on a table of one row, and shows nothing if the first row has no position.
    """
    try:
        head = recognise(table[:_ROWS_SEARCHED])
    except InputError:
        return b""
    placed = np.isfinite(head["ra"] + head["dec"])
    if not placed.any() or (placed[0] and len(table) > 1):
        return b""
    ra, dec = head["ra"][placed], head["dec"][placed]
    radius = max(60 * separation_deg(ra[0], dec[0], ra, dec).max(), _LEAST_FIELD_ARCMIN)
    target = f"{ra[0]:.6f}{dec[0]:+.6f},rm={radius:.1f}"
    return f'<INFO ID="Target" name="-c" value="{target}"/>\n'.encode()
