"""An experiment that consists of one finished log, and is kept nowhere."""

from dataclasses import replace

from pfws_engine import assess
from pfws_engine.hosting import Moments
from service.experiments import deciding, lifecycle, totals
from service.experiments.activity import SERVICE
from service.experiments.experiment import Experiment
from service.experiments.interruptions import Interruption
from service.experiments.record import Record
from service.experiments.rounds import Round


class _NoArchive:
    def pending_due_by(self, time: float, limit: int) -> list[Round]:
        return []

    def first_due_after(self, time: float) -> float | None:
        return None

    def interruptions_since(self, since: float) -> list[Interruption]:
        return []

    def last_heartbeat(self) -> float:
        return 0.0


def judge(
    experiment: Experiment, moments: Moments, rounds: int, now: float, is_fitted: bool
) -> Record:
    """It looks once, at all the rewards: the first rows of a sorted log are no fair sample.

    If the reward model `is_fitted` to these same rewards, the proof does not apply.
    """
    began = now - experiment.definition.shortest_run
    work = lifecycle.begin(experiment, began, _NoArchive(), SERVICE)
    work.now = now
    totals.count(work, moments, rounds)
    problem, record = work.problem, work.record
    assessment = assess(problem, record.state)
    if is_fitted:
        assessment = replace(assessment, guarantee="heuristic")
    record.snapshot = deciding.snapshot_of(problem, record.state, assessment, now)
    deciding.review(work)
    if record.status == "running":
        work.change_status("inconclusive", SERVICE, "has too little evidence in its log.")
    return record
