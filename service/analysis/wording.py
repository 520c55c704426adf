"""A log's conclusion, in words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from service.analysis.checks import Hold
from service.analysis.commands import with_flags
from service.analysis.log import CLUSTER, SIZE, WEIGHT, Log
from service.analysis.request import Question
from service.analysis.verdicts import Verdict
from service.analysis.view import Effect, has_useful_ratio
from service.api import replies
from service.tabular import titles
from service.tabular.header import listed
from service.wording import counted, number

MOVES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Outcome:
    """All that the conclusion speaks of. `lift` is the verdict's rival against its reference."""

    log: Log
    question: Question
    verdict: Verdict
    lift: Effect | None
    visitors: int
    holds: list[Hold]
    holds_at_any_end: bool | None
    metrics: list[replies.MetricResult]


def conclusion_of(outcome: Outcome, command: Sequence[str]) -> replies.Conclusion:
    finding = None if outcome.holds else outcome.verdict.finding
    if outcome.holds:
        text = ["There is no decision.", *(hold.detail for hold in outcome.holds)]
    else:
        text = [*(_claim(outcome) if finding else _no_claim(outcome)), *_on_metrics(outcome)]
    return replies.Conclusion(
        kind=finding or "inconclusive",
        text=" ".join(text),
        conditions=[*_conditions(outcome)],
        next_step=_next_step(outcome, command),
    )


def _name(outcome: Outcome, *arms: int | None) -> str:
    return listed([outcome.log.arms[arm] for arm in arms if arm is not None])


def _baseline(outcome: Outcome) -> str:
    return listed(outcome.question.baseline or [])


def _confidence(outcome: Outcome) -> str:
    return f"{100 * (1 - outcome.question.delta):.10g}% confidence"


def _after(outcome: Outcome) -> str:
    log = outcome.log
    if not log.has(CLUSTER) or log.is_adaptive:
        count = outcome.visitors
        if log.has(CLUSTER):  # an export has a row for each of a visitor's arms
            count = min(count, log.rows[CLUSTER].n_unique())
        return f"after {counted(count, 'visitor' if log.metrics[0].is_binary else 'value')}"
    clusters = counted(log.rows[CLUSTER].n_unique(), "value")
    return f"after {counted(len(log.rows), 'row')} with {clusters} of {log.cluster_title!r}"


def change(lift: replies.Difference) -> str:
    """As a share of the other arm's value, where that is known well enough."""
    is_relative = has_useful_ratio(lift)
    own = (lift.relative, lift.relative_lower, lift.relative_upper)
    value, lower, upper = (
        None if figure is None else _signed(100 * figure) + "%" if is_relative else _signed(figure)
        for figure in (own if is_relative else (lift.value, lift.lower, lift.upper))
    )
    limits = f"from {lower} to {upper}" if lower and upper else "with too few data for limits"
    chance = lift.p_value if isinstance(lift, Effect) else None
    if chance is not None:
        limits += "; p < 0.0001" if chance < 1e-4 else f"; p = {chance:.3g}"
    return f"{value} ({limits})"


def _signed(figure: float) -> str:
    return f"{figure:+,.0f}" if abs(figure) >= 100 else f"{figure:+z.3g}"


def _comparison(outcome: Outcome) -> Iterator[str]:
    verdict = outcome.verdict
    if outcome.lift is not None:
        yield (
            f"Against {_name(outcome, verdict.reference)}, {_name(outcome, verdict.rival)} changes"
            f" {outcome.log.metrics[0].name!r} by {change(outcome.lift)}."
        )


def _claim(outcome: Outcome) -> Iterator[str]:
    verdict, question = outcome.verdict, outcome.question
    chosen, has_tolerance = (
        _name(outcome, *verdict.action),
        question.epsilon or question.relative_epsilon,
    )
    near = " by more than the tolerance" if has_tolerance and verdict.shortfall > 0 else ""
    claim = {
        "best": f"{chosen} is the best" + (", to within the tolerance" if near else ""),
        "better": f"{chosen} is better than {_baseline(outcome)}",
        "no_worse": f"{chosen} is no worse than {_baseline(outcome)} by more than the tolerance",
        "keep_baseline": f"Nothing beats {chosen}{near}",
    }[verdict.finding or "best"]
    yield f"{claim}, with {_confidence(outcome)} if its conditions hold, {_after(outcome)}."
    yield from _comparison(outcome)
    if verdict.unbeaten:
        yield f"It is not shown to beat {_name(outcome, *verdict.unbeaten)}."
    if outcome.holds_at_any_end and not outcome.log.is_adaptive:
        yield "This would stand even if the end had been chosen by looking at the results."
    elif not outcome.holds_at_any_end:
        yield "This would not stand if the end had been chosen by looking at the results."


