"""Served traffic against a holdout on the baseline: the test's cost, its lift, and rolling back."""

from collections import defaultdict
from dataclasses import replace

from pfws_engine.hosting import Difference, Split, SplitRound, for_holdout
from service.experiments.model.activity import SERVICE
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import REWARD, Metric
from service.experiments.model.news import Compared
from service.experiments.model.record import Holdout, Override, Summary, Terms
from service.experiments.model.visit import TESTED, Group, Phase
from service.experiments.results import wording
from service.experiments.results.measuring import gain
from service.experiments.results.scoring import Scored
from service.experiments.workspace import LockedWorkspace

PHASES: tuple[Phase, ...] = ("during", "after")


def count(work: LockedWorkspace, scored: list[Scored], sign: int = 1) -> None:
    """Add the values of its reward and its guardrails to the sums, or with -1 take them out."""
    held, share = work.record.holdout, work.experiment.definition.holdout
    if held is None or share is None:
        return
    keys = {REWARD, *(metric.key for metric in work.experiment.guardrails)}
    rounds: defaultdict[tuple[Phase, str], list[SplitRound]] = defaultdict(list)
    for one in scored:
        group, key = one.compared.group, one.compared.metric
        if key in keys and group.restarts == held.restarts.get(group.phase, 0):
            rounds[group.phase, key].append(one.drawn(group.is_held_out, share))
    splits = {phase: dict(held.splits.get(phase, {})) for phase in PHASES}
    for (phase, metric), new in rounds.items():
        splits[phase][metric] = splits[phase].get(metric, Split()).plus(Split.of(new), sign)
    work.record.holdout = replace(held, splits=splits)


def act_on(work: LockedWorkspace, values: list[Compared]) -> None:
    """Do what the sums prove, now that they have these values."""
    if (held := work.record.holdout) is None:
        return
    changed = {(compared.group.phase, compared.metric) for compared in values}
    for metric in work.experiment.guardrails:
        for phase in PHASES:
            if (phase, metric.key) in changed and metric.name not in held.harmed:
                held = _return_to_baseline_if_harmed(work, held, metric, phase)
    if held.lift is None and ("after", REWARD) in changed:
        held = _with_verdict_on_lift(work, held)
    work.record.holdout = held


def restart(work: LockedWorkspace) -> None:
    """Begin the present phase's sums again, as for a new baseline. Open rounds stay out of them."""
    record, held = work.record, work.record.holdout
    if held is None or held.has_ended or record.ended_by == "hand":
        return  # no new round would come, so the last figures stand
    phase = current_phase(record)
    restarts = held.restarts | {phase: held.restarts.get(phase, 0) + 1}
    record.holdout = replace(held, splits=held.splits | {phase: {}}, restarts=restarts, lift=None)


def groups_of(record: Terms) -> tuple[Group, Group]:
    """For a new visit: if it is served, and if it is held out."""
    if record.holdout is None:
        return TESTED, TESTED
    phase = current_phase(record)
    restarts = record.holdout.restarts.get(phase, 0)
    return Group(False, phase, restarts), Group(True, phase, restarts)


def split_of(held: Holdout, phase: Phase, metric: Metric) -> Split:
    return held.splits.get(phase, {}).get(metric.key, Split())


def difference(
    experiment: Experiment, held: Holdout, phase: Phase, metric: Metric
) -> Difference | None:
    """Served less held out."""
    definition, restarts = experiment.definition, held.restarts.get(phase, 0)
    delta = for_holdout(definition.delta, len(definition.guardrails), restarts)
    low, high = experiment.range_of(metric)
    return split_of(held, phase, metric).difference(low, high, delta / 2, delta / 2)


def current_phase(record: Summary) -> Phase:
    return "during" if record.decision is None else "after"


def _return_to_baseline_if_harmed(
    work: LockedWorkspace, held: Holdout, metric: Metric, phase: Phase
) -> Holdout:
    """It happens once for a guardrail, so that an admin can overrule it."""
    tolerance, split = metric.tolerance or 0, split_of(held, phase, metric)
    if gain(difference(work.experiment, held, phase, metric), metric)[1] >= -tolerance:
        return held
    served, held_out = (
        wording.level(metric, side.mean or 0) for side in (split.variant, split.baseline)
    )
    reason = (
        f"The guardrail {metric.name!r} is surely past its tolerance of"
        f" {wording.amount(metric, tolerance)}: {served} for served visitors, against {held_out} in"
        " the holdout."
    )
    if work.record.serve is None and work.problem.baseline is not None:
        work.serve(Override(work.problem.baseline, reason))
    work.note("guardrail_harmed", SERVICE, f"is switched off. {reason}", metric=metric.name)
    return replace(held, harmed=(*held.harmed, metric.name))


def _with_verdict_on_lift(work: LockedWorkspace, held: Holdout) -> Holdout:
    reward = work.experiment.reward
    found = difference(work.experiment, held, "after", reward)
    least, most = gain(found, reward)
    if found is None or least <= 0 <= most:
        return held
    figures = wording.change(reward, found)
    if least > 0:
        work.note("lift_confirmed", SERVICE, f"has its lift confirmed by the holdout: {figures}.")
        return replace(held, lift="confirmed")
    work.note("lift_refuted", SERVICE, f"does worse than its holdout: {figures}.")
    return replace(held, lift="refuted")
