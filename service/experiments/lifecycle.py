"""Changing an experiment's status or its few mutable fields. Repeating a change is harmless."""

from collections.abc import Callable, Mapping
from typing import Any

from service.errors import Conflict, Refusal
from service.experiments import closing, judging
from service.experiments.ledger import Ledger

Change = Callable[[Ledger], Refusal | None]


def change(ledger: Ledger, changes: list[Change]) -> list[Refusal | None]:
    return [apply(ledger) for apply in changes]


def pause(ledger: Ledger) -> Refusal | None:
    if ledger.record.status == "running":
        ledger.record.status, ledger.was_interrupted = "paused", True
        _void_open_windows(ledger)
    return _unless_ended(ledger, "paused")


def resume(ledger: Ledger) -> Refusal | None:
    if refusal := _unless_ended(ledger, "resumed"):
        return refusal
    ledger.record.status = "running"
    judging.review(ledger, now=True)
    return None


def stop(ledger: Ledger) -> Refusal | None:
    record = ledger.record
    if record.status == "decided":
        return _unless_ended(ledger, "stopped")
    judging.review(ledger, now=True)  # the last rewards may be enough
    if record.decided_at is None:
        record.status, record.ended_by = "inconclusive", "hand"
        judging.chart(ledger)
    return None


def amend(fields: Mapping[str, Any]) -> Change:
    def apply(ledger: Ledger) -> None:
        record = ledger.record
        record.description = fields.get("description", record.description)
        record.max_rounds = fields.get("max_rounds", record.max_rounds)
        # The test holds at all times, so going on with a larger budget is valid.
        if record.ended_by == "budget" and not judging.is_budget_spent(record):
            record.status, record.ended_by = "running", None
        judging.review(ledger, now=True)

    return apply


def _void_open_windows(ledger: Ledger) -> None:
    if ledger.experiment.definition.window is not None:
        closing.close_due_rounds(ledger, interrupted=True)
        judging.review(ledger)


def _unless_ended(ledger: Ledger, verb: str) -> Refusal | None:
    if judging.is_open(ledger.record):
        return None
    remedy = (
        "raise max_rounds to go on" if ledger.record.ended_by == "budget" else "create a new one"
    )
    return Conflict(
        "experiment_ended",
        f"an experiment that is {ledger.record.status} cannot be {verb}; {remedy}",
    )
