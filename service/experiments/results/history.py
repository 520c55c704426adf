"""Which snapshots the history keeps."""

from service.experiments.model.record import Point, Record
from service.experiments.workspace import LockedWorkspace

# Points lie ever further apart, so their number grows with the logarithm of the rounds.
GROWTH = 1.04
LEAST_STEP = 5  # rounds


def add_point_if_due(work: LockedWorkspace) -> None:
    last = work.record.charted_rounds
    if work.record.assessment.rounds >= max(last * GROWTH, last + LEAST_STEP):
        add_point(work)


def add_point(work: LockedWorkspace) -> None:
    work.points.append(latest_point(work.record))
    work.record.charted_rounds = work.points[-1].rounds


def latest_point(record: Record) -> Point:
    assessment = record.assessment
    return Point(
        at=record.snapshot.at,
        rounds=assessment.rounds,
        statistic=assessment.statistic,
        threshold=assessment.threshold,
        progress=assessment.progress,
        leader=assessment.leader,
        counts=record.snapshot.counts,
        totals=record.snapshot.totals,
    )
