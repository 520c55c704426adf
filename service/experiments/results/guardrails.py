"""Whether a variant is safe for each guardrail, as compared with the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from pfws_engine.hosting import Concern, Pair, quoted
from service.experiments.model import policy
from service.experiments.model.activity import SERVICE
from service.experiments.model.experiment import Experiment
from service.experiments.model.measures import Harm
from service.experiments.model.metric import Metric
from service.experiments.model.news import Compared
from service.experiments.model.record import Record
from service.experiments.results import measuring, wording
from service.experiments.workspace import LockedWorkspace

Verdict = Literal["safe", "harmed", "unknown"]
HARMED, UNKNOWN, UNHEARD = "guardrail_harmed", "guardrail_unknown", "guardrail_unheard"
# Of the tolerance. Between this and all of it, either verdict is right, so one always comes.
DROPPED_PAST = 0.5
SUSPECT_ERRORS = 2.0  # standard errors; short of these, the limits need not be worked out
FEWEST_MISSED = 20
# The share of a guardrail's values that is too many to miss. Events may follow any window.
MISSED = {"late": 0.2, "outside_window": 0.9, "refused_event": 0.01}
# With no window, the share of the rounds that need a value; and if every value so far is 1.
LEAST_HEARD, LEAST_HEARD_OF_ONES = 0.9, 0.99


def watch(work: LockedWorkspace, values: list[Compared]) -> None:
    """Put on record any harm that the sums prove, now that they have these values."""
    experiment, record = work.experiment, work.record
    if not (values and experiment.guardrails and policy.can_go_on(record)):
        return
    places = sorted({side.pair for one in values if not one.is_tested for side in one.sides})
    for pair in (record.measuring.pairs[place] for place in places):
        for metric in experiment.guardrails:
            if not _has_harm(record, pair, metric) and _shows_harm(work, pair, metric):
                harm = Harm(pair, metric.name, _reason(experiment, record, pair, metric))
                record.measures = replace(record.measures, harms=(*record.measures.harms, harm))
                summary = f"has found harm. {harm.reason}"
                work.note("guardrail_harmed", SERVICE, summary, metric=metric.name)


def still_shows_harms(work: LockedWorkspace) -> bool:
    """Whether the sums, as they now are, would prove all the harm that is on record."""
    metrics, harms = work.experiment.other_metrics, present_harms(work.experiment, work.record)
    return all(_shows_harm(work, harm.pair, metrics[harm.metric]) for harm in harms)


def verdict(experiment: Experiment, record: Record, metric: Metric, pair: Pair | None) -> Verdict:
    if pair is not None and _has_harm(record, pair, metric):
        return "harmed"
    return "safe" if _is_safe(experiment, record, metric, pair) else "unknown"


def still_open(experiment: Experiment, record: Record, action: Sequence[str]) -> list[Metric]:
    """Those that do not yet clear this action. One with no tolerance only watches."""
    if (pair := measuring.pair_of(experiment, action)) is None:
        return []
    return [
        metric
        for metric in experiment.guardrails
        if metric.tolerance
        and not _has_harm(record, pair, metric)
        and not _is_safe(experiment, record, metric, pair)
    ]


def are_proven_safe(experiment: Experiment, record: Record, action: Sequence[str]) -> bool:
    """Whether the guardrails have cleared this action, and dropped any rival, with no condition."""
    if not are_harms_proven(experiment, record):
        return False
    if measuring.pair_of(experiment, action) is None:
        return True
    return not still_open(experiment, record, action) and all(
        UNHEARD not in record.accepted and measuring.guarantee_of(record, metric) == "proven"
        for metric in experiment.guardrails
        if metric.tolerance
    )


def are_harms_proven(experiment: Experiment, record: Record) -> bool:
    metrics = (experiment.other_metrics[harm.metric] for harm in record.measures.harms)
    return all(measuring.guarantee_of(record, metric) == "proven" for metric in metrics)


def harms_in(experiment: Experiment, record: Record, action: Sequence[str]) -> list[Harm]:
    """Those of the action itself, or of one of its variants."""
    own = measuring.pair_of(experiment, action)
    return [
        harm
        for harm in present_harms(experiment, record)
        if harm.pair == own or (is_of_arm(experiment, harm.pair) and harm.pair.variant[0] in action)
    ]


def ruled_out(experiment: Experiment, record: Record) -> list[str]:
    """The arms that were proven harmful, unless an admin has overruled that."""
    harms = [] if HARMED in record.accepted else present_harms(experiment, record)
    arms = (harm.pair.variant[0] for harm in harms if is_of_arm(experiment, harm.pair))
    return list(dict.fromkeys(arms))


def is_of_arm(experiment: Experiment, pair: Pair) -> bool:
    """Whether it compares one arm wherever that is shown, and not one whole action."""
    return len(pair.variant) == 1 and (experiment.pairing.is_by_arm or _has_one_pick(experiment))


def _has_one_pick(experiment: Experiment) -> bool:
    return experiment.problem.structure.largest_action == 1


def present_harms(experiment: Experiment, record: Record) -> list[Harm]:
    """One against an earlier baseline says nothing of this one."""
    baseline = {*(experiment.problem.baseline or ())}
    return [harm for harm in record.measures.harms if baseline.issuperset(harm.pair.baseline)]


def concerns(experiment: Experiment, record: Record, now: float) -> Iterator[Concern]:
    """For the leader or the decision. What bears only on other actions is a note."""
    action = record.answer
    if record.holdout is not None and record.holdout.harmed:
        yield Concern(
            HARMED,
            f"The holdout has shown harm to {quoted(record.holdout.harmed)}. A guardrail switches"
            " the experiment off only once, so find the cause before you serve or ship anything"
            " but the baseline.",
        )
    elif harms := present_harms(experiment, record):
        is_aside = not harms_in(experiment, record, action)
        yield Concern(HARMED, " ".join(harm.reason for harm in harms), is_note=is_aside)
    pair = measuring.pair_of(experiment, action)
    for metric in experiment.guardrails:
        is_silent = not record.measures.arrivals.get(metric.key, {}).get("counted")
        is_cleared = is_silent and _is_within(experiment, record, metric, pair)
        if detail := _deafness(record, metric, is_cleared):
            yield Concern(UNHEARD, detail, is_note=pair is None or not metric.tolerance)
        elif detail := _thinness(record, metric):
            # At first, its values may only be slower than the rewards.
            is_early = (
                now < (record.intake.first_assigned_at or now) + experiment.assignment_seconds
            )
            yield Concern(UNHEARD, detail, is_note=is_early or pair is None or not metric.tolerance)


def _has_harm(record: Record, pair: Pair, metric: Metric) -> bool:
    return any((harm.pair, harm.metric) == (pair, metric.name) for harm in record.measures.harms)


def _is_safe(experiment: Experiment, record: Record, metric: Metric, pair: Pair | None) -> bool:
    is_unheard = _deafness(record, metric, is_cleared=True) or _thinness(record, metric)
    is_heard = not is_unheard or UNHEARD in record.accepted
    return is_heard and _is_within(experiment, record, metric, pair)


def _is_within(experiment: Experiment, record: Record, metric: Metric, pair: Pair | None) -> bool:
    least, _ = measuring.gain(measuring.lift(experiment, record, metric, pair), metric)
    return bool(metric.tolerance) and least >= -(metric.tolerance or 0)


def _shows_harm(work: LockedWorkspace, pair: Pair, metric: Metric) -> bool:
    split, allowed = measuring.split_of(work.record, metric, pair), metric.tolerance or 0
    mean, base = split.means or (0, 0)
    loss = metric.direction * (base - mean) - DROPPED_PAST * allowed
    if loss <= SUSPECT_ERRORS * split.standard_error:
        return False
    least, most = measuring.gain(measuring.lift(work.experiment, work.record, metric, pair), metric)
    return most < -DROPPED_PAST * allowed and least < -allowed


def _reason(experiment: Experiment, record: Record, pair: Pair, metric: Metric) -> str:
    means = measuring.split_of(record, metric, pair).means or (0, 0)
    own, base = (wording.level(metric, metric.clipped(mean)) for mean in means)
    variant, baseline = (wording.action(experiment, arms) for arms in (pair.variant, pair.baseline))
    text = f"{variant} surely harms {metric.name!r}: when that was found, it had {own}"
    text += f" against {base} for {baseline}"
    if metric.tolerance:
        text += f", with a tolerance of {wording.amount(metric, metric.tolerance)}"
    return wording.sentence(f"{text}.")


def _deafness(record: Record, metric: Metric, is_cleared: bool) -> str | None:
    """Silence counts as the default, so values that never reach it look like safety."""
    fates, name = record.measures.arrivals.get(metric.key, {}), metric.name
    counted = fates.get("counted", 0)
    for fate, share in MISSED.items():
        if (missed := fates.get(fate, 0)) >= max(FEWEST_MISSED, share * (missed + counted)):
            cause, remedy = "missed their window", "a longer window_seconds"
            if fate == "refused_event":
                cause, remedy = "were refused", "a wider range, or clip"
            return (
                f"{missed:,} values of the guardrail {name!r} {cause}, and {counted:,} counted. It"
                f" cannot see that harm. Start again with {remedy}."
            )
    if is_cleared and not counted:
        return (
            f"The guardrail {name!r} would be safe on silence alone: no value has reached a window."
            " Check that your system sends it, under that name and in time."
        )
    return None


def _thinness(record: Record, metric: Metric) -> str | None:
    """With no window, silence is left out. So a variant could hide its harm by not reporting it."""
    counted = record.measures.arrivals.get(metric.key, {}).get("counted", 0)
    rounds = record.rounds + record.confirmations - record.intake.pending_outside_test
    splits = record.measures.splits.get(metric.key, {}).values()
    sides = [side for split in splits for side in (split.variant, split.baseline)]
    has_only_ones = metric.is_binary and all(side.total == side.count for side in sides)
    least = LEAST_HEARD_OF_ONES if has_only_ones else LEAST_HEARD
    if metric.seconds is not None or counted + FEWEST_MISSED >= least * rounds:
        return None
    return (
        f"The guardrail {metric.name!r} has a value for only {counted:,} of {rounds:,} rounds. Send"
        " one for each, zeros too, or start again with window_seconds, in which silence counts."
    )
