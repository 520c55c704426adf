"""The ASGI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import copy
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from service.api import (
    activity,
    arm_files,
    arms,
    assignments,
    events,
    experiments,
    exports,
    feedback,
    health,
    me,
    methods,
    observations,
    ofrep,
    openapi,
    pages,
    plans,
)
from service.api.gateway import Gateway
from service.api.guard import GuardedRoute
from service.runtime.process import Runtime
from service.settings import Settings
from service.telemetry import logs, metrics, workers

# More than the requests in flight hold. At the default of 700 they would pass for long-lived, and
# set off a full collection, over every cached experiment, about once a second.
YOUNG_OBJECTS = 20_000


class _LeanFastAPI(FastAPI):
    """With only the middleware that is added to it.

    FastAPI's own five layers cost a tenth of a request, and `Gateway` does their work.
    """

    def build_middleware_stack(self) -> ASGIApp:
        app: ASGIApp = self.router
        for layer, arguments, options in reversed(self.user_middleware):
            app = layer(app, *arguments, **options)
        return app


def create_app(settings: Settings | None = None) -> ASGIApp:
    """The database must be migrated already. `pfws serve` does that first."""
    chosen = settings or Settings()
    logs.configure(chosen.log_level, metrics.LOG_LINES_DROPPED.inc)
    workers.enrol()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Runtime]]:
        runtime = Runtime(chosen, activity.webhook_body)
        async with runtime.running():
            # Start-up objects live for ever. Sparing them each collection shortens the pauses.
            gc.collect()
            gc.freeze()
            gc.set_threshold(YOUNG_OBJECTS)
            yield {"runtime": runtime}
        logs.flush()  # uvicorn ends a worker by a signal

    app = _LeanFastAPI(
        title="pfws",
        version=version("pfws"),
        routes=_routes(),
        lifespan=lifespan,
        # `Gateway` keeps the logs and metrics. Looking for OpenTelemetry would slow every request.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        openapi_url=None,  # `pages` serves it, behind a key
    )
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    app.add_middleware(Gateway)
    return app


def _routes() -> list[BaseRoute]:
    """One flat list, with the busiest routes first: each request tries them in order."""
    modules = (
        assignments,
        feedback,
        events,
        ofrep,
        experiments,
        arms,
        observations,
        exports,
        activity,
        plans,
        arm_files,
        me,
        health,
        pages,
    )
    routers = (*(module.router for module in modules), health.probes, pages.shells)
    routes = [route for router in routers for route in router.routes]
    bare = [route for route in routes if isinstance(route, GuardedRoute) and route.is_bare]
    routes = [*bare, *(_with_exit_stack(route) for route in routes if route not in bare)]
    return [*routes, *methods.head_routes(routes)]


def _with_exit_stack(route: BaseRoute) -> APIRoute:
    """FastAPI's argument handling needs this one of its layers."""
    assert isinstance(route, APIRoute)
    route = copy(route)
    route.app = AsyncExitStackMiddleware(route.app)
    return route
