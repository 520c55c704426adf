"""Handing out actions."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import pfws_engine as engine
from pfws_engine.loop import deal
from service.experiments import intake, policy, warnings
from service.experiments.experiment import Experiment
from service.experiments.rounds import Round
from service.experiments.status import Status
from service.experiments.use_case import Lookups, UseCase
from service.experiments.workspace import Workspace


@dataclass(slots=True)
class Served:
    """Without an `assignment_id`, the action is only to be shown, and earns no feedback."""

    experiment: Experiment
    status: Status
    action: tuple[str, ...]
    assignment_id: str | None = None
    expires_at: float | None = None


def assign(work: Workspace, units: list[str | None]) -> list[Served]:
    """One action for each entry: a unit's own if it has one, else a new one."""
    experiment, status = work.experiment, work.record.status
    if not policy.is_enrolling(work.record):
        return [_unassigned(work, unit) for unit in units]

    newcomers = {
        place if unit is None else unit: unit
        for place, unit in enumerate(units)
        if unit is None or work.round_of_unit(unit) is None
    }
    issued = dict(zip(newcomers, _issue(work, list(newcomers.values())), strict=False))
    served = []
    for place, unit in enumerate(units):
        round = issued.get(place) if unit is None else work.round_of_unit(unit)
        if round is None or round.assignment is None:
            served.append(_unassigned(work, unit))
        else:
            served.append(
                Served(experiment, status, round.assignment.action, round.id, round.due_at)
            )
    return served


def _unassigned(work: Workspace, unit: str | None) -> Served:
    action = work.experiment.shuffled(policy.unassigned_action(work.record, work.problem), unit)
    return Served(work.experiment, work.record.status, action)


def _issue(work: Workspace, units: list[str | None]) -> list[Round]:
    """New assignments for the first units, as far as the budget goes."""
    experiment, record = work.experiment, work.record
    units = units[: policy.places_left(record)]
    if not units:
        return []
    draw = engine.assign if experiment.is_light else deal
    rng = experiment.rng(record.state.issued)
    assignments, record.state = draw(work.problem, record.state, rng, len(units))

    due = work.now + experiment.assignment_seconds
    issued = []
    for round_id, unit, assignment in zip(
        _new_ids(work.now, len(units)), units, assignments, strict=True
    ):
        unit_key = None if unit is None else experiment.unit_key(unit)
        issued.append(Round(round_id, unit_key, "pending", assignment, {}, work.now, due))
        work.save(issued[-1])
    suspect_after = warnings.suspect_silence(experiment, work.record)
    record.intake = intake.after_assigning(record.intake, len(issued), work.now, suspect_after)
    work.assignments_issued += len(issued)
    record.pending += len(issued)
    record.unanswered += len(issued)
    if record.next_due_at is None:
        record.next_due_at = due
        work.needs_attention(due)
    return issued


def _new_ids(now: float, count: int) -> list[str]:
    # Ids in time order keep new rows together in the index. The letter keeps them text in
    # a spreadsheet, and the random part makes them unguessable.
    stamp, noise = f"a{int(now * 1000):011x}", secrets.token_hex(8 * count)
    return [stamp + noise[start : start + 16] for start in range(0, len(noise), 16)]


def _named_units(units: Sequence[str | None]) -> Lookups:
    return Lookups(units=[unit for unit in units if unit is not None])


ASSIGN = UseCase(assign, _named_units)
