"""Served traffic against a holdout on the baseline: the test's cost, its lift, and guardrails."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Literal

from pfws_engine.hosting import BernoulliSpec, Difference, Split, for_holdout
from service.experiments.model.activity import SERVICE
from service.experiments.model.definition import Guardrail
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import REWARD, Metric
from service.experiments.model.news import Compared, News
from service.experiments.model.record import Holdout, Override, Summary, Terms
from service.experiments.model.visit import TESTED, Group, Phase
from service.experiments.workspace import LockedWorkspace

Verdict = Literal["safe", "harmed", "unknown"]
PHASES: tuple[Phase, ...] = ("during", "after")


def take_in(work: LockedWorkspace, news: News) -> None:
    """Add its values to the sums, in order. A verdict is blind to the `arrivals` that missed."""
    held, share = work.record.holdout, work.experiment.definition.holdout
    if held is None or share is None:
        return
    rounds: defaultdict[tuple[Phase, str], list[tuple[bool, float]]] = defaultdict(list)
    for compared in news.compared:
        group = compared.group
        if group.restarts == held.restarts.get(group.phase, 0):
            rounds[group.phase, compared.metric].append((group.is_held_out, compared.value))
    splits = {phase: dict(held.splits.get(phase, {})) for phase in PHASES}
    for (phase, metric), new in rounds.items():
        splits[phase][metric] = splits[phase].get(metric, Split()).after(new, share)
    arrivals = dict(held.arrivals)
    for (metric, fate), count in Counter(news.arrivals).items():
        arrivals[metric] = dict(Counter(arrivals.get(metric, {})) + Counter({fate: count}))
    pending = held.pending + len(news.fixed) + news.pending_outside_test
    work.record.holdout = replace(held, splits=splits, arrivals=arrivals, pending=pending)


def act_on(work: LockedWorkspace, values: list[Compared]) -> None:
    """Do what the sums prove, now that they have these values."""
    if (held := work.record.holdout) is None:
        return
    changed = {(compared.group.phase, compared.metric) for compared in values}
    for guardrail in work.experiment.definition.guardrails:
        for phase in PHASES:
            is_changed = (phase, work.experiment.guardrails[guardrail.metric].key) in changed
            if is_changed and guardrail.metric not in held.harmed:
                held = _return_to_baseline_if_harmed(work, held, guardrail, phase)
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
    low, high = (
        experiment.round_range if metric.is_reward else (metric.model.low, metric.model.high)
    )
    return split_of(held, phase, metric).difference(definition.holdout or 0, low, high, delta)


def current_phase(record: Summary) -> Phase:
    return "during" if record.decision is None else "after"


def verdict(experiment: Experiment, held: Holdout, guardrail: Guardrail, phase: Phase) -> Verdict:
    """Harm that was proven once, in either phase, stays proven."""
    if guardrail.metric in held.harmed:
        return "harmed"
    found = difference(experiment, held, phase, experiment.guardrails[guardrail.metric])
    least, most = _gain(found, 1 if guardrail.goal == "maximize" else -1)
    if most < -guardrail.tolerance:
        return "harmed"
    return "safe" if least >= -guardrail.tolerance else "unknown"


def _gain(found: Difference | None, direction: float) -> tuple[float, float]:
    """The least and the most by which served traffic does better."""
    if found is None or found.lower is None or found.upper is None:
        return -math.inf, math.inf
    ends = direction * found.lower, direction * found.upper
    return min(ends), max(ends)


def _return_to_baseline_if_harmed(
    work: LockedWorkspace, held: Holdout, guardrail: Guardrail, phase: Phase
) -> Holdout:
    """It happens once for a guardrail, so that an admin can overrule it."""
    if verdict(work.experiment, held, guardrail, phase) != "harmed":
        return held
    split = split_of(held, phase, work.experiment.guardrails[guardrail.metric])
    is_rate = isinstance(guardrail.reward, BernoulliSpec)
    served, held_out = (
        f"{_rounded(100 * mean)}%" if is_rate else _rounded(mean)
        for mean in (split.served.mean or 0, split.held_out.mean or 0)
    )
    tolerance = f"{guardrail.tolerance * (100 if is_rate else 1):,.12g}"
    if is_rate:
        tolerance += " point" if tolerance == "1" else " points"
    reason = (
        f"The guardrail {guardrail.metric!r} is surely past its tolerance of {tolerance}:"
        f" {served} for served visitors, against {held_out} in the holdout."
    )
    if work.record.serve is None and work.problem.baseline is not None:
        work.serve(Override(work.problem.baseline, reason))
    summary = f"is switched off. {reason}"
    work.note("guardrail_harmed", SERVICE, summary, metric=guardrail.metric)
    return replace(held, harmed=(*held.harmed, guardrail.metric))


def _with_verdict_on_lift(work: LockedWorkspace, held: Holdout) -> Holdout:
    found = difference(work.experiment, held, "after", work.experiment.reward)
    least, most = _gain(found, work.problem.direction)
    if found is None or least <= 0 <= most:
        return held
    is_rate = isinstance(work.experiment.definition.reward, BernoulliSpec)
    value, lower, upper = (
        _rounded((one or 0) * (100 if is_rate else 1), sign="+")
        for one in (found.value, found.lower, found.upper)
    )
    figures = f"{value}{' points' if is_rate else ''} (from {lower} to {upper})"
    if least > 0:
        work.note("lift_confirmed", SERVICE, f"has its lift confirmed by the holdout: {figures}.")
        return replace(held, lift="confirmed")
    work.note("lift_refuted", SERVICE, f"does worse than its holdout: {figures}.")
    return replace(held, lift="refuted")


def _rounded(number: float, sign: str = "") -> str:
    """Three digits, with no exponent for thousands."""
    return f"{float(f'{number:.3g}'):{sign},.12g}"
