"""An experiment that consists of one finished log, and is kept nowhere."""

from dataclasses import replace

from pfws_engine import assess
from pfws_engine.hosting import Moments
from service.experiments.lifecycle import controls
from service.experiments.model.activity import SERVICE
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record
from service.experiments.outcomes import totals
from service.experiments.results import assessing, deciding
from service.experiments.workspace import NoArchive


def judge(
    experiment: Experiment, moments: Moments, rounds: int, now: float, is_fitted: bool
) -> Record:
    """It looks once, at all the rewards: the first rows of a sorted log are no fair sample.

    If the reward model `is_fitted` to these same rewards, the proof does not apply.
    """
    began = now - experiment.definition.shortest_run
    work = controls.begin(experiment, began, SERVICE)
    work.now, work.archive = now, NoArchive(now)
    totals.count(work, moments, rounds)
    problem, record = work.problem, work.record
    assessment = assess(problem, record.state)
    if is_fitted:
        assessment = replace(assessment, guarantee="heuristic")
    record.snapshot = assessing.snapshot_of(problem, record.state, assessment, now)
    deciding.review(work)
    if record.status == "running":
        work.set_status("inconclusive")
    return record
