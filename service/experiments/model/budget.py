"""The two budgets, of rounds and of cost. Whichever is spent first ends the test."""

from dataclasses import dataclass
from typing import Literal

from pfws_engine import Problem
from service.experiments.model.record import Record, Summary


@dataclass(frozen=True, slots=True)
class Budget:
    field: Literal["max_rounds", "max_cost"]
    amount: float

    def __str__(self) -> str:
        return f"{self.amount:,.12g}{' rounds' if self.field == 'max_rounds' else ' in cost'}"


def budgets(max_rounds: int | None, max_cost: float | None) -> list[Budget]:
    """Those that are set."""
    found = [] if max_rounds is None else [Budget("max_rounds", max_rounds)]
    return found if max_cost is None else [*found, Budget("max_cost", max_cost)]


def places_left(record: Summary, problem: Problem) -> int | None:
    """How many more assignments the budgets surely allow, or None if none applies."""
    if record.decision is not None:
        return None
    if record.ended_by == "budget":
        return 0  # even if a removal has made room since
    every = budgets(record.max_rounds, record.max_cost)
    return min((places_within(one, record, problem) for one in every), default=None)


def places_within(budget: Budget, record: Summary, problem: Problem) -> int:
    if budget.field == "max_rounds":
        return max(int(budget.amount) - _rounds_used(record) - record.unanswered, 0)
    assert problem.costs is not None
    return problem.costs.rounds_within(budget.amount - record.spent)


def exhausted(record: Summary, problem: Problem) -> Budget | None:
    """A budget that can bring no more rounds, if there is one."""
    if record.max_rounds is not None and _rounds_used(record) >= record.max_rounds:
        return Budget("max_rounds", record.max_rounds)
    if record.max_cost is None or record.unanswered:
        return None
    budget = Budget("max_cost", record.max_cost)
    return None if places_within(budget, record, problem) else budget


def expected_use(budget: Budget, record: Record, more_rounds: int) -> float:
    """How much of it will be gone after so many more rounds, if they cost as the others did."""
    if budget.field == "max_rounds":
        return _rounds_used(record) + more_rounds
    unassigned = max(more_rounds - record.unanswered, 0)
    return record.spent * (1 + unassigned / max(record.state.assigned, 1))


def _rounds_used(record: Summary) -> int:
    return record.rounds + record.confirmations
