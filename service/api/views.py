"""An experiment's record, put into the replies that show it."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, pairwise, repeat

from pydantic import Field, JsonValue, field_serializer

from pfws_engine import Problem, estimates, standings
from pfws_engine.hosting import ArmEstimate
from service.api import metric_views, replies
from service.api.metric_views import shown
from service.experiments import folding
from service.experiments.model import budget, policy
from service.experiments.model.definition import ExperimentDefinition
from service.experiments.model.experiment import Experiment
from service.experiments.model.news import News
from service.experiments.model.record import Decision, Point, Record, Summary, as_amended
from service.experiments.results import segments
from service.experiments.results.conclusion import conclusion_of, kind_of
from service.experiments.results.figures import Figures
from service.experiments.results.notes import notes_of
from service.experiments.results.outlook import outlook_of
from service.experiments.results.warnings import warnings_of


class ExperimentView(replies.ExperimentResults):
    """The answer so far, the evidence for it, and each arm's estimate."""

    definition: ExperimentDefinition = Field(
        description="As `POST /experiments` takes it, with defaults and every arm it has had."
    )

    @field_serializer("definition")
    def _without_nulls(self, definition: ExperimentDefinition) -> dict[str, JsonValue]:
        return definition.to_dict()


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def summary_of(record: Summary) -> replies.ExperimentSummary:
    assessment = record.assessment
    return replies.ExperimentSummary(
        id=record.id,
        status=record.status,
        ended_by=record.ended_by,
        conclusion_kind=kind_of(record),
        description=record.description,
        created_at=moment(record.created_at),
        rounds=record.rounds,
        pending=record.pending,
        void=record.void,
        method=assessment.method,
        held_by=list(record.held_by),
        accepted=list(record.accepted),
        leader=list(assessment.leader) if assessment.rounds else None,
        challenger=None if assessment.challenger is None else list(assessment.challenger),
        evidence=replies.Evidence(
            statistic=assessment.statistic,
            threshold=assessment.threshold,
            progress=1.0 if record.decision else assessment.progress,
            guarantee=(record.decision or assessment).guarantee,
            rounds_left=None if record.status == "inconclusive" else assessment.rounds_left,
        ),
        decision=None if record.decision is None else _decision(record.decision),
        serve=None if record.serve is None else list(record.serve.action),
        serve_reason=None if record.serve is None else record.serve.reason,
        warnings=[replies.Concern.model_validate(concern) for concern in record.warnings],
    )


def _decision(decision: Decision) -> replies.Decision:
    return replies.Decision(
        action=list(decision.action),
        value=decision.value,
        rounds=decision.rounds,
        decided_at=moment(decision.decided_at),
        guarantee=decision.guarantee,
        warnings=[replies.Concern.model_validate(concern) for concern in decision.warnings],
        baseline=None if decision.baseline is None else list(decision.baseline),
        lift=shown(decision.lift),
    )


def view_of(
    experiment: Experiment, folded: Record, journal: list[News], now: float
) -> ExperimentView:
    record = folding.up_to_date(experiment, folded, journal, now)
    problem, figures = experiment.problem, Figures(experiment, record)
    outlook, warnings = outlook_of(experiment, record, now), warnings_of(experiment, record, now)
    return ExperimentView(
        **dict(summary_of(replace(record, warnings=tuple(warnings)))),
        definition=as_amended(experiment.definition, record),
        conclusion=replies.Conclusion.model_validate(conclusion_of(figures, warnings, now)),
        visitors=record.intake.assigned - record.intake.removed,
        received=_received(experiment, record),
        shortfall=replies.Shortfall(
            leader=figures.leader_shortfall, baseline=figures.baseline_shortfall
        ),
        arms=[_arm(figures, arm) for arm in estimates(problem, record.state)],
        leader_value=figures.leader_value,
        fallback=list(_unassigned_action(record, problem)),
        places_left=budget.places_left(record, problem),
        spent=None if problem.costs is None else record.spent,
        margin=shown(figures.margin),
        lift=shown(figures.lift),
        slots=[
            replies.Standing.model_validate(one)
            for one in standings(problem, record.state, record.snapshot.with_holds)
        ],
        outlook=None if outlook is None else replies.Outlook.model_validate(outlook),
        holdout=metric_views.holdout_of(experiment, record),
        metrics=metric_views.metrics_of(experiment, record),
        guardrails=metric_views.guardrails_of(experiment, record),
        segments=list(map(replies.Segment.model_validate, segments.results_of(experiment, record))),
        unused_arms=list(problem.unused_arms),
        notes=list(notes_of(experiment, record)),
        ignored=dict(record.intake.ignored),
    )


def _received(experiment: Experiment, record: Record) -> replies.Received:
    return replies.Received(
        rewards=record.intake.accepted,
        metrics={
            name: record.measures.arrivals.get(metric.key, {}).get("counted", 0)
            for name, metric in experiment.other_metrics.items()
        },
    )


def _unassigned_action(record: Record, problem: Problem) -> tuple[str, ...]:
    if record.decision is not None and policy.serves_decision(record):
        return record.decision.action
    return policy.fallback(record, problem)


def _arm(figures: Figures, estimate: ArmEstimate) -> replies.ArmEstimate:
    experiment, arm = figures.experiment, replies.ArmEstimate.model_validate(estimate)
    arm.lift = shown(figures.arm_lifts.get(arm.name))
    if (added_at := experiment.added_at.get(arm.name)) is not None:
        arm.added_at = moment(added_at)
    if (retired_at := experiment.retired_at.get(arm.name)) is not None:
        arm.retired_at = moment(retired_at)
    return arm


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
                    for name, count in zip(
                        problem.names, chain(point.counts, repeat(0)), strict=False
                    )
                },
                means=_means_between(problem, before, point),
                lifts={
                    name: replies.Difference.model_validate(lift)
                    for name, lift in point.lifts.items()
                    if point.baseline == problem.baseline
                },
            )
            for before, point in pairwise([None, *points])
            if point and point.rounds
        ]
    )


def _means_between(problem: Problem, before: Point | None, point: Point) -> dict[str, float]:
    if point.totals is None or (before is not None and before.totals is None):
        return {}
    earlier = zip(before.counts, before.totals or (), strict=False) if before else ()
    sums = zip(
        problem.names, point.counts, point.totals, chain(earlier, repeat((0, 0.0))), strict=False
    )
    return {
        name: (total - total_before) / (count - count_before)
        for name, count, total, (count_before, total_before) in sums
        if count > count_before
    }
