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


def serves_decision(record: Record) -> bool:
    """Whether a visitor who gets no assignment gets the decision."""
    return record.decision is not None and record.serve is None


def fallback(record: Record, problem: Problem) -> tuple[str, ...]:
    """What such a visitor gets otherwise."""
    if record.serve is not None:
        return record.serve.action
    return problem.baseline or record.assessment.leader


def can_go_on(record: Record) -> bool:
    """Whether it may yet decide, if need be with a larger budget or with a hold accepted."""
    return record.decision is None and record.ended_by != "hand"


def is_assessed(record: Record) -> bool:
    """Whether new rewards still move the evidence. After the end they are only counted."""
    return record.status in ("running", "paused")
