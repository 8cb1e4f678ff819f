"""Failures as both vo_agn's errors and pyvo's, so that code written for either catches them."""

from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def as_pyvo_errors(url: str) -> Iterator[None]:
    """Raise each `ServiceError` as the pyvo error that matches it too."""
    try:
        yield
    except (QueryRefusedError, QueryTooSlowError) as error:
        raise TAPQueryError(str(error), url=url) from error
    except IncompleteResultError as error:
        raise TAPIncompleteError(str(error), url=url) from error
    except ServiceTimeoutError as error:
        raise TAPTimeoutError(str(error), url=url) from error
    except ServiceError as error:
        raise TAPServiceError(str(error), url=url) from error
