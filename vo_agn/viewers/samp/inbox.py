"""Get the table that another client points to, from this machine only."""

import ipaddress
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from astropy.table import Table
from urllib3.exceptions import HTTPError

from vo_agn.exceptions import InputError
from vo_agn.formats.votable_read import read_votable

MAX_BYTES = 1_000_000_000
TIMEOUT_S = 60.0
_CHUNK_BYTES = 1 << 20


def _is_loopback(host: str | None) -> bool:
    # No name but localhost is trusted: any other could resolve to another machine.
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The table is larger than {MAX_BYTES / 1e6:g} MB. Save it and run 'vo-agn table'."
        )


def _read_file(path: Path) -> bytes:
    if not path.is_file():  # a device or a pipe would never end
        raise InputError(f"{path} does not exist, or is not a plain file.")
    _check_size(path.stat().st_size)
    return path.read_bytes()


def _download(url: str) -> Iterator[bytes]:
    deadline, size = time.monotonic() + TIMEOUT_S, 0
    with requests.Session() as session:
        session.trust_env = False  # no proxy, and no passwords from .netrc
        with session.get(url, timeout=TIMEOUT_S, stream=True, allow_redirects=False) as response:
            if response.status_code != requests.codes.ok:
                raise InputError(f"{url} answered with HTTP status {response.status_code}.")
            while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
                _check_size(size := size + len(chunk))
                if time.monotonic() > deadline:
                    raise InputError(f"{url} took more than {TIMEOUT_S:g} s to send the table.")
                yield chunk


def _content(url: str) -> bytes:
    parts = urlsplit(url)
    # Two slashes start the name of a network share on Windows.
    is_share = url2pathname(parts.path).replace("\\", "/").startswith("//")
    if parts.scheme == "file" and parts.netloc in ("", "localhost") and not is_share:
        return _read_file(Path(url2pathname(parts.path)))
    # Libraries disagree on which host an address with a user name or a backslash names.
    is_plain = not set("@\\") & set(parts.netloc)
    if parts.scheme == "http" and is_plain and _is_loopback(parts.hostname):
        return b"".join(_download(url))
    raise InputError(
        f"vo_agn takes tables only from this machine (file: or http://127.0.0.1), not from {url}. "
        "Load the table into TOPCAT and send it from there."
    )


def receive_table(url: Any) -> Table:
    """Read the VOTable at a ``file:`` or loopback ``http:`` URL."""
    if not isinstance(url, str):
        raise InputError("The message has no url.")
    try:
        content = _content(url)
    except InputError:
        raise
    except (OSError, ValueError, HTTPError) as error:
        raise InputError(f"Cannot read {url}: {error}") from error
    return read_votable(content)
