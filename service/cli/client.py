"""Requests to a server, with every way that they fail put in one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, TypeVar
from urllib.parse import quote

import typer

from service.cli.output import Failure

if TYPE_CHECKING:
    import httpx2
    from pydantic import BaseModel

Reply = TypeVar("Reply", bound="BaseModel")

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 5
REPLY_SECONDS = 120  # a large import or definition takes a while

Url = Annotated[str, typer.Option("--url", envvar="PFWS_URL", metavar="URL", help="The server.")]
ApiKey = Annotated[
    str | None,
    typer.Option(envvar=["PFWS_API_KEY", "PFWS_ADMIN_KEY"], metavar="KEY", help="An API key."),
]


def experiment_path(experiment_id: str) -> str:
    if not experiment_id.strip(".") or "/" in experiment_id or not experiment_id.isprintable():
        raise Failure(f"{experiment_id!r} is not an experiment's id; `pfws status` lists them")
    return f"/experiments/{quote(experiment_id, safe='')}"


@dataclass(frozen=True, slots=True)
class Client:
    url: str
    key: str | None = field(repr=False)

    def call(self, method: str, path: str, kind: type[Reply], **options: Any) -> Reply:
        with self.stream(method, path, **options) as response:
            return self.reply_of(response, kind)

    def reply_of(self, response: "httpx2.Response", kind: type[Reply]) -> Reply:
        try:
            return kind.model_validate_json(response.read())
        except ValueError:
            raise self.foreign(response) from None

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator["httpx2.Response"]:
        """A successful response, with its body still to be read."""
        import httpx2

        timeout = httpx2.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS)
        try:
            with (
                httpx2.Client(base_url=self.url, headers=self._headers(), timeout=timeout) as http,
                http.stream(method, path, **options) as response,
            ):
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            raise Failure(f"--url or PFWS_URL must look like {DEFAULT_URL}") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Failure(
                f"cannot reach {self._address} ({error}); start `pfws serve`, or set PFWS_URL"
            ) from None
        except httpx2.HTTPError as error:
            raise Failure(
                f"the reply from {self._address} is incomplete ({error}); try again"
            ) from None

    def foreign(self, response: "httpx2.Response") -> Failure:
        return Failure(
            f"{self._address} answered {response.status_code} {response.reason_phrase}, but not as"
            " pfws does; check --url or PFWS_URL"
        )

    @property
    def _address(self) -> str:
        """The URL, less any password."""
        scheme, _, rest = self.url.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2]}"

    def _headers(self) -> dict[bytes, bytes]:
        key = (self.key or "").strip()
        if not key.isprintable():
            raise Failure("the API key has a control character; copy it again")
        return {b"X-API-Key": key.encode()} if key else {}

    def _refusal(self, response: "httpx2.Response") -> Failure:
        from service.api.replies import ProblemDetails

        problem = self.reply_of(response, ProblemDetails)
        if problem.code == "unknown_route":
            return self.foreign(response)
        if problem.code == "missing_key":
            return Failure("this server needs an API key; set PFWS_API_KEY")
        return Failure(problem.detail)
