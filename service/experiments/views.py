"""What people and programs read about an experiment."""

from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from pfws_engine import Problem, diagnose, estimates
from pfws_engine.diagnostics.warnings import Concern
from pfws_engine.estimation.estimates import ArmEstimate, Difference, difference
from service.experiments.definition import ExperimentDefinition
from service.storage.experiments import Ending, Record, Summary
from service.storage.history import Point


class View(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Evidence(View):
    """The test of the leader against its closest challenger."""

    statistic: float | None = Field(description="Null until every arm has enough rewards.")
    threshold: float
    progress: float = Field(description="From 0 to 1. It can fall as well as rise.")
    guarantee: str = Field(description="`proven`, `asymptotic`, or `heuristic`, which is unproven.")
    rounds_left: int | None = Field(description="A rough guess, if the present gaps hold.")


class Decision(View):
    action: list[str]
    value: float | None = Field(description="The sum of its arms' means, when it was decided.")
    rounds: int
    decided_at: datetime
    guarantee: str


class ExperimentSummary(View):
    id: str
    status: str = Field(description="`running`, `paused`, `decided` or `inconclusive`.")
    ended_by: Ending | None = Field(description="Why an experiment is `inconclusive`.")
    description: str | None
    created_at: datetime
    rounds: int = Field(description="Assignments and events with a counted reward.")
    pending: int = Field(description="Assignments that are neither complete nor past their time.")
    void: int = Field(description="Windows that overlapped a pause or an outage.")
    leader: list[str] | None
    challenger: list[str] | None
    evidence: Evidence
    decision: Decision | None

    @classmethod
    def of(cls, record: Summary, **details: Any) -> Self:
        judged, decision = record.judgement.assessment, None
        if record.decided_at is not None:
            decision = Decision(
                action=list(judged.leader),
                value=record.judgement.value,
                rounds=judged.rounds,
                decided_at=moment(record.decided_at),
                guarantee=judged.guarantee,
            )
        return cls(
            id=record.id,
            status=record.status,
            ended_by=record.ended_by,
            description=record.description,
            created_at=moment(record.created_at),
            rounds=record.rounds,
            pending=record.pending,
            void=record.void,
            leader=list(judged.leader) if judged.rounds else None,
            challenger=None if judged.challenger is None else list(judged.challenger),
            evidence=Evidence(
                statistic=judged.statistic,
                threshold=judged.threshold,
                progress=judged.progress,
                guarantee=judged.guarantee,
                rounds_left=None if record.status == "inconclusive" else judged.rounds_left,
            ),
            decision=decision,
            **details,
        )


class ExperimentView(ExperimentSummary):
    definition: dict[str, Any] = Field(
        description="As `POST /experiments` takes it, with defaults."
    )
    arms: list[ArmEstimate]
    margin: Difference | None = Field(description="The leader's value less the challenger's.")
    lift: Difference | None = Field(description="The leader's value less the baseline's.")
    unused_arms: list[str]
    warnings: list[Concern]


class ExperimentPage(View):
    experiments: list[ExperimentSummary]
    next_cursor: str | None = Field(description="Give it as `cursor` for the next page.")


class HistoryPoint(View):
    at: datetime
    rounds: int
    statistic: float | None
    threshold: float
    progress: float
    leader: list[str]
    allocation: dict[str, float] = Field(description="Each arm's share of the rounds until then.")


class History(View):
    points: list[HistoryPoint]


def view_of(definition: ExperimentDefinition, problem: Problem, record: Record) -> ExperimentView:
    arms, judged = estimates(problem, record.state), record.judgement.assessment

    def lead_over(other: tuple[str, ...] | None) -> Difference | None:
        return difference(arms, judged.leader, other) if other and judged.rounds else None

    return ExperimentView.of(
        record,
        definition=definition.model_dump(mode="json", exclude_none=True),
        arms=arms,
        margin=lead_over(judged.challenger),
        lift=lead_over(problem.baseline),
        unused_arms=list(problem.unused_arms),
        warnings=diagnose(problem, record.state, judged),
    )


def history_of(problem: Problem, points: list[Point]) -> History:
    return History(
        points=[
            HistoryPoint(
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
