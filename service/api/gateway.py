"""Around every request: its id, its log line and metrics, and the reply to any error."""

import random
import re
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api import problems
from service.telemetry import logs, metrics

METHODS = frozenset({"GET", "HEAD", "POST", "PATCH", "PUT", "DELETE", "OPTIONS"})
CLIENT_LEFT = 499
_USABLE_ID = re.compile(rb"[A-Za-z0-9._:-]{1,64}")


class Gateway:
    """Plain ASGI: Starlette's `BaseHTTPMiddleware` would halve the request rate."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, sent, status = time.perf_counter(), None, CLIENT_LEFT
        headers = scope["pfws.headers"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _USABLE_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)
        scope["pfws.request_id"] = request_id.decode()

        async def send_marked(message: Message) -> None:
            """The status that was sent is the one on record only once the reply is whole."""
            nonlocal sent, status
            if message["type"] == "http.response.start":
                sent = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"cache-control", scope.get("pfws.cache_control", b"no-store")),
                    (b"x-content-type-options", b"nosniff"),
                ]
            elif sent is not None and not message.get("more_body"):
                status = sent
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            if sent is None:
                await problems.response_to(scope, error)(scope, receive, send_marked)
            else:  # the server tells the client by breaking the connection
                status = problems.details_of(problems.logged_failure(scope, error)).status
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    """The route's template stands for the URL, whose query can name a person."""
    method = scope["method"] if scope["method"] in METHODS else "other"
    route = getattr(scope.get("route"), "path", "other")
    metrics.count_request(method, route, status, seconds)
    if status >= 400 or route not in ("/healthz", "/readyz"):
        caller = scope.get("pfws.caller")
        logs.log_event(
            "request",
            {
                "request_id": scope["pfws.request_id"],
                "method": method,
                "route": route,
                "experiment": scope.get("pfws.experiment"),
                "key": caller and caller.key_id,
                "status": status,
                "ms": round(seconds * 1000, 2),
            },
        )
