"""Handing out actions."""

import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

import pfws_engine as engine
from pfws_engine.hosting import deal, quoted
from service.errors import Invalid, Refusal
from service.experiments import (
    budget,
    duration,
    holdout,
    intake,
    monitoring,
    names,
    policy,
    substituting,
    warnings,
)
from service.experiments.experiment import Experiment
from service.experiments.rounds import Extras, FixedAssignment, Round
from service.experiments.status import Status
from service.experiments.substituting import Visitor
from service.experiments.use_case import Lookups, UseCase
from service.experiments.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Restricted:
    """A visit at which some arms cannot be shown. Any other visit is just its unit, or None."""

    unit: str | None
    exclude: frozenset[str]
    ignores_unknown: bool = False


Visit = str | Restricted | None
Choice = tuple[engine.Assignment | FixedAssignment, Extras]
ANYONE = Visitor(None)


@dataclass(slots=True)
class Served:
    """Without an `assignment_id`, the action is only to be shown, and earns no feedback."""

    experiment: Experiment
    status: Status
    action: tuple[str, ...]
    assignment_id: str | None = None
    expires_at: float | None = None
    is_decision: bool = False


def assign(work: Workspace, visits: list[Visit]) -> list[Served | Refusal]:
    """One action for each visit: a unit's own if it has one, else a new one."""
    checked = [ANYONE if visit is None else _visitor(work.experiment, visit) for visit in visits]
    served = iter(_serve(work, [one for one in checked if isinstance(one, Visitor)]))
    return [next(served) if isinstance(one, Visitor) else one for one in checked]


def unknown_in(experiment: Experiment, exclude: frozenset[str]) -> Refusal | None:
    if unknown := sorted(name for name in exclude if name not in experiment.problem.index):
        return Invalid("unknown_arm", f"exclude: unknown arm {quoted(unknown)}")
    return None


def _visitor(experiment: Experiment, visit: Visit) -> Visitor | Refusal:
    if not isinstance(visit, Restricted):
        return Visitor(visit)
    if not visit.ignores_unknown and (refusal := unknown_in(experiment, visit.exclude)):
        return refusal
    known = (name for name in visit.exclude if name in experiment.problem.index)
    return Visitor(visit.unit, frozenset(known).difference(experiment.retired_at))


def _serve(work: Workspace, visitors: list[Visitor]) -> list[Served]:
    experiment, record = work.experiment, work.record
    if not (policy.is_testing(record) or policy.is_confirming(record)):
        return [_unassigned(work, visitor) for visitor in visitors]

    hopeless = {one for one in {v.excluded for v in visitors} if one and not _allows(work, one)}
    newcomers = {
        place if one.unit is None else experiment.unit_key(one.unit): one
        for place, one in enumerate(visitors)
        if (one.unit is None or work.round_of_unit(one.unit) is None)
        and one.excluded not in hopeless
        and policy.admits(experiment, record, one.unit)
    }
    issued = dict(zip(newcomers, _issue(work, list(newcomers.values())), strict=False))
    if visits := sum(one.unit is not None and names.is_placeholder(one.unit) for one in visitors):
        visits += record.intake.placeholder_visits
        record.intake = replace(record.intake, placeholder_visits=visits)
        monitoring.check_warnings_if_due(work)
    served = []
    for place, one in enumerate(visitors):
        round = issued.get(place) if one.unit is None else work.round_of_unit(one.unit)
        if round is None or not policy.keeps_assignment(record, round):
            served.append(_unassigned(work, one))
        elif action := substituting.for_round(work, round, one):
            served.append(Served(experiment, record.status, action, round.id, round.due_at))
        else:
            served.append(Served(experiment, record.status, ()))
    return served


def _allows(work: Workspace, excluded: frozenset[str]) -> bool:
    """Whether the test and a holdout would both have an action, so that they enrol alike."""
    problem, barred = work.problem, work.problem.mask(excluded, "exclude")
    return all(one.allows(barred) for one in {problem.structure, problem.exploration})


def _unassigned(work: Workspace, visitor: Visitor) -> Served:
    if is_decision := policy.serves_decision(work.record):
        action = substituting.for_decision(work, visitor)
    else:
        action = substituting.for_action(work, policy.fallback(work.record, work.problem), visitor)
    return Served(work.experiment, work.record.status, action, is_decision=is_decision)


