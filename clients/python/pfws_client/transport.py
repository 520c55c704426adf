"""One HTTP request, and what its failure means."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from pfws_client import wire
from pfws_client.clock import ServiceClock, http_date

Reply = TypeVar("Reply")

TIMEOUT = urllib3.Timeout(connect=5, read=20)  # pfws gives up on its database within 15 s
IDLE_CONNECTIONS = 256
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_RETRY_AFTER = 0.1, 2.0, 60.0


@dataclass
class Failure(Exception):
    code: str
    detail: str
    status: int | None = None
    is_temporary: bool = False
    may_be_stored: bool = False  # the service may have done it all the same
    retry_after: float = 0.0

    def pause(self, failures: int) -> float:
        """Seconds to wait after so many in a row. Jitter keeps clients from returning together."""
        longest = min(FIRST_PAUSE * 2.0 ** min(failures, 10), LONGEST_PAUSE)
        return self.retry_after + random.uniform(longest / 2, longest)


def refusal(problem: wire.ProblemDetails) -> Failure:
    status = problem["status"]
    return Failure(problem["code"], problem["detail"], status, is_temporary=status in (429, 503))


class Transport:
    def __init__(self, url: str, api_key: str | None) -> None:
        parts, key = urllib3.util.parse_url(url), (api_key or "").strip()
        if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
            raise ValueError("url must look like http://127.0.0.1:8000")
        if not key.isprintable():
            raise ValueError("api_key has a control character; copy it again")
        headers = {"Content-Type": "application/json"}
        if key:
            headers["X-API-Key"] = key.encode().decode("latin-1")  # goes out as UTF-8
        self.clock = ServiceClock()
        self._prefix = (parts.path or "").rstrip("/")
        self._pool = urllib3.connection_from_url(
            url, headers=headers, timeout=TIMEOUT, retries=False, maxsize=IDLE_CONNECTIONS
        )

    def request(
        self, method: str, path: str, read: Callable[[Any], Reply], body: bytes | None = None
    ) -> Reply:
        """`read` takes the reply's JSON, and raises if it has another shape. Raises `Failure`."""
        try:
            response = self._pool.urlopen(method, self._prefix + path, body, redirect=False)
        except HTTPError as error:
            was_sent = not isinstance(error, ConnectTimeoutError)  # which covers DNS and refusals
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
