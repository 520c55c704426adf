"""Finding, removing and erasing visitors. Units go in bodies, to keep them out of proxies' logs."""

from collections.abc import Mapping

from fastapi import APIRouter, Request
from pydantic import Field

from pfws_engine.hosting import Spec
from service import limits
from service.api.fields import Unit
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.replies import UnitAssignment, UnitRecord, UnitsReceipt, Unreached
from service.api.views import moment
from service.errors import Refusal
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import REWARD, WHOLE, name_in
from service.experiments.model.visit import Visit

router = APIRouter(prefix="/units", tags=["Units"], route_class=GuardedRoute)


class OneUnit(Spec):
    unit: Unit


class UnitList(Spec):
    units: list[Unit] = Field(min_length=1, max_length=limits.MAX_BATCH, fail_fast=True)


@router.post("/lookup", **guarded(errors=(413, 422)))
async def look_up_unit(wanted: OneUnit, request: Request) -> UnitRecord:
    """A unit's assignments, with all that they hold. It enrols nobody."""
    runtime = runtime_of(request)
    found = await runtime.units.look_up(wanted.unit, runtime.secret, caller_of(request))
    return UnitRecord(
        removed=found.is_removed,
        assignments=[_assignment(*pair) for pair in found.visits],
        unreached=_unreached(found.unreached),
    )


@router.post("/remove", **guarded(errors=(413, 422)))
async def remove_units(wanted: UnitList, request: Request) -> UnitsReceipt:
    """For bots and staff: their rounds leave every figure, and they are not enrolled again."""
    runtime = runtime_of(request)
    return _receipt(await runtime.units.remove(wanted.units, runtime.secret, caller_of(request)))


@router.post("/erase", **guarded(errors=(413, 422)))
async def erase_units(wanted: UnitList, request: Request) -> UnitsReceipt:
    """Delete their digests, event ids, attributes and any removal. The figures stay."""
    runtime = runtime_of(request)
    return _receipt(await runtime.units.erase(wanted.units, runtime.secret, caller_of(request)))


def _assignment(experiment: Experiment, visit: Visit) -> UnitAssignment:
    rewards = dict(visit.values.get(REWARD, {}))
    return UnitAssignment(
        experiment_id=experiment.id,
        assignment_id=visit.id,
        action=list(visit.action),
        holdout=visit.group.is_held_out,
        status=visit.status,
        assigned_at=moment(visit.assigned_at),
        expires_at=moment(experiment.due_at(visit)),
        attributes=visit.attributes,
        reward=rewards.pop(WHOLE, None),
        rewards=rewards,
        metrics={name_in(key): own[WHOLE] for key, own in visit.values.items() if key != REWARD},
        event_ids=list(dict.fromkeys(filter(None, (event.event_id for event in visit.events)))),
    )


def _receipt(outcomes: Mapping[str, int | Refusal]) -> UnitsReceipt:
    rounds = {id: count for id, count in outcomes.items() if isinstance(count, int) and count}
    return UnitsReceipt(rounds=rounds, unreached=_unreached(outcomes))


def _unreached(outcomes: Mapping[str, int | Refusal]) -> list[Unreached]:
    return [
        Unreached(experiment_id=id, code=outcome.code, detail=outcome.detail)
        for id, outcome in outcomes.items()
        if isinstance(outcome, Refusal)
    ]
