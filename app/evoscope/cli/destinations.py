"""Where a courier delivers to. Both places take the REST API's bodies, and refuse as it does."""

from typing import Any, Protocol

from evoscope.client import Client, EvoscopeError, Unreachable
from evoscope.client.shapes import ENDED


class Destination(Protocol):
    def open(self, body: bytes) -> int: ...

    def report(self, run_id: int, body: bytes) -> None: ...

    def finish(self, run_id: int, body: bytes) -> None: ...

    def has_ended(self, run_id: int) -> bool: ...


def destination_of(url: str | None) -> Destination:
    if url is None:
        # The service's code is slow to import, and a server's reporters need none of it.
        from evoscope.cli.local_reports import LocalReports

        return LocalReports()
    client = Client()
    if client.url != url:
        # The token at hand is for another server, and must not be shown to this one.
        raise EvoscopeError(f"This run is for {url}. Set EVOSCOPE_URL and EVOSCOPE_TOKEN for that server.")
    return Server(client)


class Server:
    def __init__(self, client: Client) -> None:
        self.client = client

    def open(self, body: bytes) -> int:
        return int(self._post("/tracked-runs", body)["id"])

    def report(self, run_id: int, body: bytes) -> None:
        self._post(f"/runs/{run_id}/generations", body)

    def finish(self, run_id: int, body: bytes) -> None:
        self._post(f"/runs/{run_id}/finish", body)

    def has_ended(self, run_id: int) -> bool:
        return self.client.run(run_id)["state"] in ENDED

    def _post(self, path: str, body: bytes) -> Any:
        try:
            answer = self.client.request(
                "POST", path, content=body, headers={"Content-Type": "application/json"}
            )
        except EvoscopeError as error:
            if error.status == 429 or (error.status or 0) >= 500:
                raise Unreachable(str(error), error.status) from None
            raise
        return answer.json()
