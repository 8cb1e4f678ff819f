"""Run one ADQL query on a TAP service, as a job if it is too slow otherwise."""

from typing import Any

import pyarrow as pa

from vo_agn.archives import errors
from vo_agn.archives.completeness import Answer, Uploads
from vo_agn.archives.http import Client, Reply
from vo_agn.archives.tap.answers import read_answer
from vo_agn.archives.tap.jobs import run_job
from vo_agn.exceptions import ServiceError


class TAPEndpoint:
    """A TAP service. `is_ours` says that vo_agn wrote the queries, so that they are sound."""

    def __init__(
        self, url: str, client: Client, *, async_job: bool = False, is_ours: bool = True
    ) -> None:
        self.url = url.rstrip("/").removesuffix("/sync")
        self.client = client
        self.async_job = async_job
        self.is_ours = is_ours
        self.csv_schema: pa.Schema | None = None

    def payload(self, query: str, limit: int, *, bulk: bool = False) -> dict[str, Any]:
        """Return the parameters of a request."""
        from pyvo.dal import TAPQuery

        # FORMAT, because TAPVizieR ignores RESPONSEFORMAT.
        extra = {"FORMAT": "csv"} if bulk else {}
        return dict(TAPQuery(self.url, query, maxrec=limit, **extra))

    def ask(self, query: str, *, limit: int, uploads: Uploads = None, bulk: bool = False) -> Answer:
        """Return at most `limit` rows."""
        bulk = bulk and self.csv_schema is not None
        request: dict[str, Any] = {"data": self.payload(query, limit, bulk=bulk)}
        if uploads:
            request["data"]["UPLOAD"] = ";".join(f"{name},param:{name}" for name in uploads)
            request["files"] = {
                name: (f"{name}.xml", content, "application/x-votable+xml")
                for name, content in uploads.items()
            }

        def read(reply: Reply) -> Answer:
            schema = self.csv_schema if bulk else None
            return read_answer(self.client, reply, csv_schema=schema, is_ours=self.is_ours)

        def ask_directly() -> Answer:
            reply = self.client.post(f"{self.url}/sync", **request)
            if 300 <= reply.status < 400:
                reply = self.client.send("GET", reply.location)
            return read(reply)

        def ask_as_job() -> Answer:
            def submit() -> Reply:
                return self.client.post(f"{self.url}/async", **request)

            return run_job(self.client, submit, read, is_ours=self.is_ours)

        if self.async_job:
            return ask_as_job()
        try:
            return self.client.retrying(ask_directly)
        except (errors.ServiceTimeoutError, errors.QueryTooSlowError) as too_slow:
            try:
                answer = ask_as_job()
            except errors.ServiceTimeoutError:
                raise
            except ServiceError as error:
                raise too_slow from error
            self.async_job = True
            return answer
