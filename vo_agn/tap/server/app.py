"""The web application: which URL does what."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from http import HTTPStatus
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from vo_agn.exceptions import VOAGNError
from vo_agn.tap.server import pages, vosi
from vo_agn.tap.server.cone_search import cone_order
from vo_agn.tap.server.guard import Guard
from vo_agn.tap.server.jobs import Jobs
from vo_agn.tap.server.parameters import read_parameters
from vo_agn.tap.server.responses import ResultResponse, error_response, xml_response
from vo_agn.tap.server.service import Order, Service, read_order
from vo_agn.tap.server.uws import UWS

_RESULT_IN_MEMORY_BYTES = 4_000_000
_XHTML = "application/xhtml+xml"


async def _on_error(request: Request, error: Any) -> Response:
    if isinstance(error, HTTPException):
        message, status = f"{error.detail} ({request.method} {request.url.path})", error.status_code
    elif isinstance(error, VOAGNError | ClientDisconnect):
        message, status = str(error), getattr(error, "status", HTTPStatus.BAD_REQUEST)
    else:
        message, status = f"The service failed: {error!r}", HTTPStatus.INTERNAL_SERVER_ERROR
    return error_response(message, status, for_cone_search=request.url.path.startswith("/scs/"))


async def _client_leaves(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class _Endpoints:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._tables = service.tables

    async def _answer(self, request: Request, order: Order) -> Response:
        """Finish the result before sending any of it, so that a failure is never half a table."""
        with ExitStack() as on_failure:
            file: Any = on_failure.enter_context(
                tempfile.SpooledTemporaryFile(
                    _RESULT_IN_MEMORY_BYTES, dir=str(self._service.folder)
                )
            )
            work = asyncio.create_task(self._service.write_sync_result(order, file))
            leaving = asyncio.create_task(_client_leaves(request))
            try:
                await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
            finally:
                work.cancel()
                leaving.cancel()
                await asyncio.gather(work, leaving, return_exceptions=True)
            if work.cancelled():
                raise ClientDisconnect
            response = ResultResponse(file, order.output.media_type, overflowed=work.result())
            on_failure.pop_all()
            return response

    async def sync(self, request: Request) -> Response:
        parameters = await read_parameters(request, self._service.limits)
        return await self._answer(request, read_order(parameters))

    async def cone_search(self, request: Request) -> Response:
        parameters = await read_parameters(request, self._service.limits)
        table = self._tables.find(request.path_params["table"], HTTPStatus.NOT_FOUND)
        return await self._answer(request, cone_order(table, parameters))

    def capabilities(self, request: Request) -> Response:
        return xml_response(vosi.capabilities(f"{request.base_url}tap", self._service.limits))

    def availability(self, request: Request) -> Response:
        return xml_response(vosi.availability())

    def tables(self, request: Request) -> Response:
        with_columns = request.query_params.get("detail") != "min"
        return xml_response(vosi.tableset(self._tables, with_columns=with_columns))

    def table(self, request: Request) -> Response:
        table = self._tables.find(request.path_params["table"], HTTPStatus.NOT_FOUND)
        return xml_response(vosi.one_table(table))

    def examples(self, request: Request) -> Response:
        return xml_response(pages.examples_page(self._tables), _XHTML)

    def home(self, request: Request) -> Response:
        return xml_response(pages.home_page(str(request.base_url), self._tables), _XHTML)


def build_app(service: Service, host: str) -> Starlette:
    """Return the ASGI application of a service that listens on `host`."""
    jobs, endpoints = Jobs(service), _Endpoints(service)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await jobs.close()

    routes = [
        Route("/", lambda request: RedirectResponse("/tap")),
        Route("/tap", endpoints.home),
        Route("/tap/sync", endpoints.sync, methods=["GET", "POST"]),
        *UWS(jobs, service.limits).routes(),
        Route("/tap/capabilities", endpoints.capabilities),
        Route("/tap/availability", endpoints.availability),
        Route("/tap/tables", endpoints.tables),
        Route("/tap/tables/{table:path}", endpoints.table),
        Route("/tap/examples", endpoints.examples),
        Route("/scs/{table:path}", endpoints.cone_search, methods=["GET", "POST"]),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, host=host, max_body_bytes=service.limits.upload_bytes)],
        exception_handlers=dict.fromkeys(
            (HTTPException, VOAGNError, ClientDisconnect, Exception), _on_error
        ),
        lifespan=lifespan,
    )
