"""Find or start the SAMP hub, with a limit on every wait."""

import http.client
import os
import threading
import time
import xmlrpc.client
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from astropy import log
from pyvo import samp
from pyvo.samp.lockfile_helpers import read_lockfile
from pyvo.samp.utils import ServerProxyPool

from vo_agn.exceptions import ServiceError

LOOPBACK = "127.0.0.1"
POLL_S = 0.2
HUB_TIMEOUT_S = 8.0
HUB_ERRORS = (
    OSError,
    ExpatError,
    http.client.HTTPException,
    xmlrpc.client.Error,
    samp.SAMPClientError,
    samp.SAMPHubError,
)
_SETTING_LOCK = threading.Lock()
_LOCK_URL_PREFIX = "std-lockurl:"
_ADVICE = "Start TOPCAT or Aladin, which each bring a hub, and try again."


class NoHubError(ServiceError):
    """No hub runs, so one may be started."""


class _Transport(xmlrpc.client.Transport):
    def make_connection(self, host: Any) -> http.client.HTTPConnection:
        connection = super().make_connection(host)
        connection.timeout = HUB_TIMEOUT_S
        return connection


def _proxy(url: str) -> xmlrpc.client.ServerProxy:
    return xmlrpc.client.ServerProxy(url, _Transport(), allow_none=True)


class Hub(samp.SAMPHubProxy):
    """pyvo's proxy with timeouts. Its own waits for ever on a hub that has frozen."""

    is_connected = True

    def __init__(self, lock: dict[str, str]) -> None:
        super().__init__()
        self.lockfile = lock
        self.proxy = ServerProxyPool(20, _proxy, lock["samp.hub.xmlrpc.url"].replace("\\", ""))


def _lock_location() -> str:
    variable = os.environ.get("SAMP_HUB")
    if variable is None:
        return str(Path.home() / ".samp")
    if not variable.startswith(_LOCK_URL_PREFIX):
        raise ServiceError(f"SAMP_HUB must start with {_LOCK_URL_PREFIX}, and is {variable!r}.")
    return variable.removeprefix(_LOCK_URL_PREFIX)


def _running_hub() -> Hub:
    location = _lock_location()
    try:
        hub = Hub(read_lockfile(location))
        hub.lockfile["samp.secret"]
    except OSError as error:
        raise NoHubError(f"No SAMP hub is running. {_ADVICE}") from error
    except (ValueError, KeyError) as error:
        raise ServiceError(
            f"No SAMP hub can be reached: its lock file {location} is damaged. Delete it. {_ADVICE}"
        ) from error
    try:
        hub.ping()
    except ConnectionRefusedError as error:
        raise NoHubError(
            f"No SAMP hub is running: the lock file {location} is stale. {_ADVICE}"
        ) from error
    except HUB_ERRORS as error:
        raise ServiceError(
            f"The SAMP hub named in {location} does not answer ({error}). Restart the program "
            "that runs it, or delete that file if it is stale."
        ) from error
    return hub


@contextmanager
def without_internet() -> Iterator[None]:
    """Stop pyvo from requesting google.com, which it does for each new client and hub."""
    # Without the lock, one thread could restore the setting while another relies on it.
    with _SETTING_LOCK, samp.conf.set_temp("use_internet", False):
        yield


@contextmanager
def _quiet_log() -> Iterator[None]:
    # pyvo announces its hub on standard output, where a table may be going.
    level = log.level
    log.setLevel("WARNING")
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def _own_hub() -> Iterator[Hub]:
    with without_internet(), _quiet_log():
        server = samp.SAMPHubServer(addr=LOOPBACK, web_profile=False, label="vo_agn")
        try:
            server.start()
        except OSError as error:
            raise ServiceError(f"Could not start a SAMP hub: {error}") from error
    try:
        yield Hub(server.params)
    finally:
        with _quiet_log():
            server.stop()


@contextmanager
def hub_by(deadline: float, *, start_hub: bool) -> Iterator[Hub]:
    """Give the running hub, a new one that lasts for the block, or one that appears in time."""
    hub = None
    while hub is None:
        try:
            hub = _running_hub()
        except ServiceError as error:
            if start_hub and isinstance(error, NoHubError):
                break
            # A lock file also looks damaged while a starting hub writes it.
            if time.monotonic() >= deadline:
                raise
            time.sleep(POLL_S)
    if hub is not None:
        yield hub
        return
    with _own_hub() as hub:
        yield hub
