"""Tell viewers which rows to mark and where to look."""

from collections.abc import Sequence
from concurrent.futures import wait
from typing import Any

import numpy as np

from vo_agn.sky.cone import Cone
from vo_agn.viewers.samp.connection import POINT, SELECT, Connection, Peer
from vo_agn.viewers.samp.delivery import LOADED, Outcomes, for_each
from vo_agn.viewers.samp.outbox import Parcel
from vo_agn.viewers.values import edge_of, has_columns, is_true, region_of

_ALADIN_SCRIPT = "script.aladin.send"
_REPLY_PATIENCE_S = 3.0
_VIEW_PER_RADIUS = 4.0  # of the width, so that the circle also fits a wide view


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
    # Aladin's own circle stays round, and so misses the sources, where its projection distorts.
    edge = ",".join(f"{ra:.7f},{dec:+.7f}" for ra, dec in zip(*edge_of(cone, 72), strict=True))
    commands = (
        "setconf frame=ICRS",  # scripts are read in the frame on display, which may be Galactic
        "draw newtool(vo_agn_region)",
        "draw mode(radec)",
        f"draw yellow line({edge})",
        f"zoom {cone.radius_deg * _VIEW_PER_RADIUS * 60:.4f}arcmin",
    )
    return "; ".join(commands)


def present(
    connection: Connection, peers: Sequence[Peer], parcel: Parcel, outcomes: Outcomes
) -> None:
    """Show a result that has just been loaded: centre and outline its cone, select its AGN."""
    peers = [peer for peer in peers if outcomes[peer.label] == LOADED]
    if cone := region_of(parcel.table):
        point(connection, peers, cone.ra_deg, cone.dec_deg)
        tell(connection, peers, _ALADIN_SCRIPT, {"script": _aladin_script(cone)})
    if has_columns(parcel.table, "is_agn") and len(parcel.table):
        # Even if empty: it clears the row that the check of arrival left selected.
        select(connection, peers, parcel, np.flatnonzero(is_true(parcel.table, "is_agn")))
