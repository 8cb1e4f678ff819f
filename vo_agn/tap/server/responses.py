"""HTTP responses."""

import os
from functools import partial
from typing import BinaryIO
from xml.etree.ElementTree import Element

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from vo_agn.tap.server.markup import document, element

VOTABLE = "application/x-votable+xml"
_CHUNK_BYTES = 1 << 20


def xml_response(root: Element, media_type: str = "text/xml", status: int = 200) -> Response:
    """Send a document."""
    return Response(document(root), status, media_type=media_type)


def error_response(message: str, status: int, *, for_cone_search: bool = False) -> Response:
    """Send a DALI error document. Simple cone search has a form of its own, which is added."""
    root = element(
        "VOTABLE",
        element("INFO", ID="Error", name="Error", value=message) if for_cone_search else None,
        element(
            "RESOURCE", element("INFO", message, name="QUERY_STATUS", value="ERROR"), type="results"
        ),
        version="1.4",
        xmlns="http://www.ivoa.net/xml/VOTable/v1.3",
    )
    return xml_response(root, VOTABLE, status)


class ResultResponse(StreamingResponse):
    """Sends a finished result and closes its file. Its length shows a client any cut."""

    def __init__(self, file: BinaryIO, media_type: str, *, overflowed: bool) -> None:
        self._file = file
        headers = {
            "Content-Length": str(file.seek(0, os.SEEK_END)),
            "X-Query-Status": "OVERFLOW" if overflowed else "OK",
        }
        file.seek(0)
        chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
        super().__init__(chunks, headers=headers, media_type=media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            await super().__call__(scope, receive, send)
