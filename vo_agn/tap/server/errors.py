"""What the service tells a client that it will not or cannot serve."""

from http import HTTPStatus

from vo_agn.exceptions import InputError


class RequestError(InputError):
    """A refused request. The client gets the message in a DALI error document."""

    def __init__(self, message: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status
