"""The parameters of a request, by DALI's rules."""

import re
from dataclasses import dataclass, field

from starlette.requests import Request

from vo_agn.tap.server.errors import RequestError
from vo_agn.tap.server.limits import Limits

MAX_PARAMETERS = 50
_UTF8_ESCAPED_BYTES = 12  # per character, at most


@dataclass
class Parameters:
    """Values by upper-case name, and the files of a multipart request by their own names."""

    values: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    def get(self, name: str, default: str = "") -> str:
        """Return the value of a parameter that may be given once."""
        given = set(self.values.get(name, [default]))
        if len(given) > 1:
            raise RequestError(f"{name} is given more than once.")
        return given.pop()

    def whole_number(self, name: str, *, smallest: int = 0) -> int | None:
        """Return a parameter as an integer, or None if it is absent."""
        given = self.get(name).strip()
        if not given:
            return None
        if not re.fullmatch(r"[-+]?[0-9]{1,30}", given) or int(given) < smallest:
            raise RequestError(f"{name} must be a whole number from {smallest}, not {given!r}.")
        return int(given)


async def read_parameters(request: Request, limits: Limits) -> Parameters:
    """Gather the parameters in the URL and in the body."""
    parameters = Parameters()
    async with request.form(
        max_files=MAX_PARAMETERS,
        max_fields=MAX_PARAMETERS,
        max_part_size=limits.query_characters * _UTF8_ESCAPED_BYTES,
    ) as form:
        for name, value in (*request.query_params.multi_items(), *form.multi_items()):
            if isinstance(value, str):
                parameters.values.setdefault(name.upper(), []).append(value)
            else:
                parameters.files[name] = await value.read()
    return parameters
