"""Send a table to the viewers, and stay linked to it there."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
from astropy.table import Row, Table

from vo_agn import formats
from vo_agn.exceptions import InputError, ServiceError
from vo_agn.sky.angles import parse_dec, parse_ra
from vo_agn.viewers.samp import steering
from vo_agn.viewers.samp.connection import (
    HIGHLIGHT,
    SELECT,
    Connection,
    Message,
    connected,
    seconds,
)
from vo_agn.viewers.samp.delivery import LOADED, REFUSED, Outcomes, deliver, recipients
from vo_agn.viewers.samp.outbox import pack
from vo_agn.viewers.values import region_of


def default_name(table: Table) -> str:
    """Name a result for a viewer's list of tables."""
    cone = region_of(table)
    name = f"vo_agn {cone.ra_deg:.4f} {cone.dec_deg:+.4f}" if cone else "vo_agn"
    return f"{name} (simulated)" if table.meta.get("simulated") else name


def _names(to: str | Sequence[str] | None) -> list[str] | None:
    if to is None:
        return None
    names = list(to) if isinstance(to, list | tuple | set) else [to]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"to= must be a client's name or a list of names, not {to!r}.")
    return [str(name) for name in names]


class LinkedView:
    """A table in the viewers, to steer from Python and to get selections back from.

    It takes the arguments of `broadcast`, and sends the table at once. Use it in a ``with`` block,
    or call `close` when done.

    Attributes
    ----------
    table : astropy.table.Table
        The table as it was sent.
    outcomes : dict
        What `broadcast` would have returned.
    """

    def __init__(
        self,
        table: Any,
        to: str | Sequence[str] | None = None,
        *,
        name: str | None = None,
        wait: float | None = 0,
        timeout: float | None = None,
        start_hub: bool = False,
    ) -> None:
        names, wait, timeout = _names(to), seconds(wait, "wait"), seconds(timeout, "timeout")
        self.table: Table = formats.read_input(table)
        if name is None:
            is_path = isinstance(table, str | os.PathLike)
            name = Path(table).name if is_path else default_name(self.table)
        self._changed = threading.Condition()
        self._selected: np.ndarray | None = None
        self._selection_is_new = False
        self._highlighted: int | None = None
        deadline = time.monotonic() + wait
        with ExitStack() as stack:
            link = stack.enter_context(
                connected("vo_agn", "Sends AGN candidates", wait=wait, start_hub=start_hub)
            )
            self._link: Connection | None = link
            peers = recipients(link, names, deadline)
            self._parcel = pack(self.table, str(name))
            self.outcomes: Outcomes = deliver(link, peers, self._parcel, timeout)
            self._peers = [peer for peer in peers if self.outcomes[peer.label] != REFUSED]
            loaded = [peer for peer in peers if self.outcomes[peer.label] == LOADED]
            steering.present(link, loaded, self._parcel)
            for mtype in (SELECT, HIGHLIGHT):
                link.on(mtype, self._receive)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave the hub. The viewers keep the table."""
        self._link = None
        self._cleanup.close()

    def highlight(self, row: int | Row) -> None:
        """Mark one row, given by its number from 0 or as ``view.table[n]``."""
        if np.ndim(number := row.index if isinstance(row, Row) else row) != 0:
            raise InputError("highlight takes one row. For several, use select.")
        (number,) = self._row_numbers([number])
        params = {**self._parcel.reference, "row": str(number)}
        steering.tell(self._open_link(), self._peers, HIGHLIGHT, params)

    def select(self, rows: Any) -> None:
        """Mark rows, given as a mask or as numbers from 0. A null in a mask is not selected."""
        steering.select(self._open_link(), self._peers, self._parcel, self._row_numbers(rows))

    def point_at(self, ra: Any, dec: Any) -> None:
        """Centre the sky views on a position. Bare numbers are degrees."""
        steering.point(self._open_link(), self._peers, parse_ra(ra), parse_dec(dec))

    def selection(self, *, wait: float = 0) -> Table:
        """Return the rows that the user last selected in a viewer.

        With `wait`, wait up to that many seconds for a selection that has not been returned yet.

        Raises
        ------
        ServiceError
            If there is no such selection.
        """
        wait = seconds(wait, "wait")
        with self._changed:
            arrived = not wait or self._changed.wait_for(lambda: self._selection_is_new, wait)
            if self._selected is None or not arrived:
                raise ServiceError(
                    "No viewer has sent a selection. In TOPCAT, pick a subset in "
                    "Views > Row Subsets and broadcast it; in Aladin, drag over the sources."
                )
            self._selection_is_new = False
            return self.table[self._selected]

    @property
    def highlighted(self) -> Row | None:
        """The row that the user last clicked in a viewer, if any."""
        return None if self._highlighted is None else self.table[self._highlighted]

    def _open_link(self) -> Connection:
        if self._link is None:
            raise InputError("This LinkedView is closed.")
        return self._link

    def _row_numbers(self, rows: Any) -> np.ndarray:
        length = len(self.table)
        values = np.ma.atleast_1d(np.ma.asarray(rows))
        if values.dtype.kind == "b":
            if values.shape != (length,):
                raise InputError(f"The mask has {values.size} values for {length} rows.")
            return np.flatnonzero(values.filled(False))
        numbers = np.asarray(values.compressed())
        if len(numbers) and numbers.dtype.kind not in "iu":
            raise InputError("Rows are given as whole numbers or as a mask.")
        if ((numbers < 0) | (numbers >= length)).any():
            raise InputError(f"The table has {length} rows, numbered from 0.")
        return numbers.astype(np.intp)

    def _receive(self, message: Message) -> None:
        link, params = self._link, message.params
        if link is None:
            return
        if not any(params.get(key) == value for key, value in self._parcel.reference.items()):
            link.answer(message, "This is not the table that vo_agn sent.")
            return
        try:
            texts = params["row-list"] if message.mtype == SELECT else [params["row"]]
            rows = self._row_numbers([int(text) for text in texts])
        except (KeyError, TypeError, ValueError) as error:
            link.answer(message, f"Cannot read the rows: {error}")
            return
        with self._changed:
            if message.mtype == SELECT:
                self._selected, self._selection_is_new = np.unique(rows), True
            else:
                self._highlighted = int(rows[0])
            self._changed.notify_all()
        link.answer(message)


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
        Seconds to wait for a viewer to confirm. By default 10, and one more for each 2 MB.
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
    with LinkedView(table, to, name=name, wait=wait, timeout=timeout, start_hub=start_hub) as view:
        return view.outcomes
