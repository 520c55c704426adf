"""Served traffic against a holdout on the baseline: the test's cost, its lift, and guardrails."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from pfws_engine.estimation.differences import Difference
from pfws_engine.estimation.split import Split
from service.experiments.activity import SERVICE
from service.experiments.definition import Guardrail
from service.experiments.experiment import Experiment
from service.experiments.record import Holdout, Override, Record
from service.experiments.rounds import Extras, Phase
from service.experiments.workspace import Workspace

Verdict = Literal["safe", "harmed", "unknown"]
PHASES: tuple[Phase, ...] = ("during", "after")
REWARD = ""  # in place of a guardrail's metric


@dataclass(frozen=True, slots=True)
class Value:
    """One round's value of a guardrail's metric, or with none its reward."""

    of_round: Extras
    metric: str | None
    value: float


def add(work: Workspace, values: Iterable[Value]) -> None:
    """Count the values, in order, and act on what they prove."""
    held, share = work.record.holdout, work.experiment.definition.holdout
    if held is None or share is None:
        return
    rounds: defaultdict[tuple[Phase, str], list[tuple[bool, float]]] = defaultdict(list)
    for one in values:
        key = one.of_round.phase, one.metric or REWARD
        rounds[key].append((one.of_round.is_held_out, one.value))
    splits = {phase: dict(held.splits.get(phase, {})) for phase in PHASES}
    for (phase, metric), new in rounds.items():
        splits[phase][metric] = splits[phase].get(metric, Split()).after(new, share)
    held = work.record.holdout = replace(held, splits=splits)

    for guardrail in work.experiment.definition.guardrails:
        if guardrail.metric not in held.harmed:
            for phase in PHASES:
                if (phase, guardrail.metric) in rounds:
                    held = _return_to_baseline_if_harmed(work, held, guardrail, phase)
    if held.lift is None and ("after", REWARD) in rounds:
        held = _with_verdict_on_lift(work, held)
    work.record.holdout = held


def split_of(held: Holdout, phase: Phase, metric: str) -> Split:
    return held.splits.get(phase, {}).get(metric, Split())


def difference(
    experiment: Experiment, held: Holdout, phase: Phase, metric: str
) -> Difference | None:
    """Served less held out. δ is shared among the reward, the guardrails and the two phases."""
    definition = experiment.definition
    delta = definition.delta / (1 + len(definition.guardrails)) / len(PHASES)
    low, high = experiment.round_range if metric == REWARD else experiment.guardrail_range(metric)
    return split_of(held, phase, metric).difference(definition.holdout or 0, low, high, delta)


def current_phase(record: Record) -> Phase:
    return "during" if record.decision is None else "after"


def verdict(experiment: Experiment, held: Holdout, guardrail: Guardrail, phase: Phase) -> Verdict:
    """Harm that was proven once, in either phase, stays proven."""
    if guardrail.metric in held.harmed:
        return "harmed"
    found = difference(experiment, held, phase, guardrail.metric)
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
    work: Workspace, held: Holdout, guardrail: Guardrail, phase: Phase
) -> Holdout:
    """It happens once for a guardrail, so that an admin can overrule it."""
    if verdict(work.experiment, held, guardrail, phase) != "harmed":
        return held
    split = split_of(held, phase, guardrail.metric)
    reason = (
        f"The guardrail {guardrail.metric!r} is surely past its tolerance of"
        f" {guardrail.tolerance:g}: {split.served.mean:.3g} for served visitors, against"
        f" {split.held_out.mean:.3g} in the holdout."
    )
    if work.record.serve is None and work.problem.baseline is not None:
        work.serve(Override(work.problem.baseline, reason))
        work.needs_attention(work.now)  # to void the open windows
    summary = f"is switched off. {reason}"
    work.note("guardrail_harmed", SERVICE, summary, metric=guardrail.metric)
    return replace(held, harmed=(*held.harmed, guardrail.metric))


def _with_verdict_on_lift(work: Workspace, held: Holdout) -> Holdout:
    found = difference(work.experiment, held, "after", REWARD)
    least, most = _gain(found, work.problem.direction)
    if found is None or least <= 0 <= most:
        return held
    figures = f"{found.value:+.3g} (from {found.lower:+.3g} to {found.upper:+.3g})"
    if least > 0:
        work.note("lift_confirmed", SERVICE, f"has its lift confirmed by the holdout: {figures}.")
        return replace(held, lift="confirmed")
    work.note("lift_refuted", SERVICE, f"does worse than its holdout: {figures}.")
    return replace(held, lift="refuted")
