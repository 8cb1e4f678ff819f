"""Stay linked to a table in the viewers."""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from astropy.table import Row, Table

from vo_agn.exceptions import InputError, ServiceError
from vo_agn.sky.angles import parse_dec, parse_ra
from vo_agn.viewers.samp import steering
from vo_agn.viewers.samp.connection import (
    HIGHLIGHT,
    SELECT,
    Connection,
    Message,
    seconds,
)
from vo_agn.viewers.samp.delivery import REFUSED
from vo_agn.viewers.samp.sending import sent
from vo_agn.viewers.values import column


class LinkedView:
    """A table in the viewers, to steer from Python and to get selections back from.

    It takes the arguments of `broadcast`, and sends the table at once. Use it in a ``with`` block,
    or call `close` when done.

    Attributes
    ----------
    table : astropy.table.Table
        The table as it was sent. Keep its rows in that order.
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
        self._changed = threading.Condition()
        self._selected: np.ndarray | None = None
        self._selection_is_new = False
        self._highlighted: int | None = None
        with ExitStack() as stack:
            link, peers, self._parcel, self.outcomes = stack.enter_context(
                sent(table, to, name, wait, timeout, start_hub)
            )
            # Viewers speak of rows by number, so sorting the caller's table must not move ours.
            self.table: Table = self._parcel.table.copy()
            self._link: Connection | None = link
            self._peers = [peer for peer in peers if self.outcomes[peer.label] != REFUSED]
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
        """Mark one row, given as a row of the result or by its number from 0."""
        numbers = self._row_numbers(row)
        if len(numbers) != 1:
            raise InputError(f"highlight takes one row, not {len(numbers)}. For more, use select.")
        params = {**self._parcel.reference, "row": str(numbers[0])}
        steering.tell(self._open_link(), self._peers, HIGHLIGHT, params)

    def select(self, rows: Any) -> None:
        """Mark rows, given as a mask, as numbers from 0, or as a part of the result.

        A null in a mask is not selected.
        """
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

    def _find(self, rows: Row | Table) -> np.ndarray:
        """Look rows up by name, since their numbers in a slice or sorted copy are not ours."""
        if isinstance(rows, Row) and rows.table is self.table:
            return np.array([rows.index % len(self.table)])
        wanted = np.ma.atleast_1d(np.ma.asarray(column(rows, "source_id"))).tolist()
        names, lookup = column(self.table, "source_id").tolist(), set(wanted)
        found = [number for number, name in enumerate(names) if name in lookup]
        if Counter(names[number] for number in found) != Counter(wanted):
            raise InputError("source_id does not tell which rows these are. Give their numbers.")
        return np.array(found, dtype=np.intp)

    def _row_numbers(self, rows: Any) -> np.ndarray:
        if isinstance(rows, Row | Table):
            return self._find(rows)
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
            if not isinstance(texts, list):
                raise TypeError("row-list must be a list")
            rows = self._row_numbers([int(text) for text in texts])
        except (KeyError, TypeError, ValueError) as error:
            link.answer(message, f"Cannot read the rows: {error}")
            return
        with self._changed:
            if message.mtype == SELECT:
                self._selected, self._selection_is_new = np.unique(rows), True
            else:
                self._highlighted = int(rows[0])
            # Before waking the caller, who may leave the hub at once.
            link.answer(message)
            self._changed.notify_all()
