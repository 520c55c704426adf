"""Steps of a large experiment, which are worked out away from its lock."""

from dataclasses import dataclass

import numpy as np

from pfws_engine import Problem, State
from pfws_engine.hosting import SHORTEST_FOR_VISITORS, Step, step
from service.experiments.model import policy
from service.experiments.model.record import Record, Snapshot
from service.experiments.results import deciding
from service.experiments.results.assessing import adopt, is_stale, snapshot_of
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace


@dataclass(frozen=True, slots=True)
class Analysis:
    """A step that was worked out away from the lock, on a state that may be outdated by now."""

    uid: str
    step: Step
    snapshot: Snapshot


def needs_analysis(record: Record) -> bool:
    """For an experiment that is not light: whether the background has work to do on it."""
    return is_stale(record) or (policy.is_testing(record) and record.state.needs_step)


def analyse(
    uid: str, problem: Problem, state: State, rng: np.random.Generator, demand: int, at: float
) -> Analysis:
    """Assess the state committed `at` that time, and choose about `demand` more actions."""
    result = step(problem, state, rng, max(demand, SHORTEST_FOR_VISITORS))
    return Analysis(uid, result, snapshot_of(problem, state, result.assessment, at))


def apply_analysis(work: LockedWorkspace, analysis: Analysis) -> None:
    record, result = work.record, analysis.step
    if analysis.uid != record.uid or not policy.is_assessed(record):
        return
    if (result.changes, result.assessment.method) != (record.state.changes, record.state.method):
        return  # it is about other arms, or by another rule
    record.state = result.applied_to(work.problem, record.state)
    if analysis.snapshot.revision >= record.snapshot.revision:
        adopt(work, analysis.snapshot)
    deciding.review(work)


APPLY_ANALYSIS = Update(one_by_one(apply_analysis))
