"""Estimating an experiment's length before running it."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import ConfigDict, Field

from pfws_engine import InvalidInput, forecast
from pfws_engine.definition.fields import Name, Number, Scale, Spec
from pfws_engine.simulation.forecast import Forecast
from service.api.guard import GuardedRoute, guarded, runtime_of
from service.errors import invalid_definition
from service.experiments.definition import ExperimentDefinition, prepare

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
    return await runtime_of(request).plans.run(_forecast, plan)


def _forecast(plan: PlanRequest) -> Forecast:
    try:
        return forecast(prepare(plan.definition), plan.means, plan.sigmas)
    except InvalidInput as error:
        raise invalid_definition(error) from None
