"""Handing out actions."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from pfws_engine import InvalidInput
from pfws_engine.hosting import RetiredArm, quoted
from service.errors import Conflict, Invalid, Refusal
from service.experiments.enrolment import drawing, substituting
from service.experiments.enrolment.substituting import Visitor
from service.experiments.model import names, policy
from service.experiments.model.experiment import Experiment
from service.experiments.model.status import Status
from service.experiments.use_case import Append, Lookups
from service.experiments.workspace import Workspace


class Arrival(Struct, frozen=True, gc=False):
    """Someone who needs an action, and cannot be shown the arms in `exclude`.

    If those and the `attributes` are shared with other experiments, unknown names are no mistake.
    """

    unit: str | None = None
    exclude: frozenset[str] = frozenset()
    attributes: Mapping[str, object] | None = None
    is_shared: bool = False


class Served(Struct, gc=False):
    """Without an `assignment_id`, the action is only to be shown, and earns no feedback."""

    experiment: Experiment
    status: Status
    action: tuple[str, ...]
    assignment_id: str | None = None
    expires_at: float | None = None
    is_decision: bool = False


def assign(work: Workspace, arrivals: list[Arrival]) -> list[Served | Refusal]:
    """One action for each: a unit's own if it has one, else a new one."""
    checked = [_visitor(work.experiment, arrival) for arrival in arrivals]
    served = iter(_serve(work, [visitor for visitor in checked if isinstance(visitor, Visitor)]))
    return [next(served) if isinstance(visitor, Visitor) else visitor for visitor in checked]


def preview(experiment: Experiment, status: Status, arms: Sequence[str]) -> Served:
    """For a tester, who is to see an action without entering the test."""
    try:
        return Served(experiment, status, experiment.problem.action(arms, "preview"))
    except RetiredArm as error:
        raise Conflict("arm_retired", str(error)) from None
    except InvalidInput as error:
        is_known = all(name in experiment.problem.index for name in arms)
        raise Invalid("invalid_request" if is_known else "unknown_arm", str(error)) from None


def unknown_in(experiment: Experiment, exclude: frozenset[str]) -> Refusal | None:
    if unknown := sorted(name for name in exclude if name not in experiment.problem.index):
        return Invalid("unknown_arm", f"exclude: unknown arm {quoted(unknown)}")
    return None


def _visitor(experiment: Experiment, arrival: Arrival) -> Visitor | Refusal:
    unit, exclude = arrival.unit, arrival.exclude
    if exclude:
        if not arrival.is_shared and (refusal := unknown_in(experiment, exclude)):
            return refusal
        known = (name for name in exclude if name in experiment.problem.index)
        exclude = frozenset(known).difference(experiment.retired_at)
    unit_key = None if unit is None else experiment.unit_key(unit)
    return Visitor(unit, unit_key, exclude, arrival.attributes, arrival.is_shared)


def _serve(work: Workspace, visitors: list[Visitor]) -> list[Served]:
    experiment, record = work.experiment, work.record
    if not policy.enrols(record):
        return [_unassigned(work, visitor) for visitor in visitors]

    exclusions = {visitor.excluded for visitor in visitors if visitor.excluded}
    hopeless = {excluded for excluded in exclusions if not _allows(work, excluded)}
    newcomers: dict[str | int, Visitor] = {}
    for place, visitor in enumerate(visitors):
        if visitor.excluded not in hopeless and _is_to_enrol(work, visitor):
            newcomers.setdefault(visitor.unit_key or place, visitor)
    new = dict(zip(newcomers, drawing.new_visits(work, list(newcomers.values())), strict=False))
    served = []
    for place, visitor in enumerate(visitors):
        visit = new.get(place) if visitor.unit_key is None else work.visit_of(visitor.unit_key)
        if visitor.unit is not None and names.is_placeholder(visitor.unit):
            work.news.placeholder_visits += 1
        if visit is None or not policy.keeps_assignment(record, visit):
            served.append(_unassigned(work, visitor))
        elif action := substituting.for_visit(work, visit, visitor):
            due_at = experiment.due_at(visit)
            served.append(Served(experiment, record.status, action, visit.id, due_at))
        else:
            served.append(Served(experiment, record.status, ()))
    return served


def _is_to_enrol(work: Workspace, visitor: Visitor) -> bool:
    experiment, unit, removed = work.experiment, visitor.unit, work.removed_units
    if visitor.unit_key is not None and work.visit_of(visitor.unit_key) is not None:
        return False
    if removed and unit is not None and experiment.shared_key(unit) in removed:
        return False
    return policy.admits(experiment, work.record, unit)


def _allows(work: Workspace, excluded: frozenset[str]) -> bool:
    """Whether the test and a holdout would both have an action, so that they enrol alike."""
    problem, barred = work.problem, work.problem.mask(excluded, "exclude")
    return all(structure.allows(barred) for structure in {problem.structure, problem.exploration})


def _unassigned(work: Workspace, visitor: Visitor) -> Served:
    if is_decision := policy.serves_decision(work.record):
        action = substituting.for_decision(work, visitor)
    else:
        action = substituting.for_action(work, policy.fallback(work.record, work.problem), visitor)
    return Served(work.experiment, work.record.status, action, is_decision=is_decision)


def _named_units(experiment: Experiment, arrivals: Sequence[Arrival]) -> Lookups:
    units = [arrival.unit for arrival in arrivals if arrival.unit is not None]
    keys = shared = list(map(experiment.unit_key, units))
    if not experiment.conventions.shares_unit_keys:
        shared = list(map(experiment.shared_key, units))
    return Lookups(unit_keys=keys, shared_keys=shared)


ASSIGN = Append(assign, _named_units)
