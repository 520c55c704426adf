"""An experiment's record, put into the replies that show it."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, repeat

from pydantic import Field, JsonValue, field_serializer

from pfws_engine import Problem, difference, estimates, standings
from pfws_engine.hosting import ArmEstimate, Difference, estimated_value
from service.api import replies
from service.experiments import folding
from service.experiments.model import budget, policy
from service.experiments.model.definition import ExperimentDefinition
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import Metric
from service.experiments.model.news import News
from service.experiments.model.record import Decision, Holdout, Point, Record, Summary, as_amended
from service.experiments.model.visit import Phase
from service.experiments.results import holdout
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
        description=record.description,
        created_at=moment(record.created_at),
        rounds=record.rounds,
        pending=record.pending,
        void=record.void,
        method=assessment.method,
        held_by=list(assessment.held_by),
        accepted=list(record.accepted),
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
        lift=_difference(decision.lift),
    )


def view_of(
    experiment: Experiment, folded: Record, journal: list[News], now: float
) -> ExperimentView:
    record = folding.up_to_date(experiment, folded, journal, now)
    # Accepting a hold adds no evidence, so it must not narrow an interval.
    problem, assessment = experiment.problem, record.snapshot.with_holds
    arms = estimates(problem, record.state)

    def lead_over(other: tuple[str, ...] | None) -> replies.Difference | None:
        if not other or not assessment.rounds:
            return None
        # A stop says nothing of the rewards that came after it.
        is_current = record.snapshot.revision == record.state.revision
        known = assessment if is_current else replace(assessment, stop=False)
        lead = difference(problem, record.state, assessment.leader, other, known)
        return _difference(lead)

    outlook = outlook_of(experiment, record, now)

    return ExperimentView(
        **dict(summary_of(replace(record, warnings=tuple(warnings_of(experiment, record, now))))),
        definition=as_amended(experiment.definition, record),
        arms=[_arm(experiment, arm) for arm in arms],
        leader_value=(
            estimated_value(problem, record.state, assessment.leader) if assessment.rounds else None
        ),
        fallback=list(_unassigned_action(record, problem)),
        places_left=budget.places_left(record, problem),
        spent=None if problem.costs is None else record.spent,
        margin=lead_over(assessment.challenger),
        lift=lead_over(problem.baseline),
        slots=[
            replies.Standing.model_validate(one)
            for one in standings(problem, record.state, assessment)
        ],
        outlook=None if outlook is None else replies.Outlook.model_validate(outlook),
        holdout=_holdout(experiment, record),
        guardrails=_guardrails(experiment, record),
        unused_arms=list(problem.unused_arms),
        notes=list(notes_of(experiment, record)),
        ignored=dict(record.intake.ignored),
    )


def _unassigned_action(record: Record, problem: Problem) -> tuple[str, ...]:
    if record.decision is not None and policy.serves_decision(record):
        return record.decision.action
    return policy.fallback(record, problem)


def _arm(experiment: Experiment, estimate: ArmEstimate) -> replies.ArmEstimate:
    arm = replies.ArmEstimate.model_validate(estimate)
    if (added_at := experiment.added_at.get(arm.name)) is not None:
        arm.added_at = moment(added_at)
    if (retired_at := experiment.retired_at.get(arm.name)) is not None:
        arm.retired_at = moment(retired_at)
    return arm


def _difference(found: Difference | None) -> replies.Difference | None:
    return None if found is None else replies.Difference.model_validate(found)


def _holdout(experiment: Experiment, record: Record) -> replies.HoldoutResult | None:
    held, definition = record.holdout, experiment.definition
    if held is None or definition.holdout is None:
        return None
    guarantee: replies.Guarantee = "conditional" if definition.window is None else "proven"
    during, after = _phases(experiment, record, held, experiment.reward)
    return replies.HoldoutResult(
        share=definition.holdout,
        active=policy.is_testing(record) or policy.is_confirming(record),
        guarantee="asymptotic" if definition.reward.model == "gaussian" else guarantee,
        during=during,
        after=after,
        lift=held.lift,
    )


def _guardrails(experiment: Experiment, record: Record) -> list[replies.GuardrailResult]:
    held, definition = record.holdout, experiment.definition
    if held is None:
        return []
    results = []
    for guardrail in definition.guardrails:
        during, after = _phases(experiment, record, held, experiment.guardrails[guardrail.metric])
        has_every_round = definition.window is not None and guardrail.default is not None
        results.append(
            replies.GuardrailResult(
                metric=guardrail.metric,
                verdict=holdout.verdict(experiment, held, guardrail, holdout.current_phase(record)),
                guarantee="proven" if has_every_round else "conditional",
                difference=(after or during).difference,
                during=during,
                after=after,
            )
        )
    return results


def _phases(
    experiment: Experiment, record: Record, held: Holdout, metric: Metric
) -> tuple[replies.Comparison, replies.Comparison | None]:
    def compared(phase: Phase) -> replies.Comparison:
        split = holdout.split_of(held, phase, metric)
        return replies.Comparison(
            served_rounds=split.served.count,
            holdout_rounds=split.held_out.count,
            served_mean=split.served.mean,
            holdout_mean=split.held_out.mean,
            difference=_difference(holdout.difference(experiment, held, phase, metric)),
        )

    return compared("during"), None if record.decision is None else compared("after")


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
            )
            for point in points
            if point.rounds
        ]
    )
