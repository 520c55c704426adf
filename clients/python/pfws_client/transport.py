"""One HTTP request, and what its failure means."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError

from pfws_client import wire
from pfws_client.clock import ServiceClock, http_date
from pfws_client.connections import open_pool

Reply = TypeVar("Reply")

CONNECT_SECONDS = 5
REPLY_SECONDS = 20  # pfws gives up on its database within 15
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_RETRY_AFTER = 0.1, 2.0, 60.0


@dataclass
class Failure(Exception):
    """A request's failure. `code` is the service's, or a cause such as `unreachable`."""

    code: str
    detail: str
    status: int | None = None
    is_temporary: bool = False
    may_be_stored: bool = False  # the service may have done it all the same
    retry_after: float = 0.0

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"

    def pause(self, failures: int) -> float:
        """Seconds to wait after so many in a row. Jitter keeps clients from returning together."""
        longest = min(FIRST_PAUSE * 2.0 ** min(failures, 10), LONGEST_PAUSE)
        return self.retry_after + random.uniform(longest / 2, longest)


def refusal(problem: wire.ProblemDetails) -> Failure:
    status = problem["status"]
    return Failure(problem["code"], problem["detail"], status, is_temporary=status in (429, 503))


def experiment_path(experiment_id: str) -> str:
    return f"/experiments/{quote(experiment_id, safe='')}"


class Transport:
    def __init__(self, url: str, api_key: str | None) -> None:
        parts, key = urllib3.util.parse_url(url), (api_key or "").strip()
        if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
            raise ValueError("url must look like http://127.0.0.1:8000")
        if not key.isprintable():
            raise ValueError("api_key has a control character; copy it again")
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["X-API-Key"] = key.encode().decode("latin-1")  # goes out as UTF-8
        self.clock = ServiceClock()
        self._pool, self._prefix = open_pool(parts)

    def request(
        self,
        method: str,
        path: str,
        read: Callable[[Any], Reply],
        body: bytes | None = None,
        reply_seconds: float = REPLY_SECONDS,
    ) -> Reply:
        """`read` takes the reply's JSON, and raises if it has another shape. Raises `Failure`."""
        try:
            response = self._pool.urlopen(
                method,
                self._prefix + path,
                body,
                self._headers,
                retries=False,
                redirect=False,
                assert_same_host=False,  # the pool may be a proxy's
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=reply_seconds),
            )
        except HTTPError as error:
            cause = error.original_error if isinstance(error, ProxyError) else error
            was_sent = not isinstance(cause, ConnectTimeoutError)  # which covers DNS and refusals
            raise Failure(
                "unreachable", str(error), is_temporary=True, may_be_stored=was_sent
            ) from None
        status = response.status
        self.clock.note_date(response.headers.get("Date"))
        try:
            content: Any = None if status == 204 else json.loads(response.data)
            if status < 300:
                return read(content)
            failure = refusal(content)
        except (ValueError, LookupError, TypeError):
            # Perhaps a proxy with no replica behind it, so the item itself may be sound.
            detail = f"the reply, {status} {response.reason}, is not from pfws"
            failure = Failure(f"http_{status}", detail, status, is_temporary=status != 413)
        failure.may_be_stored = failure.is_temporary and not 300 <= status < 500
        failure.retry_after = _retry_after(response)
        raise failure

    def close(self) -> None:
        self._pool.close()


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    """A date is measured from the reply's own, since this machine's clock may be wrong."""
    header, seconds = response.headers.get("Retry-After", "").strip(), 0.0
    if header.isdecimal():
        seconds = float(header)
    elif (until := http_date(header)) and (now := http_date(response.headers.get("Date"))):
        seconds = max(until - now, 0.0)
    return min(seconds, LONGEST_RETRY_AFTER)
