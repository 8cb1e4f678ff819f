"""The pyvo plugin, the TAP service and DaCHS publishing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vo_agn.tap.plugin import AsyncTAPJob, TAPResults, TAPService

__all__ = ["AsyncTAPJob", "TAPResults", "TAPService"]


def __getattr__(name: str) -> Any:
    # Lazy, since the server has no use for pyvo.
    if name in __all__:
        return getattr(import_module("vo_agn.tap.plugin"), name)
    raise AttributeError(f"module 'vo_agn.tap' has no attribute {name!r}")
