"""Liveness and readiness, which need no key, and metrics, which do."""

import asyncio
from contextlib import suppress
from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel
from sqlalchemy import Connection

from service.api import problems
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.errors import Forbidden, Unavailable
from service.experiments.model.status import Status
from service.storage import activity, experiments, uptime
from service.telemetry import metrics

PATIENCE_SECONDS = 2.0  # with the database; probes and scrapers give up soon after

probes = APIRouter(tags=["Operations"])
router = APIRouter(tags=["Operations"], route_class=GuardedRoute)


class Health(BaseModel):
    status: Literal["ok"]


@probes.get("/healthz")
async def check_liveness() -> Health:
    """The process answers."""
    return Health(status="ok")


@probes.get("/readyz", responses=problems.documented(503))
async def check_readiness(request: Request) -> Health:
    """The database answers, and takes writes."""
    runtime = runtime_of(request)
    with suppress(TimeoutError):
        await asyncio.wait_for(runtime.database.read(uptime.known_until), PATIENCE_SECONDS)
        if runtime.heartbeat.is_beating and not runtime.failures.are_going_on:
            return Health(status="ok")
    raise Unavailable("database_unavailable", "the database is not taking writes; retry shortly")


@router.get("/metrics", response_class=PlainTextResponse, **guarded("reader"))
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics, summed over this replica's workers."""
    if caller_of(request).team is not None:
        raise Forbidden("forbidden", "metrics cover every team; use a key without a team")
    runtime, stored = runtime_of(request), None
    # The other metrics matter most when the database is away.
    with suppress(Unavailable, TimeoutError):
        counting = runtime.database.read(_count_stored, runtime.webhook is not None)
        stored = await asyncio.wait_for(counting, PATIENCE_SECONDS)
    text = await asyncio.to_thread(metrics.exposition, stored)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _count_stored(connection: Connection, has_webhook: bool) -> metrics.Stored:
    by_status = experiments.count_by_status(connection)
    return metrics.Stored(
        by_status={status: by_status.get(status, 0) for status in get_args(Status)},
        with_warnings=experiments.count_running_with_warnings(connection),
        switched_off=experiments.count_switched_off(connection),
        undelivered=activity.count_undelivered(connection) if has_webhook else 0,
    )
