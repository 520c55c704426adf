"""Three separate questions: who is enrolled, what is served, and whether the data is assessed."""

from pfws_engine import Problem
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Summary, Terms
from service.experiments.model.visit import Visit


def is_testing(record: Summary) -> bool:
    """Whether visitors get the sampler's actions, and enough evidence would end the experiment."""
    return record.status == "running" and record.serve is None


def is_holding_out(record: Terms) -> bool:
    """Whether new visitors are split between the decision and a holdout."""
    has_holdout = record.holdout is not None and not record.holdout.has_ended
    return has_holdout and record.decision is not None and record.serve is None


def enrols(record: Terms) -> bool:
    """Whether new visitors get assignments."""
    return is_testing(record) or is_holding_out(record)


def is_interrupted(record: Terms) -> bool:
    """Whether open windows are seeing another action than their own, and could still matter."""
    is_halted = record.status == "paused" or record.ended_by in ("budget", "hold")
    has_ended_holdout = record.holdout is not None and record.holdout.has_ended
    return is_halted or record.serve is not None or has_ended_holdout


def has_ended(record: Terms) -> bool:
    """Whether it would enrol nobody, even with no pause and no `serve`."""
    has_holdout = record.holdout is not None and not record.holdout.has_ended
    return record.status == "inconclusive" or (record.status == "decided" and not has_holdout)


def takes_turns(experiment: Experiment, record: Terms) -> bool:
    """Whether a draw depends on every earlier one, so that requests need the experiment's lock."""
    if experiment.definition.seed is not None:
        return enrols(record)
    return is_testing(record) and (record.max_rounds, record.max_cost) != (None, None)


def keeps_assignment(record: Terms, visit: Visit) -> bool:
    """Whether a unit that returns is served its own action."""
    is_served = is_testing(record) or (is_holding_out(record) and not visit.is_in_test)
    return is_served and visit.status != "removed"


def admits(experiment: Experiment, record: Summary, unit: str | None) -> bool:
    """Whether a new visitor is within the share of traffic. Raising it leaves out nobody."""
    return record.traffic == 1 or experiment.place_in_traffic(unit) < record.traffic


def serves_decision(record: Summary) -> bool:
    """Whether a visitor who gets no assignment gets the decision."""
    return record.decision is not None and record.serve is None


def fallback(record: Summary, problem: Problem) -> tuple[str, ...]:
    """What such a visitor gets otherwise."""
    if record.serve is not None:
        return record.serve.action
    return problem.baseline or record.assessment.leader


def can_go_on(record: Summary) -> bool:
    """Whether it may yet decide, if need be with a larger budget or with a hold accepted."""
    return record.decision is None and record.ended_by != "hand" and record.retention == "kept"


def is_assessed(record: Summary) -> bool:
    """Whether new rewards still move the evidence. After the end they are only counted."""
    return record.status in ("running", "paused")
