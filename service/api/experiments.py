"""Defining, reading and managing experiments."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from pfws_engine.definition.fields import Spec
from service import limits
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.errors import Forbidden
from service.experiments import judging, lifecycle, registry, views
from service.experiments.definition import ID_PATTERN, Budget, Description, ExperimentDefinition
from service.experiments.views import ExperimentPage, ExperimentSummary, ExperimentView, History
from service.storage import experiments, history
from service.storage.experiments import Status

MOST_POINTS = 200
MOST_ALLOCATIONS = 40_000  # points times arms
LONG_VIEW = 1_000  # arms

ExperimentId = Annotated[str, Path(description="The experiment's id.", examples=["homepage"])]
router = APIRouter(prefix="/experiments", tags=["Experiments"], route_class=GuardedRoute)


class Amendment(Spec):
    """What the guarantee rests on never changes. Null removes a value."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"max_rounds": 50_000}]})

    description: Description | None = None
    max_rounds: Budget | None = None


class Listing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    status: Status | None = None
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE)
    cursor: str | None = Field(None, pattern=ID_PATTERN, description="A page's `next_cursor`.")


_creation = guarded(errors=(404, 409, 413, 422))
_creation["responses"][200] = {"model": ExperimentView, "description": "It exists, as defined."}


@router.post("", status_code=201, **_creation)
async def create_experiment(
    definition: ExperimentDefinition, request: Request, response: Response
) -> ExperimentView:
    """Define an experiment. Sending the same definition again changes nothing."""
    prefix = caller_of(request).prefix
    experiment_id = definition.id or registry.new_id(prefix)
    if not experiment_id.startswith(prefix):
        raise Forbidden(
            "forbidden", f"this key's experiments must have ids that start with {prefix!r}"
        )
    definition = definition.model_copy(update={"id": experiment_id})
    if not await runtime_of(request).registry.create(definition):
        response.status_code = 200
    response.headers["Location"] = f"/experiments/{experiment_id}"
    return await get_experiment(experiment_id, request)


@router.get("", **guarded("reader", errors=(422,)))
async def list_experiments(
    listing: Annotated[Listing, Query()], request: Request
) -> ExperimentPage:
    """In the order of their ids."""
    found = await runtime_of(request).database.read(
        experiments.page,
        caller_of(request).prefix,
        listing.cursor or "",
        listing.status,
        listing.limit + 1,
    )
    page = [ExperimentSummary.of(summary) for summary in found[: listing.limit]]
    return ExperimentPage(
        experiments=page, next_cursor=page[-1].id if len(found) > len(page) else None
    )


@router.get("/{id}", **guarded("reader", errors=(404, 422)))
async def get_experiment(id: ExperimentId, request: Request) -> ExperimentView:
    """The answer so far, the evidence for it, and each arm's estimate."""
    runtime = runtime_of(request)
    experiment, record = await runtime.catalog.current(id)
    definition, problem = registry.as_amended(experiment, record), experiment.problem
    is_long = problem.size > LONG_VIEW
    return await runtime.preparations.run_if(is_long, views.view_of, definition, problem, record)


@router.get("/{id}/history", **guarded("reader", errors=(404, 422)))
async def get_history(id: ExperimentId, request: Request) -> History:
    """Evidence and allocation over time: at most 200 points, and fewer for over 200 arms."""
    runtime = runtime_of(request)
    experiment, record = await runtime.catalog.current(id)
    most = min(MOST_POINTS, MOST_ALLOCATIONS // experiment.problem.size)
    points = await runtime.database.read(history.thinned, record.uid, most - 1)
    if record.judgement.assessment.rounds > record.charted_rounds:
        points.append(judging.point_of(record))
    return views.history_of(experiment.problem, points)


@router.patch("/{id}", **guarded(errors=(404, 413, 422)))
async def amend_experiment(
    id: ExperimentId, amendment: Amendment, request: Request
) -> ExperimentView:
    """Change the description or the budget. Raising a spent budget restarts the experiment."""
    return await _change(id, lifecycle.amend(amendment.model_dump(exclude_unset=True)), request)


@router.post("/{id}/pause", **guarded(errors=(404, 409, 413, 422)))
async def pause_experiment(id: ExperimentId, request: Request) -> ExperimentView:
    """Serve the baseline, or else the leader, and decide nothing. Open windows become void."""
    return await _change(id, lifecycle.pause, request)


@router.post("/{id}/resume", **guarded(errors=(404, 409, 413, 422)))
async def resume_experiment(id: ExperimentId, request: Request) -> ExperimentView:
    """Go on after a pause."""
    return await _change(id, lifecycle.resume, request)


@router.post("/{id}/stop", **guarded(errors=(404, 409, 413, 422)))
async def stop_experiment(id: ExperimentId, request: Request) -> ExperimentView:
    """End it for good, as `inconclusive`."""
    return await _change(id, lifecycle.stop, request)


@router.delete("/{id}", status_code=204, **guarded(errors=(404, 422)))
async def delete_experiment(id: ExperimentId, request: Request) -> None:
    """Delete it, with all its rounds. The id can then be used again."""
    await runtime_of(request).registry.delete(id)


async def _change(experiment_id: str, change: lifecycle.Change, request: Request) -> ExperimentView:
    await runtime_of(request).writer.submit_one(experiment_id, lifecycle.change, change)
    return await get_experiment(experiment_id, request)
