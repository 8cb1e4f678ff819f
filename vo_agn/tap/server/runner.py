"""Starts and stops the web server."""

import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import uvicorn

from vo_agn.exceptions import InputError, ServiceError
from vo_agn.tap.server.app import build_app
from vo_agn.tap.server.inputs import Tables, dataset_of, named_tables
from vo_agn.tap.server.limits import Limits
from vo_agn.tap.server.service import Service
from vo_agn.tap.server.tables import ServedTable, TableSet
from vo_agn.tap.server.tap_schema import schema_tables

_GRACE_SECONDS = 1
# A query sent by GET is part of the request's head.
_LONGEST_HEAD_BYTES = 1 << 19


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"The port must be 0 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port} of {host}: {error.strerror}.") from error
    # asyncio does not set this on a socket made so, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _serving(service: Service, listener: socket.socket, host: str) -> Iterator[None]:
    config = uvicorn.Config(
        build_app(service, host),
        loop="asyncio",
        http="h11",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        h11_max_incomplete_event_size=_LONGEST_HEAD_BYTES,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while not server.started:
            thread.join(0.01)
            if not thread.is_alive():
                raise ServiceError("The web server did not start.")
        yield
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def run_in_thread(tables: Tables, host: str, port: int, limits: Limits) -> Iterator[str]:
    """Load the tables and serve them. Yields the service's URL."""
    with _listen(host, port) as listener, tempfile.TemporaryDirectory(prefix="vo-agn-") as folder:
        served = [ServedTable(name, dataset_of(table)) for name, table in named_tables(tables)]
        table_set = TableSet([*served, *schema_tables(served)])
        with (
            closing(Service(table_set, limits, Path(folder))) as service,
            _serving(service, listener, host),
        ):
            address = f"[{host}]" if ":" in host else host
            yield f"http://{address}:{listener.getsockname()[1]}/tap"
