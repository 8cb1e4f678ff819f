"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vo_agn.exceptions import InputError


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse a destination that cannot be written, before work is spent on it."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {target}: the folder {target.parent} is read-only.")
    return target


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path, which replaces `path` if the block succeeds."""
    target = check_writable(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)
