"""Handing out actions, and taking them back."""

import secrets
from dataclasses import dataclass

import pfws_engine as engine
from pfws_engine.loop import deal
from service.errors import Conflict, NotFound, Refusal
from service.experiments.catalog import Experiment
from service.experiments.ledger import Ledger
from service.storage.experiments import Status
from service.storage.rounds import Round, unit_key


@dataclass(slots=True)
class Served:
    """Without an `assignment_id`, the action is only to be shown, and earns no feedback."""

    experiment: Experiment
    status: Status
    action: tuple[str, ...]
    assignment_id: str | None = None
    expires_at: float | None = None


def assign(ledger: Ledger, units: list[str | None]) -> list[Served]:
    """One action for each entry: a unit's own if it has one, else a new one."""
    experiment, status = ledger.experiment, ledger.record.status
    fallback = Served(experiment, status, _fallback(ledger))
    if status != "running":
        return [fallback] * len(units)

    newcomers = {
        place if unit is None else unit: unit
        for place, unit in enumerate(units)
        if unit is None or ledger.by_unit(unit) is None
    }
    issued = dict(zip(newcomers, _issue(ledger, list(newcomers.values())), strict=False))
    served = []
    for place, unit in enumerate(units):
        round = issued.get(place) if unit is None else ledger.by_unit(unit)
        if round is None or round.assignment is None:
            served.append(fallback)
        else:
            served.append(
                Served(experiment, status, round.assignment.action, round.id, round.due_at)
            )
    return served


def _fallback(ledger: Ledger) -> tuple[str, ...]:
    leader = ledger.record.judgement.assessment.leader
    return leader if ledger.record.status == "decided" else ledger.problem.baseline or leader


def _issue(ledger: Ledger, units: list[str | None]) -> list[Round]:
    """New assignments for the first units, as far as the budget goes."""
    experiment, record = ledger.experiment, ledger.record
    if record.max_rounds is not None:
        units = units[: max(record.max_rounds - record.rounds - record.unanswered, 0)]
    if not units:
        return []
    draw = engine.assign if experiment.is_light else deal
    rng = experiment.rng(record.state.issued)
    assignments, record.state = draw(ledger.problem, record.state, rng, len(units))

    uid, now, due = experiment.uid, ledger.now, ledger.now + experiment.lifetime
    # Ids in time order keep new rows together in the index. The letter keeps them text in
    # a spreadsheet, and the random part makes them unguessable.
    stamp, noise = f"a{int(now * 1000):011x}", secrets.token_hex(8 * len(units))
    issued = []
    for place, (unit, assignment) in enumerate(zip(units, assignments, strict=True)):
        round_id = stamp + noise[16 * place : 16 * place + 16]
        key = None if unit is None else unit_key(uid, unit)
        issued.append(Round(uid, round_id, key, "pending", assignment, {}, now, due))
        ledger.write(issued[-1])
    ledger.issued += len(issued)
    record.pending += len(issued)
    record.unanswered += len(issued)
    if record.next_due_at is None:
        record.next_due_at = due
        ledger.needs_attention(due)
    return issued


def withdraw(ledger: Ledger, assignment_ids: list[str]) -> list[Refusal | None]:
    return [_withdraw(ledger, assignment_id) for assignment_id in assignment_ids]


def _withdraw(ledger: Ledger, assignment_id: str) -> Refusal | None:
    round = ledger.by_id(assignment_id)
    if round is None or round.assignment is None:
        return unknown_assignment(assignment_id)
    if round.rewards:
        return Conflict("assignment_has_reward", "this assignment has a reward, so it was shown")
    if round.status == "pending":
        ledger.leave_pending(round)
        record = ledger.record
        record.state = engine.release(
            ledger.problem, record.state, round.assignment.action, lost=False
        )
    ledger.record.void -= round.status == "void"
    round.status, round.unit_key = "withdrawn", None
    ledger.write(round)
    return None


def unknown_assignment(assignment_id: str) -> NotFound:
    return NotFound(
        "unknown_assignment",
        f"this experiment has no assignment {assignment_id!r}; for rewards observed outside the"
        " service, use event_id",
    )
