"""A result's tables. A report draws each row's lift beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from service.analysis.view import Effect, LogView, has_useful_ratio
from service.api import replies
from service.wording import UNKNOWN, counted, number

RARE = "(rare ones)"
LIFT = ("Difference", "Relative", "p")
NUMERIC = ("Count", "Visitors", "Mean", "Served", "Holdout", "p")


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    lifts: list[replies.Difference | None]

    @property
    def numeric(self) -> list[str]:
        return [header for header in self.headers if header in NUMERIC]


def of_log(view: LogView) -> Iterator[Table]:
    against = f", against {view.reference!r}" if view.reference else ""
    yield _of_arms(view, f"{view.outcome}, which decides{against}")
    yield from _of_metrics(view)
    yield from _of_segments(view)


def of_experiment(view: replies.ExperimentResults) -> Iterator[Table]:
    has_lifts = any(arm.lift for arm in view.arms)
    yield _of_arms(view, "The reward" + ", against the baseline" * has_lifts)
    if view.slots and view.rounds:
        rows = [
            (
                [one.slot, ", ".join(one.leader), one.runner_up or UNKNOWN],
                None
                if one.lead is None
                else replies.Difference(
                    value=one.lead, lower=one.lower, upper=one.upper, relative=None
                ),
                "settled" * one.settled,
            )
            for one in view.slots
        ]
        yield _table("Slots", ["Slot", "Leader", "Runner-up"], rows)
    yield from _of_metrics(view)
    for guardrail in view.guardrails:
        marks = [
            ", ".join(filter(None, (arm.verdict, "dropped" * arm.dropped)))
            for arm in guardrail.arms
        ]
        title = f"Guardrail {guardrail.metric}: {guardrail.verdict} ({guardrail.guarantee})"
        yield _by_arm(view, title, guardrail.difference, guardrail.arms, marks)
    yield from _of_segments(view)
    if held := view.holdout:
        phases = {"During the test": held.during, "After the decision": held.after}
        rows = [
            ([phase, number(one.served_mean), number(one.holdout_mean)], one.difference, "")
            for phase, one in phases.items()
            if one is not None
        ]
        yield _table("The reward, against the holdout", ["Phase", "Served", "Holdout"], rows)


def _of_arms(view: replies.ExperimentResults, title: str) -> Table:
    chosen = view.decision.action if view.decision else ()
    rows = [
        (
            [arm.name, f"{arm.count:,}", number(arm.mean)],
            arm.lift,
            "retired" if arm.retired_at else "chosen" * (arm.name in chosen),
        )
        for arm in view.arms
    ]
    return _table(title, ["Arm", "Count", "Mean"], rows)


def _of_metrics(view: replies.ExperimentResults) -> Iterator[Table]:
    for metric in view.metrics:
        yield _by_arm(
            view, f"Metric {metric.name}", metric.lift, metric.arms, [""] * len(metric.arms)
        )


def _by_arm(
    view: replies.ExperimentResults,
    title: str,
    lift: replies.Difference | None,
    arms: Sequence[replies.ArmMetric],
    marks: Sequence[str],
) -> Table:
    rows = [
        ([arm.name, f"{arm.count:,}", number(arm.mean)], arm.lift, mark)
        for arm, mark in zip(arms, marks, strict=True)
    ]
    if lift and (not rows or len(view.leader or ()) > 1):  # no arm's row has an action's lift
        rows.append((["(the whole action)", UNKNOWN, UNKNOWN], lift, ""))
    return _table(title, ["Arm", "Count", "Mean"], rows)


def _of_segments(view: replies.ExperimentResults) -> Iterator[Table]:
    for attribute in dict.fromkeys(segment.attribute for segment in view.segments):
        own = [segment for segment in view.segments if segment.attribute == attribute]
        action = ", ".join(map(repr, own[0].action or ()))
        rows = [([one.value or RARE, f"{one.visitors:,}"], one.lift, "") for one in own]
        allowing = f"; the limits allow for {counted(len(view.segments), 'segment')}"
        title = f"By {attribute}" + (f", for {action}{allowing}" if action else "")
        yield _table(title, ["Segment", "Visitors"], rows)


def _table(
    title: str, headers: list[str], rows: Sequence[tuple[list[str], replies.Difference | None, str]]
) -> Table:
    """Each row has its first cells, its lift and its mark. Empty columns are left out."""
    cells = [[*first, *_lift(lift), mark] for first, lift, mark in rows]
    every = [*headers, *LIFT, ""]
    kept = [place for place in range(len(every)) if any(row[place] for row in cells)]
    return Table(
        title,
        [every[place] for place in kept],
        [[row[place] for place in kept] for row in cells],
        [lift for _, lift, _ in rows],
    )


def _lift(lift: replies.Difference | None) -> list[str]:
    if lift is None:
        return [""] * len(LIFT)
    limits = "no limits yet"
    if lift.lower is not None and lift.upper is not None:
        limits = f"{number(lift.lower)} to {number(lift.upper)}"
    relative = ""
    if has_useful_ratio(lift):
        relative = (
            f"{lift.relative:+.1%} ({lift.relative_lower:+.1%} to {lift.relative_upper:+.1%})"
        )
    chance = lift.p_value if isinstance(lift, Effect) else None
    return [
        f"{'+' * (lift.value > 0)}{number(lift.value)} ({limits})",
        relative,
        "" if chance is None else "< 0.0001" if chance < 1e-4 else f"{chance:.3g}",
    ]