def _issue(work: Workspace, visitors: list[Visitor]) -> list[Round]:
    """New assignments for the first visitors, as far as the budget goes."""
    experiment, record = work.experiment, work.record
    drawn: list[Choice] = []
    in_test = 0
    # A budget of cost allows for the dearest action, so cheaper ones leave room for more.
    while more := _draw(work, visitors[len(drawn) :], record.intake.assigned + len(drawn)):
        drawn += more
        if (costs := work.problem.costs) is not None:
            record.spent += sum(costs.of(assignment.action) for assignment, _ in more)
        tested = sum([extras.is_in_test for _, extras in more])
        in_test, record.unanswered = in_test + tested, record.unanswered + tested
    if not drawn:
        return []
    due, issued = work.now + experiment.assignment_seconds, []
    for round_id, visitor, (assignment, extras) in zip(
        _new_ids(work.now, len(drawn)), visitors, drawn, strict=False
    ):
        unit_key = None if visitor.unit is None else experiment.unit_key(visitor.unit)
        issued.append(
            Round(round_id, unit_key, "pending", assignment, {}, work.now, due, None, extras)
        )
        work.save(issued[-1])

    work.assignments_issued += len(issued)
    record.pending += len(issued)
    duration.note_assignments(work)
    if (held := record.holdout) is not None:
        record.holdout = replace(held, pending=held.pending + len(issued) - in_test)
    suspect_after = warnings.suspect_silence(experiment, record)
    record.intake = intake.after_assigning(
        record.intake, len(issued), record.state.assigned, work.now, suspect_after
    )
    if record.next_due_at is None:
        record.next_due_at = due
        work.needs_attention(due)
    monitoring.check_warnings_if_due(work)
    return issued


def _draw(work: Workspace, visitors: list[Visitor], earlier: int) -> list[Choice]:
    """For the first visitors, the holdout's action, the decision or the sampler's choice.

    `earlier` assignments have been drawn before these.
    """
    experiment, record, baseline = work.experiment, work.record, work.problem.baseline or ()
    if not visitors:
        return []
    rng, share = experiment.rng(earlier), experiment.definition.holdout
    held_out = [False] * len(visitors)
    if share is not None:
        held_out = (rng.random(len(visitors)) < share).tolist()
    if record.decision is None:
        for limit in budget.budgets(record.max_rounds, record.max_cost):
            held_out = _within(limit, work, held_out)
    enrolled = list(zip(visitors, held_out, strict=False))
    others = [visitor for visitor, out in enrolled if not out]
    sampled = iter(_sample(work, others, rng) if record.decision is None else ())
    served, kept_out = holdout.extras_of(record, False), holdout.extras_of(record, True)

    def choice(visitor: Visitor, is_held_out: bool) -> Choice:
        if is_held_out:
            return FixedAssignment(substituting.for_action(work, baseline, visitor)), kept_out
        if record.decision is not None:
            return FixedAssignment(substituting.for_decision(work, visitor)), served
        return next(sampled), served

    return [choice(*one) for one in enrolled]


def _within(limit: budget.Budget, work: Workspace, held_out: list[bool]) -> list[bool]:
    """The first visitors' entries, as far as the budget goes. The holdout costs, but is no round.

    Enrolment ends with the test's last place, so that the holdout keeps its share to the end.
    """
    places = budget.places_within(limit, work.record, work.problem)
    takes_place = (limit.field == "max_cost" or not out for out in held_out)
    before_each = accumulate(takes_place, initial=0)
    return [out for out, taken in zip(held_out, before_each, strict=False) if taken < places]


def _sample(
    work: Workspace, visitors: list[Visitor], rng: np.random.Generator
) -> list[engine.Assignment]:
    """The sampler's choices. Those who exclude the same arms are drawn together."""
    record, draw = work.record, engine.assign if work.experiment.is_light else deal
    drawn = {}
    for excluded, count in Counter(visitor.excluded for visitor in visitors).items():
        assignments, record.state = draw(work.problem, record.state, rng, count, exclude=excluded)
        drawn[excluded] = iter(assignments)
    return [next(drawn[visitor.excluded]) for visitor in visitors]


def _new_ids(now: float, count: int) -> list[str]:
    # Ids in time order keep new rows together in the index. The letter keeps them text in
    # a spreadsheet, and the random part makes them unguessable.
    stamp, noise = f"a{int(now * 1000):011x}", secrets.token_hex(8 * count)
    return [stamp + noise[start : start + 16] for start in range(0, len(noise), 16)]


def _named_units(visits: Sequence[Visit]) -> Lookups:
    units = (visit.unit if isinstance(visit, Restricted) else visit for visit in visits)
    return Lookups(units=[unit for unit in units if unit is not None])


ASSIGN = UseCase(assign, _named_units)
