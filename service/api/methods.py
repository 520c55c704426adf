"""HEAD wherever there is GET, and the methods that a URL allows."""

from collections.abc import Sequence
from copy import copy

from fastapi.routing import APIRoute
from starlette.routing import BaseRoute, Match
from starlette.types import Message, Receive, Scope, Send


def head_routes(routes: Sequence[BaseRoute]) -> list[APIRoute]:
    """Each runs its GET. So a GET that changes anything must have a HEAD route of its own."""
    own = {route.path for route in _taking("HEAD", routes)}
    return [_as_head(route) for route in _taking("GET", routes) if route.path not in own]


def allowed(scope: Scope) -> str:
    """Starlette would name only those of the first route with this path."""
    matching = (one for one in scope["app"].routes if one.matches(scope)[0] != Match.NONE)
    return ", ".join(sorted({method for route in matching for method in route.methods}))


def _taking(method: str, routes: Sequence[BaseRoute]) -> list[APIRoute]:
    return [one for one in routes if isinstance(one, APIRoute) and method in (one.methods or ())]


def _as_head(get: APIRoute) -> APIRoute:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_head(message: Message) -> None:
            if message["type"] == "http.response.start":
                await send(message)
                await send({"type": "http.response.body"})  # which also stops an export

        await get.app(scope, receive, send_head)

    head = copy(get)
    head.methods, head.include_in_schema, head.app = {"HEAD"}, False, app
    return head
