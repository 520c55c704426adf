"""Which snapshots the history keeps."""

import operator
from dataclasses import replace

from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Point, Record
from service.experiments.model.visit import Visit
from service.experiments.results.figures import Figures
from service.experiments.workspace import LockedWorkspace

# Points lie ever further apart, so their number grows with the logarithm of the rounds.
GROWTH = 1.04
LEAST_STEP = 5  # rounds
MOST_ARMS_WITH_LIFTS = 12  # since those are worked out under the experiment's lock


def add_point_if_due(work: LockedWorkspace) -> None:
    last = work.record.charted_rounds
    if work.record.assessment.rounds >= max(last * GROWTH, last + LEAST_STEP):
        add_point(work)


def add_point(work: LockedWorkspace) -> None:
    work.points.append(latest_point(work.experiment, work.record))
    work.record.charted_rounds = work.points[-1].rounds


def take_out(work: LockedWorkspace, visits: list[Visit]) -> None:
    """Take counted visits out of the points' sums.

    What each look made of its data stays, but for the lifts, which cannot be worked out again.
    """
    if not visits:
        return
    problem, waiting = work.problem, sorted(visits, key=lambda visit: -(visit.counted_at or 0))
    stored = [] if work.replaces_history else work.archive.history()
    record, before = work.record, [*stored, *work.points]
    if record.decision is not None and record.assessment.rounds > record.charted_rounds:
        before.append(latest_point(work.experiment, record))  # no later one will replace it
    rounds, counts, totals, points = 0, [0] * problem.size, [0.0] * problem.size, []
    for point in before:
        while waiting and (waiting[-1].counted_at or 0) <= point.at:
            visit, rounds = waiting.pop(), rounds + 1
            for part, reward in visit.rewards.items():
                for arm in problem.positions(visit.credited(part), "action"):
                    counts[arm] += 1
                    totals[arm] += reward
        left = [max(count, 0) for count in map(operator.sub, point.counts, counts)]
        sums = point.totals and list(map(operator.sub, point.totals, totals))
        kept, lifts = max(point.rounds - rounds, 0), {} if rounds else point.lifts
        points.append(replace(point, rounds=kept, counts=left, totals=sums, lifts=lifts))
    work.points = [*{point.rounds: point for point in points if point.rounds}.values()]
    work.replaces_history = True
    last = points[-1].rounds if points else 0
    record.charted_rounds = last if record.decision is None else record.assessment.rounds


def latest_point(experiment: Experiment, record: Record) -> Point:
    assessment, problem = record.assessment, experiment.problem
    has_lifts = problem.size <= MOST_ARMS_WITH_LIFTS and assessment.rounds == record.state.rounds
    return Point(
        at=record.snapshot.at,
        rounds=assessment.rounds,
        statistic=assessment.statistic,
        threshold=assessment.threshold,
        progress=assessment.progress,
        leader=assessment.leader,
        counts=record.snapshot.counts,
        totals=record.snapshot.totals,
        baseline=problem.baseline if has_lifts else None,
        lifts=Figures(experiment, record).arm_lifts if has_lifts else {},
    )
