"""Adding and retiring arms."""

from fastapi import APIRouter, Request

from service.api.experiments import ExperimentId, view_after
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.views import ExperimentView
from service.experiments.lifecycle.changing import Addition, Retirement

router = APIRouter(prefix="/experiments", tags=["Experiments"], route_class=GuardedRoute)


@router.post("/{id}/arms", **guarded(errors=(404, 409, 413, 422)))
async def add_arms(id: ExperimentId, addition: Addition, request: Request) -> ExperimentView:
    """Add arms. The data and units' assignments stay. Sending it again changes nothing.

    New arms need a `cost` if the others have one. It is refused with:

    - `experiment_ended`, after the decision, a hold's end or `stop`.
    - `arm_retired`, for a retired arm's name.
    - `arm_exists`, if the name is taken by an arm with other fields.
    - `arms_unchanged`, for a new `baseline` with no change of arms.
    - `too_many_changes`, past the limit on changes.
    - `invalid_definition`, if the arms do not fit the structure. That includes an arm that would be
      in every action, and with `feedback: total` a new slot.
    """
    runtime_of(request).repertoire.require(addition.model_dump_json(), "the arms")
    return await _change(id, addition, request)


@router.post("/{id}/arms/retire", **guarded(errors=(404, 409, 413, 422)))
async def retire_arms(id: ExperimentId, retirement: Retirement, request: Request) -> ExperimentView:
    """From the reply on, nobody is served these arms. Their data stays.

    It works in any status, and is refused with:

    - `arm_in_use`, for an arm of `serve`, or of the decision while `serve` is not set.
    - `arm_retired`, if it would leave a retired arm in the baseline. Clearing `serve` gets this
      too, once the decision holds a retired arm.
    - `no_action_left`, if every action would hold a retired arm. Add the replacement first. A tree
      must still span its nodes, and a matching keep its size.
    - `arms_unchanged` or `too_many_changes`, as when adding.
    """
    return await _change(id, retirement, request)


async def _change(
    experiment_id: str, wanted: Addition | Retirement, request: Request
) -> ExperimentView:
    done = await runtime_of(request).editor.change(experiment_id, wanted, caller_of(request).actor)
    return await view_after(experiment_id, None if done is None else done.work, request)
