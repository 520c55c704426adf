"""The parts of a view that show the other metrics, the guardrails and the holdout."""

from pfws_engine.hosting import MOST_PAIRED_ARMS, Difference, Pair
from service.api import replies
from service.experiments.model import policy
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import Metric
from service.experiments.model.record import Record
from service.experiments.model.visit import Phase
from service.experiments.results import guardrails, holdout, measuring


def shown(found: Difference | None) -> replies.Difference | None:
    return None if found is None else replies.Difference.model_validate(found)


def metrics_of(experiment: Experiment, record: Record) -> list[replies.MetricResult]:
    return [
        replies.MetricResult(
            name=metric.name,
            guarantee=measuring.guarantee_of(record, metric),
            lift=shown(
                measuring.lift(experiment, record, metric, _subject(experiment, record, metric))
            ),
            arms=[arm for arm, _ in _by_arm(experiment, record, metric)],
        )
        for metric in experiment.other_metrics.values()
        if metric.tolerance is None
    ]


def guardrails_of(experiment: Experiment, record: Record) -> list[replies.GuardrailResult]:
    return [_guardrail(experiment, record, metric) for metric in experiment.guardrails]


def holdout_of(experiment: Experiment, record: Record) -> replies.HoldoutResult | None:
    held, definition = record.holdout, experiment.definition
    during, after = (_phase(experiment, record, experiment.reward, one) for one in holdout.PHASES)
    if held is None or definition.holdout is None or during is None:
        return None
    may_lack_values = measuring.may_lack_values(record, experiment.reward)
    guarantee: replies.Guarantee = "conditional" if may_lack_values else "proven"
    return replies.HoldoutResult(
        share=definition.holdout,
        active=policy.enrols(record),
        guarantee="asymptotic" if definition.reward.model == "gaussian" else guarantee,
        during=during,
        after=after,
        lift=held.lift,
    )


def _subject(experiment: Experiment, record: Record, metric: Metric) -> Pair | None:
    """The leader or the decision. If that is the baseline, a harmful or else the closest rival."""
    harms = (
        h.pair for h in guardrails.present_harms(experiment, record) if h.metric == metric.name
    )
    rival = record.assessment.challenger or record.answer
    own = measuring.pair_of(experiment, record.answer)
    return own or next(harms, None) or measuring.pair_of(experiment, rival)


def _guardrail(experiment: Experiment, record: Record, metric: Metric) -> replies.GuardrailResult:
    pair = _subject(experiment, record, metric)
    is_rolled_back = record.holdout is not None and metric.name in record.holdout.harmed
    is_harmed = is_rolled_back or any(
        harm.metric == metric.name
        for harm in guardrails.harms_in(experiment, record, record.answer)
    )
    return replies.GuardrailResult(
        metric=metric.name,
        verdict="harmed" if is_harmed else guardrails.verdict(experiment, record, metric, pair),
        guarantee=measuring.guarantee_of(record, metric),
        difference=shown(measuring.lift(experiment, record, metric, pair)),
        arms=[
            replies.ArmVerdict(
                **dict(arm),
                verdict=guardrails.verdict(experiment, record, metric, own) if own else None,
                dropped=arm.name in experiment.dropped,
            )
            for arm, own in _by_arm(experiment, record, metric)
        ],
        during=_phase(experiment, record, metric, "during"),
        after=_phase(experiment, record, metric, "after"),
    )


def _by_arm(
    experiment: Experiment, record: Record, metric: Metric
) -> list[tuple[replies.ArmMetric, Pair | None]]:
    """An arm that is paired is placed by its lift, so that the means differ as the lifts say."""
    if experiment.problem.size > MOST_PAIRED_ARMS:
        return []
    baseline, tallies = {*(experiment.problem.baseline or ())}, record.measures.tallies
    pairs = {
        pair.variant[0]: pair
        for pair in record.measuring.pairs
        if guardrails.is_of_arm(experiment, pair) and baseline.issuperset(pair.baseline)
    }
    counts = {name: count for name, (count, _) in tallies.get(metric.key, {}).items()}
    means = {name: total / count for name, (count, total) in tallies.get(metric.key, {}).items()}
    found = []
    for name in experiment.problem.names:
        pair, mean = pairs.get(name), means.get(name)
        if pair and (lift := measuring.lift(experiment, record, metric, pair)):
            mean = metric.clipped(means[pair.baseline[0]] + lift.value)
        else:
            lift = None
        arm = replies.ArmMetric(name=name, count=counts.get(name, 0), mean=mean, lift=shown(lift))
        found.append((arm, pair))
    return found


def _phase(
    experiment: Experiment, record: Record, metric: Metric, phase: Phase
) -> replies.Comparison | None:
    if (held := record.holdout) is None or (phase == "after" and record.decision is None):
        return None
    split = holdout.split_of(held, phase, metric)
    return replies.Comparison(
        served_rounds=split.variant.count,
        holdout_rounds=split.baseline.count,
        served_mean=split.variant.mean,
        holdout_mean=split.baseline.mean,
        difference=shown(holdout.difference(experiment, held, phase, metric)),
    )
