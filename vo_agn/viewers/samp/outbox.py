"""The files that viewers are sent. They outlive the process, since a viewer may read late."""

import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from astropy.table import Table

from vo_agn import config
from vo_agn.atomic import atomic_path
from vo_agn.exceptions import InputError
from vo_agn.formats import write_stream
from vo_agn.viewers.values import region_of

MAX_FILES = 20
MAX_BYTES = 2e9
MAX_AGE_S = 7 * 86400.0
_FILE_NAME = "table.vot"


@dataclass(frozen=True)
class Parcel:
    """A table, and the VOTable of it that viewers load."""

    table: Table
    name: str
    path: Path

    @property
    def reference(self) -> dict[str, str]:
        """The parameters by which SAMP messages name this table."""
        return {"table-id": self.path.parent.name, "url": self.path.as_uri()}


def default_name(table: Table) -> str:
    """Name a result for a viewer's list of tables."""
    cone = region_of(table)
    name = f"vo_agn {cone.ra_deg:.4f} {cone.dec_deg:+.4f}" if cone else "vo_agn"
    return f"{name} (simulated)" if table.meta.get("simulated") else name


def _prune(outbox: Path, newest: Path) -> None:
    """Delete the oldest files that are past any of the three limits."""
    files = {}
    for folder in outbox.glob("vo_agn-*"):
        with suppress(OSError):  # another user's, or pruned by another process just now
            files[folder] = folder.stat().st_mtime, sum(f.stat().st_size for f in folder.iterdir())
    total = 0
    for rank, folder in enumerate(sorted(files, key=files.__getitem__, reverse=True)):
        modified, size = files[folder]
        total += size
        is_old = time.time() - modified > MAX_AGE_S
        if folder != newest and (rank >= MAX_FILES or total > MAX_BYTES or is_old):
            shutil.rmtree(folder, ignore_errors=True)


def pack(table: Table, name: str) -> Parcel:
    """Write a table where only this user can read it."""
    outbox = config.cache_folder().resolve() / "sent"
    try:
        outbox.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="vo_agn-", dir=outbox))
    except OSError as error:
        raise InputError(
            f"Cannot write the file for the viewers in {outbox}: {error.strerror}. "
            "Set VO_AGN_CACHE to a folder that you can write."
        ) from error
    path = folder / _FILE_NAME
    try:
        with atomic_path(path) as scratch, scratch.open("wb") as stream:
            scratch.chmod(0o600)
            write_stream(table, stream)
    finally:
        _prune(outbox, folder)
    return Parcel(table, name, path)
