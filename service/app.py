"""The ASGI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI

from service.api import (
    assignments,
    experiments,
    feedback,
    health,
    observations,
    ofrep,
    openapi,
    plans,
    problems,
)
from service.api.gateway import Gateway
from service.runtime import Runtime
from service.settings import Settings
from service.telemetry import logs


def create_app(settings: Settings | None = None) -> FastAPI:
    """The database must be migrated already. `pfws serve` does that first."""
    chosen = settings or Settings()
    logs.configure(chosen.log_level)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Runtime]]:
        runtime = Runtime(chosen)
        async with runtime.running():
            # Start-up objects live for ever. Sparing them each collection shortens the pauses.
            gc.collect()
            gc.freeze()
            yield {"runtime": runtime}

    app = FastAPI(
        title="pfws",
        version=version("pfws"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    # Routes are tried in order, so the busiest come first.
    for module in (feedback, assignments, ofrep, experiments, observations, plans, health):
        app.include_router(module.router)
    app.include_router(health.probes)
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    problems.install(app)
    app.add_middleware(Gateway)
    return app
