"""Estimating an experiment's length before running it."""

import asyncio

from fastapi import APIRouter, Request
from starlette.requests import ClientDisconnect

from service.api.guard import GuardedRoute, guarded, runtime_of
from service.planning import Plan, PlanRequest, estimate

router = APIRouter(tags=["Plans"], route_class=GuardedRoute)


@router.post("/plans", **guarded("reader", errors=(413, 422)))
async def create_plan(plan: PlanRequest, request: Request) -> Plan:
    """The paper's lower bound, the best allocation, and the rounds to expect. Nothing is stored."""
    pool = runtime_of(request).plans
    planning = asyncio.create_task(pool.run(estimate, plan))
    leaving = asyncio.create_task(_departure(request))
    try:
        await asyncio.wait([planning, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not planning.done():
            raise ClientDisconnect
        return planning.result()
    finally:
        planning.cancel()
        leaving.cancel()


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
