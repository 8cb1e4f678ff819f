"""From the parameters of a query to a finished result, within the limits."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

from vo_agn.tap.server.engine import Engine, Stopper
from vo_agn.tap.server.errors import RequestError
from vo_agn.tap.server.limits import Limits
from vo_agn.tap.server.output import BoundedStream, OutputFormat, find_format
from vo_agn.tap.server.parameters import Parameters
from vo_agn.tap.server.tables import TableSet, uploaded_table

LANGUAGES = ("ADQL", "ADQL-2.0", "ADQL-2.1")
_INTERRUPT_EVERY_SECONDS = 0.05


@dataclass(frozen=True)
class Order:
    """What a client asks for."""

    adql: str
    output: OutputFormat
    max_rows: int | None
    uploads: dict[str, bytes] = field(default_factory=dict)
    # UCDs that replace those of the named result columns.
    ucds: dict[str, str] = field(default_factory=dict)


def _uploads(parameters: Parameters) -> dict[str, bytes]:
    uploads: dict[str, bytes] = {}
    for item in filter(str.strip, ";".join(parameters.values.get("UPLOAD", [])).split(";")):
        name, _, location = (part.strip() for part in item.partition(","))
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or not location:
            raise RequestError(f"UPLOAD must be name,param:part with a plain name, not {item!r}.")
        if not location.startswith("param:"):
            raise RequestError("Uploads are inline only (name,param:part). No URL is fetched.")
        if name.lower() in map(str.lower, uploads):
            raise RequestError(f"Two uploads are named {name}.")
        part = location.removeprefix("param:")
        if part in parameters.files:
            uploads[name] = parameters.files[part]
        elif part.upper() in parameters.values:
            uploads[name] = parameters.get(part.upper()).encode()
        else:
            raise RequestError(f"The request has no part {part!r} for the upload {name}.")
    return uploads


def requested_format(parameters: Parameters) -> OutputFormat:
    """Return the format that RESPONSEFORMAT or FORMAT asks for."""
    return find_format(parameters.get("RESPONSEFORMAT") or parameters.get("FORMAT") or "votable")


def read_order(parameters: Parameters) -> Order:
    """Check the parameters of a TAP query."""
    if (request := parameters.get("REQUEST", "doQuery")).lower() != "doquery":
        raise RequestError(f"REQUEST must be doQuery, not {request!r}.")
    if (language := parameters.get("LANG", "ADQL")).upper() not in LANGUAGES:
        raise RequestError(f"The query language {language!r} is unknown. Use LANG=ADQL.")
    if not (adql := parameters.get("QUERY")):
        raise RequestError("The parameter QUERY is missing.")
    return Order(
        adql, requested_format(parameters), parameters.whole_number("MAXREC"), _uploads(parameters)
    )


class Service:
    """The tables, the limits and the threads that answer queries."""

    def __init__(self, tables: TableSet, limits: Limits, folder: Path) -> None:
        self.tables = tables
        self.limits = limits
        self.folder = folder
        self._engine = Engine(limits, folder)
        self._threads = ThreadPoolExecutor(limits.sync_queries + limits.async_queries)
        self._sync_turns = asyncio.Semaphore(limits.sync_queries)

    def close(self) -> None:
        """Wait for the queries, which have been stopped, and free the databases."""
        self._threads.shutdown()
        self._engine.close()

    def _write(self, order: Order, stream: BoundedStream, stopper: Stopper) -> bool:
        uploads = [uploaded_table(name, data) for name, data in order.uploads.items()]
        own_limit = order.max_rows is None or order.max_rows > self.limits.rows
        max_rows = self.limits.rows if own_limit else order.max_rows or 0
        with self._engine.run(
            order.adql, self.tables.including(uploads), max_rows, stopper
        ) as rows:
            rows.relabel(order.ucds)
            order.output.write(rows, stream)
        if rows.overflowed and own_limit and not order.output.marks_overflow:
            raise RequestError(
                f"The result is past the limit of {max_rows} rows, and this format cannot show "
                "that it was cut. Ask for VOTable, or give MAXREC."
            )
        return rows.overflowed

    async def write_result(
        self,
        order: Order,
        file: BinaryIO,
        *,
        seconds: float,
        on_growth: Callable[[int], None] = lambda size: None,
    ) -> bool:
        """Write the whole result and say whether rows were left out. Cancelling stops the query."""
        stopper = Stopper()

        def grow(size: int) -> None:
            stopper.check()
            on_growth(size)

        stream = BoundedStream(file, self.limits.result_bytes, grow)
        work = asyncio.wrap_future(self._threads.submit(self._write, order, stream, stopper))
        try:
            await asyncio.wait([work], timeout=seconds)
            if not work.done():
                raise RequestError(f"The query was stopped at the time limit of {seconds:g} s.")
            return work.result()
        finally:
            while not work.done():
                stopper.stop()
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([work], timeout=_INTERRUPT_EVERY_SECONDS)
            work.exception()  # else asyncio logs it as overlooked

    async def write_sync_result(self, order: Order, file: BinaryIO) -> bool:
        """Wait for a turn, then do as `write_result`."""
        try:
            async with asyncio.timeout(self.limits.sync_seconds):
                await self._sync_turns.acquire()
        except TimeoutError:
            raise RequestError(
                f"The service is at its limit of {self.limits.sync_queries} queries at once.",
                HTTPStatus.SERVICE_UNAVAILABLE,
            ) from None
        try:
            return await self.write_result(order, file, seconds=self.limits.sync_seconds)
        finally:
            self._sync_turns.release()