def _no_claim(outcome: Outcome) -> Iterator[str]:
    verdict, baseline = outcome.verdict, _baseline(outcome)
    subject = f"better than {baseline}" if baseline else "the best"
    yield f"Nothing is shown to be {subject}, {_after(outcome)}."
    if not baseline:
        yield f"The lead is with {_name(outcome, *verdict.action)}."
    yield from _comparison(outcome)
    if not math.isfinite(verdict.shortfall):
        yield "There are too few data to rule out any effect."
        return
    percent = 100 * verdict.relative_shortfall
    share = f", or {_signed(percent).removeprefix('+')}%," if math.isfinite(percent) else ""
    over = baseline or _name(outcome, *verdict.action)
    yield (
        f"A gain of more than {number(verdict.shortfall)}{share} over {over} is ruled out, with"
        f" {_confidence(outcome)}."
    )


def _moves(outcome: Outcome) -> dict[str, replies.Difference]:
    """The other metrics that have surely moved, with those that went the wrong way first."""
    lifts = {metric.name: metric.lift for metric in outcome.metrics if metric.lift}
    moved = [name for name, lift in lifts.items() if (lift.lower or 0) * (lift.upper or 0) > 0]
    return {name: lifts[name] for name in sorted(moved, key=lambda n: not _is_harm(n, lifts[n]))}


def _is_harm(name: str, lift: replies.Difference) -> bool:
    return (titles.direction(name) or 0) * lift.value < 0


def _on_metrics(outcome: Outcome) -> Iterator[str]:
    moves = [f"{name!r} by {change(lift)}" for name, lift in _moves(outcome).items()]
    if moves:
        yield (
            f"It also changes {', and '.join(moves[:MOVES_SHOWN])}. Such metrics are judged one by"
            " one, and have no say in the decision."
        )


def _conditions(outcome: Outcome) -> Iterator[str]:
    log = outcome.log
    yield "The arms were given at random, and no row was dropped for its outcome."
    yield from log.conditions
    if log.has(CLUSTER):
        each = "row" if log.cluster_title == "row" else f"value of {log.cluster_title!r}"
        yield f"Each {each} is independent of the others."
    else:
        yield f"Each {'trial' if log.has(SIZE) else 'row'} is another visitor, drawn on their own."
    if log.days is None and log.design != "paired" and not log.is_adaptive:
        yield "The arms' shares did not change over time. The log has no times to check that by."
    if log.is_adaptive and not log.has(WEIGHT):
        yield "The means held still while the arms' shares moved. The file has no chances to go by."
    if not outcome.holds_at_any_end and not log.is_adaptive:
        yield "The end was not chosen by looking at the results."
    if len(log.metrics) > 1:
        yield f"{log.metrics[0].name!r} was the outcome to decide by, before the results were seen."
    if not log.metrics[0].is_binary:
        yield "The log has its fair share of rare large values, since the limits are approximate."


def _next_step(outcome: Outcome, command: Sequence[str]) -> str:
    if outcome.holds:
        hold = outcome.holds[0]
        runs = (f"{when} run {with_flags(command, flags)}." for when, flags in hold.answers)
        return " ".join(["Do not ship yet.", hold.step, *runs])
    chosen, baseline = _name(outcome, *outcome.verdict.action), _baseline(outcome)
    if outcome.verdict.finding == "keep_baseline":
        return f"Keep {chosen}."
    if outcome.verdict.finding is not None:
        harms = [name for name, lift in _moves(outcome).items() if _is_harm(name, lift)]
        is_about_it = harms and outcome.verdict.rival in outcome.verdict.action
        caveat = f", if you accept its effect on {listed(harms)}" if is_about_it else ""
        return f"Ship {chosen}{caveat}."
    if not math.isfinite(outcome.verdict.shortfall):
        return "Get more data. If the rows are totals, give --trials-column, or their variances."
    stay = f"Keep {baseline}" if baseline else f"Take {chosen}"
    return f"{stay}, unless a smaller gain would matter. That would need a larger test."
