"""Failures as both vo_agn's errors and pyvo's, so that code written for either catches them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyvo.dal import DALQueryError, DALServiceError

from vo_agn.archives.errors import QueryRefusedError, QueryTooSlowError, ServiceTimeoutError
from vo_agn.exceptions import IncompleteResultError, ServiceError


class TAPQueryError(DALQueryError, ServiceError):
    """The service refused the query."""


class TAPServiceError(DALServiceError, ServiceError):
    """The service failed."""


class TAPIncompleteError(TAPServiceError, IncompleteResultError):
    """The service gave only part of the result."""


class TAPTimeoutError(TAPServiceError, TimeoutError):
    """The service did not answer before the deadline."""


_COUNTERPARTS: dict[type[ServiceError], Any] = {
    QueryRefusedError: TAPQueryError,
    QueryTooSlowError: TAPQueryError,
    IncompleteResultError: TAPIncompleteError,
    ServiceTimeoutError: TAPTimeoutError,
    ServiceError: TAPServiceError,
}


@contextmanager
def as_pyvo_errors(url: str) -> Iterator[None]:
    """Raise each `ServiceError` as the pyvo error that matches it too."""
    try:
        yield
    except ServiceError as error:
        counterpart = next(both for ours, both in _COUNTERPARTS.items() if isinstance(error, ours))
        raise counterpart(str(error), url=url) from error
