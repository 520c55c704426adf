"""Estimating an experiment's length before running it."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import ConfigDict, Field
from starlette.requests import ClientDisconnect

from pfws_engine.definition.fields import Name, Number, Scale, Spec
from pfws_engine.simulation.forecast import Forecast
from service.api.guard import GuardedRoute, guarded, runtime_of
from service.experiments.definition import ExperimentDefinition
from service.planning import estimate

router = APIRouter(tags=["Plans"], route_class=GuardedRoute)


class PlanRequest(Spec):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "definition": {
                        "structure": {"kind": "top_m", "m": 1},
                        "arms": ["old", "new"],
                        "reward": {"model": "bernoulli"},
                    },
                    "means": {"old": 0.10, "new": 0.12},
                }
            ]
        }
    )

    definition: ExperimentDefinition
    means: dict[Name, Number] = Field(fail_fast=True, description="A guess of each arm's mean.")
    sigmas: Scale | Annotated[dict[Name, Scale], Field(fail_fast=True)] | None = Field(
        default=None,
        description="A guess of the rewards' standard deviation, for all arms or for each. Needed"
        " for `gaussian` without `sigma`; for `bounded`, the default is the widest possible.",
    )


@router.post("/plans", **guarded("reader", errors=(413, 422)))
async def create_plan(plan: PlanRequest, request: Request) -> Forecast:
    """The paper's lower bound, the best allocation, and the rounds to expect. Nothing is stored."""
    pool = runtime_of(request).plans
    planning = asyncio.create_task(pool.run(estimate, plan.definition, plan.means, plan.sigmas))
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
