"""Handing out actions."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import pfws_engine as engine
from pfws_engine.loop import deal
from service.experiments import intake, monitoring, names, policy, warnings
from service.experiments.experiment import Experiment
from service.experiments.rounds import NO_EXTRAS, Extras, Round
from service.experiments.status import Status
from service.experiments.use_case import Lookups, UseCase
from service.experiments.workspace import Workspace

HELD_OUT = Extras(is_held_out=True)


@dataclass(slots=True)
class Served:
    """Without an `assignment_id`, the action is only to be shown, and earns no feedback."""

    experiment: Experiment
    status: Status
    action: tuple[str, ...]
    assignment_id: str | None = None
    expires_at: float | None = None
    is_decision: bool = False


def assign(work: Workspace, units: list[str | None]) -> list[Served]:
    """One action for each entry: a unit's own if it has one, else a new one."""
    experiment, record = work.experiment, work.record
    if not (policy.is_testing(record) or policy.is_confirming(record)):
        return [_unassigned(work, unit) for unit in units]

    newcomers = {
        place if unit is None else experiment.unit_key(unit): unit
        for place, unit in enumerate(units)
        if (unit is None or work.round_of_unit(unit) is None)
        and policy.admits(experiment, record, unit)
    }
    issued = dict(zip(newcomers, _issue(work, list(newcomers.values())), strict=False))
    if visits := sum(unit is not None and names.is_placeholder(unit) for unit in units):
        visits += record.intake.placeholder_visits
        record.intake = replace(record.intake, placeholder_visits=visits)
        monitoring.check_warnings_if_due(work)
    served = []
    for place, unit in enumerate(units):
        round = issued.get(place) if unit is None else work.round_of_unit(unit)
        if round is not None and policy.keeps_assignment(record, round):
            served.append(Served(experiment, record.status, round.action, round.id, round.due_at))
        else:
            served.append(_unassigned(work, unit))
    return served


def _unassigned(work: Workspace, unit: str | None) -> Served:
    action = work.experiment.shuffled(policy.unassigned_action(work.record, work.problem), unit)
    is_decision = work.record.decision is not None and work.record.serve is None
    return Served(work.experiment, work.record.status, action, is_decision=is_decision)


def _issue(work: Workspace, units: list[str | None]) -> list[Round]:
    """New assignments for the first units, as far as the budget goes."""
    experiment, record = work.experiment, work.record
    if not (drawn := _draw(work, units)):
        return []
    due, issued = work.now + experiment.assignment_seconds, []
    for round_id, unit, (assignment, extras) in zip(
        _new_ids(work.now, len(drawn)), units, drawn, strict=False
    ):
        unit_key = None if unit is None else experiment.unit_key(unit)
        issued.append(
            Round(round_id, unit_key, "pending", assignment, {}, work.now, due, None, extras)
        )
        work.save(issued[-1])

    in_test = sum(round.is_in_test for round in issued)
    work.assignments_issued += len(issued)
    record.pending += len(issued)
    record.unanswered += in_test
    if (held := record.holdout) is not None:
        record.holdout = replace(held, pending=held.pending + len(issued) - in_test)
    suspect_after = warnings.suspect_silence(experiment, record)
    record.intake = intake.after_assigning(
        record.intake, len(issued), record.state.issued, work.now, suspect_after
    )
    if record.next_due_at is None:
        record.next_due_at = due
        work.needs_attention(due)
    monitoring.check_warnings_if_due(work)
    return issued


def _draw(work: Workspace, units: list[str | None]) -> list[tuple[engine.Assignment, Extras]]:
    """For each of the first units, the holdout's action, the decision or the sampler's choice."""
    experiment, record, baseline = work.experiment, work.record, work.problem.baseline or ()
    if not units:
        return []
    rng, share = experiment.rng(record.intake.assigned), experiment.definition.holdout
    held_out = [False] * len(units) if share is None else (rng.random(len(units)) < share).tolist()

    def fixed(action: tuple[str, ...], unit: str | None) -> engine.Assignment:
        return engine.Assignment(experiment.shuffled(action, unit))

    if record.decision is not None:
        return [
            (
                fixed(baseline if out else record.decision.action, unit),
                Extras(is_held_out=out, phase="after"),
            )
            for unit, out in zip(units, held_out, strict=True)
        ]
    # Enrolment ends with the test's last place, so that the holdout keeps its share to the end.
    places = policy.places_left(record)
    if places is not None:
        before_each = accumulate((not out for out in held_out), initial=0)
        held_out = [
            out for out, taken in zip(held_out, before_each, strict=False) if taken < places
        ]
    sampled: list[engine.Assignment] = []
    if count := held_out.count(False):
        draw = engine.assign if experiment.is_light else deal
        sampled, record.state = draw(work.problem, record.state, rng, count)
    samples = iter(sampled)
    return [
        (fixed(baseline, unit), HELD_OUT) if out else (next(samples), NO_EXTRAS)
        for unit, out in zip(units, held_out, strict=False)
    ]


def _new_ids(now: float, count: int) -> list[str]:
    # Ids in time order keep new rows together in the index. The letter keeps them text in
    # a spreadsheet, and the random part makes them unguessable.
    stamp, noise = f"a{int(now * 1000):011x}", secrets.token_hex(8 * count)
    return [stamp + noise[start : start + 16] for start in range(0, len(noise), 16)]


def _named_units(units: Sequence[str | None]) -> Lookups:
    return Lookups(units=[unit for unit in units if unit is not None])


ASSIGN = UseCase(assign, _named_units)
