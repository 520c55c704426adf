"""What a request must pass before its body is parsed: origin, key, role, team and size."""

import re
from collections.abc import Callable, Coroutine, Mapping
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import limits
from service.access import Caller
from service.api import media, problems
from service.errors import Forbidden, unknown_experiment
from service.experiments.model.definition import ID_PATTERN
from service.runtime.process import Runtime
from service.settings import is_loopback
from service.storage.keys import Role

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
Headers = Mapping[bytes, bytes]
_is_id = re.compile(ID_PATTERN).fullmatch


def guarded(
    *roles: Role,
    errors: tuple[int, ...] = (),
    body_limit: int = limits.MAX_BODY_BYTES,
    bare: bool = False,
    openapi: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Arguments for a route that `admin` and these roles may call.

    A `bare` route's function takes the request and returns the response, and nothing else: it
    parses its own input, which `openapi` must describe. That spares the busiest routes FastAPI's
    argument handling, which costs more than all their other work.
    """
    return {
        "responses": problems.documented(*sorted({401, 403, 500, 503, *errors})),
        "openapi_extra": {
            "x-roles": ["admin", *roles],
            "x-max-body-bytes": body_limit,
            **({"x-bare": True} if bare else {}),
            "security": [{"bearer": []}, {"apiKey": []}],
            **(openapi or {}),
        },
    }


class GuardedRoute(APIRoute):
    """Enforces what `guarded` declares, so that the OpenAPI document cannot disagree with it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.is_bare:
            self.app = _as_asgi(self.get_route_handler())

    @property
    def is_bare(self) -> bool:
        return "x-bare" in (self.openapi_extra or {})

    def get_route_handler(self) -> Handler:
        handle: Handler = self.endpoint if self.is_bare else super().get_route_handler()
        declared = self.openapi_extra or {}
        roles, body_limit = tuple(declared["x-roles"]), declared["x-max-body-bytes"]
        has_body = not {"GET", "HEAD", "DELETE"} & (self.methods or set())

        async def guard(request: Request) -> Response:
            caller = identify(request)
            caller.require(roles)
            if (experiment_id := request.scope["path_params"].get("id")) is not None:
                require_sight(request, experiment_id)
            if has_body:
                request = Request(request.scope, _limited(request, body_limit))
            try:
                return await handle(request)
            except Exception as error:
                await media.blame_labels(request, error)
                raise

        return guard


def _as_asgi(handle: Handler) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        response = await handle(Request(scope, receive))
        await response(scope, receive, send)

    return app


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.scope["state"]["runtime"]
    return runtime


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["pfws.caller"]
    return caller


def identify(request: Request) -> Caller:
    headers: Headers = request.scope["pfws.headers"]
    keyring = runtime_of(request).keyring
    if keyring.is_open:
        _refuse_foreign_pages(headers, request.scope["path"])
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    secret = token.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key")
    caller = request.scope["pfws.caller"] = keyring.identify(secret)
    return caller


def require_sight(request: Request, experiment_id: str) -> None:
    if not _is_id(experiment_id):
        raise unknown_experiment(experiment_id)
    caller_of(request).require_sight(experiment_id)
    request.scope["pfws.experiment"] = experiment_id


def _refuse_foreign_pages(headers: Headers, path: str) -> None:
    """With no key to ask for, only the browser's own headers tell a foreign page from the user."""
    host, origin = headers.get(b"host", b"").decode("latin-1"), headers.get(b"origin")
    try:
        is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        is_local = False
    # An image tag sends no Origin, but can still draw an assignment.
    is_foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
    is_link = path in ("/", "/docs") and headers.get(b"sec-fetch-dest") == b"document"
    if (
        not is_local
        or (is_foreign and not is_link)
        or origin not in (None, f"http://{host}".encode())
    ):
        raise Forbidden(
            "foreign_origin",
            "with no API key configured, pfws answers only at localhost, and no other site's"
            " pages; run `pfws keys create` to lift this",
        )


def _limited(request: Request, limit: int) -> Receive:
    """FastAPI's own limit answers in plain text, where clients expect a problem."""
    declared, received = int(request.scope["pfws.headers"].get(b"content-length", 0)), 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise problems.BodyTooLarge(limit)
        return message

    if declared > limit:
        raise problems.BodyTooLarge(limit)
    return receive
