"""Adding and retiring arms."""

from fastapi import APIRouter, Request

from service.api.experiments import ExperimentId, view_after
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.views import ExperimentView
from service.experiments.lifecycle.changing import Addition, Retirement

router = APIRouter(prefix="/experiments", tags=["Experiments"], route_class=GuardedRoute)


@router.post("/{id}/arms", **guarded(errors=(404, 409, 413, 422)))
async def add_arms(id: ExperimentId, addition: Addition, request: Request) -> ExperimentView:
    """Add arms. The data and units' assignments stay. Sending it again changes nothing."""
    runtime_of(request).repertoire.require(addition.model_dump_json(), "the arms")
    return await _change(id, addition, request)


@router.post("/{id}/arms/retire", **guarded(errors=(404, 409, 413, 422)))
async def retire_arms(id: ExperimentId, retirement: Retirement, request: Request) -> ExperimentView:
    """From the reply on, nobody is served these arms. Their data stays."""
    return await _change(id, retirement, request)


async def _change(
    experiment_id: str, wanted: Addition | Retirement, request: Request
) -> ExperimentView:
    done = await runtime_of(request).editor.change(experiment_id, wanted, caller_of(request).actor)
    return await view_after(experiment_id, None if done is None else done.work, request)
