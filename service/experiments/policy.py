"""Three separate questions: who is enrolled, what is served, and whether the data is assessed."""

from pfws_engine import Problem
from service.experiments.experiment import Experiment
from service.experiments.record import Record
from service.experiments.rounds import Round


def is_testing(record: Record) -> bool:
    """Whether visitors get the sampler's actions, and enough evidence would end the experiment."""
    return record.status == "running" and record.serve is None


def is_confirming(record: Record) -> bool:
    """Whether new visitors are split between the decision and a holdout."""
    has_holdout = record.holdout is not None and not record.holdout.has_ended
    return has_holdout and record.decision is not None and record.serve is None


def keeps_assignment(record: Record, round: Round) -> bool:
    """Whether a unit that returns is served its own action."""
    return is_testing(record) or (is_confirming(record) and not round.is_in_test)


def admits(experiment: Experiment, record: Record, unit: str | None) -> bool:
    """Whether a new visitor is within the share of traffic. Raising it leaves out nobody."""
    return record.traffic == 1 or experiment.place_in_traffic(unit) < record.traffic


def places_left(record: Record) -> int | None:
    """How many more assignments the budget allows, or None if there is no budget."""
    if record.max_rounds is None:
        return None
    return max(record.max_rounds - record.rounds - record.unanswered, 0)


def unassigned_action(record: Record, problem: Problem) -> tuple[str, ...]:
    """What to serve to a visitor who gets no assignment."""
    if record.serve is not None:
        return record.serve.action
    if record.decision is not None:
        return record.decision.action
    return problem.baseline or record.snapshot.assessment.leader


def is_assessed(record: Record) -> bool:
    """Whether new rewards still move the evidence. After the end they are only counted."""
    return record.status in ("running", "paused")
