"""An experiment's record, put into the replies that show it."""

from dataclasses import replace
from datetime import UTC, datetime

from pydantic import Field, JsonValue, field_serializer

from pfws_engine import Problem, difference, estimates
from service.api import replies
from service.experiments.definition import ExperimentDefinition, as_amended
from service.experiments.experiment import Experiment
from service.experiments.record import Decision, Point, Record, Summary
from service.experiments.warnings import warnings_of

ONE_WAY = "Links are one-way: a route uses each only from its source to its target."


class ExperimentView(replies.ExperimentResults):
    """The answer so far, the evidence for it, and each arm's estimate."""

    definition: ExperimentDefinition = Field(
        description="As `POST /experiments` takes it, with defaults."
    )

    @field_serializer("definition")
    def _without_nulls(self, definition: ExperimentDefinition) -> dict[str, JsonValue]:
        return definition.model_dump(mode="json", exclude_none=True)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def summary_of(record: Summary) -> replies.ExperimentSummary:
    assessment = record.snapshot.assessment
    return replies.ExperimentSummary(
        id=record.id,
        status=record.status,
        ended_by=record.ended_by,
        description=record.description,
        created_at=moment(record.created_at),
        rounds=record.rounds,
        pending=record.pending,
        void=record.void,
        leader=list(assessment.leader) if assessment.rounds else None,
        challenger=None if assessment.challenger is None else list(assessment.challenger),
        evidence=replies.Evidence(
            statistic=assessment.statistic,
            threshold=assessment.threshold,
            progress=assessment.progress,
            guarantee=assessment.guarantee,
            rounds_left=None if record.status == "inconclusive" else assessment.rounds_left,
        ),
        decision=None if record.decision is None else _decision(record.decision),
    )


def _decision(decision: Decision) -> replies.Decision:
    return replies.Decision(
        action=list(decision.action),
        value=decision.value,
        rounds=decision.rounds,
        decided_at=moment(decision.decided_at),
        guarantee=decision.guarantee,
        warnings=[replies.Concern.model_validate(concern) for concern in decision.warnings],
    )


def view_of(experiment: Experiment, record: Record, now: float) -> ExperimentView:
    problem, assessment = experiment.problem, record.snapshot.assessment
    arms = estimates(problem, record.state)

    def lead_over(other: tuple[str, ...] | None) -> replies.Difference | None:
        if not other or not assessment.rounds:
            return None
        # A stop says nothing of the rewards that came after it.
        is_current = record.snapshot.rewards == record.state.revision
        known = assessment if is_current else replace(assessment, stop=False)
        lead = difference(problem, record.state, assessment.leader, other, known)
        return None if lead is None else replies.Difference.model_validate(lead)

    return ExperimentView(
        **dict(summary_of(record)),
        definition=as_amended(experiment.definition, record),
        arms=[replies.ArmEstimate.model_validate(arm) for arm in arms],
        margin=lead_over(assessment.challenger),
        lift=lead_over(problem.baseline),
        unused_arms=list(problem.unused_arms),
        notes=[ONE_WAY] if experiment.definition.structure.kind == "path" else [],
        ignored=dict(record.intake.ignored),
        warnings=[
            replies.Concern.model_validate(concern)
            for concern in warnings_of(experiment, record, now)
        ],
    )


def history_of(problem: Problem, points: list[Point]) -> replies.History:
    return replies.History(
        points=[
            replies.HistoryPoint(
                at=moment(point.at),
                rounds=point.rounds,
                statistic=point.statistic,
                threshold=point.threshold,
                progress=point.progress,
                leader=list(point.leader),
                allocation={
                    name: min(round(count / point.rounds, 6), 1)
                    for name, count in zip(problem.names, point.counts, strict=True)
                },
            )
            for point in points
            if point.rounds
        ]
    )
