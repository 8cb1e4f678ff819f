"""Tell viewers which rows to mark and where to look."""

from collections.abc import Sequence
from concurrent.futures import wait
from typing import Any

import numpy as np

from vo_agn.viewers.samp import aladin
from vo_agn.viewers.samp.connection import POINT, SELECT, Connection, Peer
from vo_agn.viewers.samp.delivery import LOADED, Outcomes, for_each
from vo_agn.viewers.samp.outbox import Parcel
from vo_agn.viewers.values import has_columns, is_true, region_of

_REPLY_PATIENCE_S = 3.0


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


def present(
    connection: Connection, peers: Sequence[Peer], parcel: Parcel, outcomes: Outcomes
) -> None:
    """Show a result that has just been loaded: centre and outline its cone, select its AGN."""
    peers = [peer for peer in peers if outcomes[peer.label] == LOADED]
    if cone := region_of(parcel.table):
        point(connection, peers, cone.ra_deg, cone.dec_deg)
        tell(connection, peers, aladin.SCRIPT, aladin.region_script(cone))
    if has_columns(parcel.table, "is_agn") and len(parcel.table):
        # Even if empty: it clears the row that the check of arrival left selected.
        select(connection, peers, parcel, np.flatnonzero(is_true(parcel.table, "is_agn")))
