"""What Aladin needs beyond standard SAMP."""

from vo_agn.sky.cone import Cone
from vo_agn.viewers.values import edge_of

SCRIPT = "script.aladin.send"
# A comment. Aladin joins the hub before it can load tables, but answers scripts only once it can.
READY_CHECK = {"script": "# vo_agn"}
_VIEW_PER_RADIUS = 4.0  # of the width, so that the circle also fits a wide view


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
