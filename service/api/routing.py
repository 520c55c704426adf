"""FastAPI, without the layers that would cost a busy route a fifth of its rate."""

from collections.abc import Iterable
from copy import copy

from fastapi import APIRouter, FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api import methods
from service.api.guard import GuardedRoute


class LeanFastAPI(FastAPI):
    """It has only the middleware that is added to it, which sees every request.

    `Gateway` does the work of FastAPI's own five layers.
    """

    def build_middleware_stack(self) -> ASGIApp:
        app = _bare_routes_first(self.router)
        for layer, arguments, options in reversed(self.user_middleware):
            app = layer(app, *arguments, **options)
        return app


def routes_of(routers: Iterable[APIRouter]) -> list[BaseRoute]:
    """One flat list, for a `LeanFastAPI`."""
    declared = (route for router in routers for route in router.routes)
    routes = [route if _is_bare(route) else _with_exit_stack(route) for route in declared]
    return [*routes, *methods.head_routes(routes)]


def _is_bare(route: BaseRoute) -> bool:
    return isinstance(route, GuardedRoute) and route.is_bare


def _with_exit_stack(route: BaseRoute) -> BaseRoute:
    """FastAPI's argument handling needs this one of its layers."""
    assert isinstance(route, APIRoute)
    route = copy(route)
    route.app = AsyncExitStackMiddleware(route.app)
    return route


def _bare_routes_first(router: APIRouter) -> ASGIApp:
    """A route that is declared `bare` needs no more than its pattern to be matched."""
    bare = [one for one in router.routes if isinstance(one, APIRoute) and _is_bare(one)]

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        method = scope.get("method")
        for route in bare:
            if method in (route.methods or ()) and (match := route.path_regex.match(scope["path"])):
                scope["route"], scope["path_params"] = route, match.groupdict()
                return await route.app(scope, receive, send)
        return await router(scope, receive, send)

    return app
