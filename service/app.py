"""The ASGI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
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
    observations,
    ofrep,
    openapi,
    pages,
    plans,
    units,
)
from service.api.gateway import Gateway
from service.api.routing import LeanFastAPI, routes_of
from service.runtime.process import Runtime
from service.settings import Settings
from service.telemetry import logs, metrics, workers

# More than the requests in flight hold. At the default of 700 they would pass for long-lived, and
# set off a full collection, over every cached experiment, about once a second.
YOUNG_OBJECTS = 20_000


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

    app = LeanFastAPI(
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
    """The busiest come first, since each request tries them in order."""
    modules = (
        assignments,
        feedback,
        events,
        ofrep,
        experiments,
        arms,
        observations,
        exports,
        units,
        activity,
        plans,
        arm_files,
        me,
        health,
        pages,
    )
    return routes_of([*(module.router for module in modules), health.probes, pages.shells])
