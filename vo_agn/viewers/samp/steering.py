"""Tell viewers which rows to mark and where to look."""

from collections.abc import Sequence
from concurrent.futures import wait
from typing import Any

import numpy as np

from vo_agn.sky.cone import Cone
from vo_agn.viewers.samp.connection import POINT, SELECT, Connection, Peer
from vo_agn.viewers.samp.delivery import for_each
from vo_agn.viewers.samp.outbox import Parcel
from vo_agn.viewers.values import is_true, region_of

_ALADIN_SCRIPT = "script.aladin.send"
_REPLY_PATIENCE_S = 3.0
_VIEW_PER_RADIUS = 2.4


def tell(connection: Connection, peers: Sequence[Peer], mtype: str, params: dict[str, Any]) -> None:
    """Send a message to those clients that take it.

    Their replies are awaited briefly, since a hub keeps no order among messages under way.
    """
    able = [peer for peer in peers if peer.takes(mtype)]
    wait(for_each(able, lambda peer: connection.call(peer, mtype, params)), _REPLY_PATIENCE_S)


def select(connection: Connection, peers: Sequence[Peer], parcel: Parcel, rows: np.ndarray) -> None:
    """Mark the numbered rows."""
    tell(connection, peers, SELECT, {**parcel.reference, "row-list": list(map(str, rows.tolist()))})


def point(connection: Connection, peers: Sequence[Peer], ra_deg: float, dec_deg: float) -> None:
    """Centre the sky views on a position."""
    tell(connection, peers, POINT, {"ra": f"{ra_deg:.7f}", "dec": f"{dec_deg:.7f}"})


def _aladin_script(cone: Cone) -> str:
    centre = f"{cone.ra_deg:.7f} {cone.dec_deg:+.7f}"
    return (
        f"draw mode(radec); draw yellow circle({centre} {cone.radius_deg * 60:.5f}arcmin); "
        f"zoom {cone.radius_deg * _VIEW_PER_RADIUS * 60:.4f}arcmin"
    )


def present(connection: Connection, peers: Sequence[Peer], parcel: Parcel) -> None:
    """Show a result that has just been loaded: centre and outline its cone, select its AGN."""
    if cone := region_of(parcel.table):
        point(connection, peers, cone.ra_deg, cone.dec_deg)
        tell(connection, peers, _ALADIN_SCRIPT, {"script": _aladin_script(cone)})
    agn = np.flatnonzero(is_true(parcel.table, "is_agn"))
    if len(agn):
        select(connection, peers, parcel, agn)
