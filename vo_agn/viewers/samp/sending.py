"""Send a table to the viewers."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from vo_agn import formats
from vo_agn.exceptions import InputError
from vo_agn.viewers.samp import steering
from vo_agn.viewers.samp.connection import Connection, Peer, connected, seconds
from vo_agn.viewers.samp.delivery import Outcomes, deliver, recipients
from vo_agn.viewers.samp.outbox import Parcel, default_name, pack


class Sent(NamedTuple):
    """A table that has been sent, and the connection that sent it."""

    link: Connection
    peers: list[Peer]
    parcel: Parcel
    outcomes: Outcomes


def _names(to: str | Sequence[str] | None) -> list[str] | None:
    if to is None:
        return None
    names = list(to) if isinstance(to, list | tuple | set) else [to]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"to= must be a client's name or a list of names, not {to!r}.")
    return [str(name) for name in names]


@contextmanager
def sent(
    source: Any,
    to: str | Sequence[str] | None,
    name: str | None,
    wait: float | None,
    timeout: float | None,
    start_hub: bool,
) -> Iterator[Sent]:
    """Do what `broadcast` does, and stay on the hub for the length of the block."""
    names, wait, timeout = _names(to), seconds(wait, "wait"), seconds(timeout, "timeout")
    table = formats.read_input(source)
    if not table.colnames:
        raise InputError("The table has no columns, so there is nothing to send.")
    if name is None:
        name = Path(source).name if isinstance(source, str | os.PathLike) else default_name(table)
    deadline = time.monotonic() + wait
    with connected("vo_agn", "Sends AGN candidates", wait=wait, start_hub=start_hub) as link:
        peers = recipients(link, names, deadline)
        parcel = pack(table, str(name))
        outcomes = deliver(link, peers, parcel, timeout)
        steering.present(link, peers, parcel, outcomes)
        yield Sent(link, peers, parcel, outcomes)


def broadcast(
    table: Any,
    to: str | Sequence[str] | None = None,
    *,
    name: str | None = None,
    wait: float | None = 0,
    timeout: float | None = None,
    start_hub: bool = False,
) -> Outcomes:
    """Send a table to TOPCAT, Aladin or any other SAMP client, and confirm that it arrived.

    The AGN arrive as a selection, and Aladin is centred on the cone and draws it.

    Parameters
    ----------
    table : astropy.table.Table, pandas.DataFrame or path
        A result, or any other table. Viewers get a private VOTable copy, which outlives the call.
    to : str or list of str, optional
        Names of clients, in any letter case. By default, every viewer.
    name : str, optional
        What the viewers call the table.
    wait : float, optional
        Seconds to wait for a hub and for the viewers to appear.
    timeout : float, optional
        Seconds to wait for a viewer to confirm. By default 10, and one more for each MB.
    start_hub : bool, optional
        If no hub runs, run one on loopback until the table is sent. Use it with `wait`.

    Returns
    -------
    dict
        ``{client name: "loaded" | "refused" | "unconfirmed"}``. A second client of the same name
        is ``"NAME (2)"``. The attribute ``reasons`` says why a client is not ``loaded``.

    Raises
    ------
    ServiceError
        If there is no hub, no viewer, or no client of a name in `to`. Nothing was sent.
    """
    with sent(table, to, name, wait, timeout, start_hub) as sending:
        return sending.outcomes
