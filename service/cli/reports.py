"""Experiments in tables. The result and the advice are the service's words, printed as they are."""

from pydantic import AliasPath, BaseModel, Field

from service.api.replies import (
    ArmEstimate,
    ArmMetric,
    Comparison,
    Concern,
    Conclusion,
    Decision,
    Difference,
    ExperimentPage,
    ExperimentResults,
    ExperimentSummary,
)
from service.cli.output import guarantee_label, percent_down, say, share, show_facts, show_table
from service.wording import UNKNOWN, counted, number

ARMS_IN_A_LIST = 4
WIDEST_RATIO = 2.0  # between a relative lift's limits; past this, they say next to nothing
LIFT = "Against the baseline"


class Outline(BaseModel):
    """What reports need of a definition. Its whole schema would load the engine."""

    structure: str = Field(validation_alias=AliasPath("structure", "kind"))
    reward: str = Field(validation_alias=AliasPath("reward", "model"))
    goal: str
    delta: float
    epsilon: float
    relative_epsilon: float | None = None
    ties: str
    baseline: list[str] | None = None
    traffic: float
    max_cost: float | None = None


class View(ExperimentResults):
    definition: Outline

    @property
    def dropped(self) -> set[str]:
        return {arm.name for guardrail in self.guardrails for arm in guardrail.arms if arm.dropped}


def show_creation(view: View, is_new: bool) -> None:
    definition = view.definition
    say(f"Created {view.id}." if is_new else f"{view.id} exists already, as defined.", "bold")
    show_facts(
        {
            "Structure": f"{definition.structure}, {len(view.arms):,} arms",
            "Reward": f"{definition.reward}, to {definition.goal}",
            "Baseline": ", ".join(definition.baseline or ()) or None,
            **_terms(view),
            "Metrics": ", ".join(metric.name for metric in view.metrics) or None,
            "Guardrails": ", ".join(guardrail.metric for guardrail in view.guardrails) or None,
            "Unused arms": ", ".join(view.unused_arms) or None,
            "Note": " ".join(view.notes) or None,
            "Next": f"GET /experiments/{view.id}/next",
        }
    )
    show_warnings(view.warnings)


def show_list(page: ExperimentPage) -> None:
    for experiment_id in page.damaged:
        say(f"{experiment_id} is damaged; `pfws status {experiment_id}` says how.", "yellow")
    if not page.experiments:
        say(f"There are no {'other ' if page.damaged else ''}experiments. `pfws create` makes one.")
        return
    show_table(
        ["Id", "Status", "Conclusion", "Rounds", "Progress", "Guarantee", "Decision", "Attention"],
        (
            [
                summary.id,
                summary.status,
                summary.conclusion_kind,
                f"{summary.rounds:,}",
                percent_down(summary.evidence.progress),
                guarantee_label(summary.evidence.guarantee),
                _first_arms(summary.decision.action) if summary.decision else UNKNOWN,
                _attention(summary),
            ]
            for summary in page.experiments
        ),
        numeric=["Rounds", "Progress"],
    )


def show_experiment(view: View) -> None:
    say(f"{view.id}: {view.status}", "bold")
    if view.description:
        say(view.description)
    say()
    show_conclusion(view.conclusion)
    if view.conclusion.mended_definition:
        say(f"`pfws status {view.id} --mended` prints the mended copy, for `pfws create`.", "dim")
    if view.serve or view.warnings or view.notes:
        say()
    if view.serve is not None:
        say(f"Switched off: everyone gets {', '.join(view.serve)}. {view.serve_reason}", "yellow")
    show_warnings(view.warnings)
    for note in view.notes:
        say(f"Note: {note}", "dim")
    say()
    show_facts(_decided(view, view.decision) if view.decision else _undecided(view))
    if view.decision and (late := view.rounds - view.decision.rounds) > 0:
        say()
        say(f"The tables include {counted(late, 'round')} since the decision.", "dim")
    _show_slots(view)
    _show_arms(view)
    _show_metrics(view)
    _show_segments(view)
    _show_holdout(view)


def show_conclusion(conclusion: Conclusion) -> None:
    say(conclusion.text)
    say(f"Next step: {conclusion.next_step}", "bold")
    say("Conditions:")
    for condition in conclusion.conditions:
        say(f"  {condition}")
    if conclusion.later:
        say()
        say(f"Since the decision: {conclusion.later}")


def _decided(view: View, decision: Decision) -> dict[str, str | None]:
    return {
        "Decision": ", ".join(decision.action),
        "Estimated value": number(decision.value),
        **_terms(view),
        "Rounds": f"{decision.rounds:,} to decide, {view.rounds:,} in all",
        "Visitors": f"{view.visitors:,}" if view.visitors else None,
        "Spent": _spent(view),
    }


def _undecided(view: View) -> dict[str, str | None]:
    evidence, is_seeking = view.evidence, view.conclusion.kind == "running"
    progress = f"{percent_down(evidence.progress)} of the evidence needed"
    if is_seeking and evidence.rounds_left:
        progress += f"; roughly {counted(evidence.rounds_left, 'round')} more, if the gaps hold"
    return {
        "Ended by": view.ended_by,
        "Held by": ", ".join(view.held_by) or None,
        "Leader": ", ".join(view.leader) if view.leader else None,
        "Challenger": ", ".join(view.challenger) if view.leader and view.challenger else None,
        "Leader's shortfall": _shortfall(view),
        "Progress": progress,
        "Likely end": _likely_end(view) if is_seeking else None,
        "Traffic": share(view.definition.traffic) if view.definition.traffic < 1 else None,
        **_terms(view),
        "Rounds": f"{view.rounds:,}, and {view.pending:,} pending",
        "Visitors": f"{view.visitors:,}" if view.visitors else None,
        "Spent": _spent(view),
        "Void windows": f"{view.void:,}" if view.void else None,
        "Ignored rewards": ", ".join(f"{n:,} {why}" for why, n in view.ignored.items()) or None,
    }


def _terms(view: View) -> dict[str, str | None]:
    definition, guarantee = view.definition, (view.decision or view.evidence).guarantee
    tolerance = f"{definition.epsilon:g}" if definition.epsilon else None
    if definition.relative_epsilon:
        tolerance = f"{100 * definition.relative_epsilon:g}% of the baseline's value"
    if tolerance and definition.baseline:
        tolerance += f"; ties go to the {definition.ties}"
    return {
        "Tolerance": tolerance,
        "Guarantee": f"{guarantee_label(guarantee)}, with delta {definition.delta:g}",
        "Method": view.method,
    }


def _shortfall(view: View) -> str | None:
    """The conclusion gives the baseline's, or else the leader's. A hold voids both."""
    if (most := view.shortfall.leader) is None or view.held_by or not _is_variant_ahead(view):
        return None
    return f"at most {number(most)} behind the best"


def _spent(view: View) -> str | None:
    if view.spent is None:
        return None
    budget = None if view.decision else view.definition.max_cost  # a holdout spends on without one
    return number(view.spent) + ("" if budget is None else f" of {number(budget)}")


def _difference(difference: Difference | None) -> str:
    if difference is None:
        return UNKNOWN
    value, lower, upper = map(number, (difference.value, difference.lower, difference.upper))
    limits = "no interval yet" if UNKNOWN in (lower, upper) else f"from {lower} to {upper}"
    least, most = difference.relative_lower, difference.relative_upper
    if difference.relative is None or least is None or most is None or most - least > WIDEST_RATIO:
        return f"{value} ({limits})"
    return f"{value} ({limits}), or {difference.relative:+.1%} (from {least:+.1%} to {most:+.1%})"


def _likely_end(view: View) -> str | None:
    if view.outlook is None or view.outlook.ends_at is None:
        return None
    pace = f"{number(view.outlook.rounds_per_day)} rounds a day"
    return f"around {view.outlook.ends_at:%Y-%m-%d %H:%M} UTC, at {pace}"


def _attention(summary: ExperimentSummary) -> str:
    codes = dict.fromkeys(warning.code for warning in summary.warnings if not warning.is_note)
    states = {"switched off": summary.serve is not None, "held": bool(summary.held_by)}
    return ", ".join([*(state for state, is_so in states.items() if is_so), *codes]) or UNKNOWN


def _show_slots(view: View) -> None:
    figures = ["Lead", "Lower", "Upper"]
    rows = [
        [
            one.slot,
            ", ".join(one.leader),
            one.runner_up or UNKNOWN,
            *map(number, (one.lead, one.lower, one.upper)),
            "settled" if one.settled else "",
        ]
        for one in view.slots
        if view.rounds
    ]
    if rows:
        say()
        show_table(["Slot", "Leader", "Runner-up", *figures, ""], rows, numeric=figures)


def _show_arms(view: View) -> None:
    chosen = set(view.decision.action if view.decision else view.leader or ())
    has_lifts, dropped = any(arm.lift for arm in view.arms), view.dropped

    def mark(arm: ArmEstimate) -> str:
        if arm.name in dropped or arm.retired_at:
            return "dropped" if arm.name in dropped else "retired"
        return ("chosen" if view.decision else "leads") if arm.name in chosen else ""

    figures = ["Count", "Mean", "Lower", "Upper", "Share"]
    say()
    show_table(
        ["Arm", *figures, *[LIFT] * has_lifts, ""],
        (
            [
                arm.name,
                f"{arm.count:,}",
                *(number(figure) for figure in (arm.mean, arm.lower, arm.upper)),
                share(arm.allocation),
                *[_difference(arm.lift)] * has_lifts,
                mark(arm),
            ]
            for arm in view.arms
        ),
        numeric=figures,
    )


def _show_metrics(view: View) -> None:
    for metric in view.metrics:
        title = f"Metric {metric.name} ({guarantee_label(metric.guarantee)})"
        _show_by_arm(view, title, metric.lift, [(arm, "") for arm in metric.arms])
    for guardrail in view.guardrails:
        title = f"Guardrail {guardrail.metric} ({guarantee_label(guardrail.guarantee)})"
        if _is_variant_ahead(view):
            title += f": {guardrail.verdict} for the {_answer(view)}"
        rows: list[tuple[ArmMetric, str]] = [
            (arm, ", ".join(filter(None, (arm.verdict, "dropped" * arm.dropped))))
            for arm in guardrail.arms
        ]
        _show_by_arm(view, title, guardrail.difference, rows)


def _show_segments(view: View) -> None:
    if not view.segments:
        return
    action = next((segment.action for segment in view.segments if segment.action), None)
    say()
    say(f"Segments, for {_first_arms(action)}" if action else "Segments", "bold")
    show_table(
        ["Attribute", "Value", "Visitors", LIFT],
        (
            [one.attribute, one.value or "(rare ones)", f"{one.visitors:,}", _difference(one.lift)]
            for one in view.segments
        ),
        numeric=["Visitors"],
    )


def _show_by_arm(
    view: View, title: str, lift: Difference | None, rows: list[tuple[ArmMetric, str]]
) -> None:
    say()
    say(title, "bold")
    # An action of several arms has a lift that no row shows.
    if lift and _is_variant_ahead(view) and (not rows or len(view.leader or ()) > 1):
        say(f"The {_answer(view)} against the baseline: {_difference(lift)}")
    if rows:
        show_table(
            ["Arm", "Count", "Mean", LIFT, ""],
            (
                [arm.name, f"{arm.count:,}", number(arm.mean), _difference(arm.lift), verdict]
                for arm, verdict in rows
            ),
            numeric=["Count", "Mean"],
        )


def _is_variant_ahead(view: View) -> bool:
    """Whether there is anything to compare with the baseline."""
    ahead, baseline = (
        view.decision.action if view.decision else view.leader,
        view.definition.baseline,
    )
    return ahead is not None and baseline is not None and {*ahead} != {*baseline}


def _answer(view: View) -> str:
    return "decision" if view.decision else "leader"


def _show_holdout(view: View) -> None:
    if (held := view.holdout) is None:
        return
    compared: list[tuple[str, Comparison | None, str]] = [
        ("reward, during", held.during, ""),
        ("reward, after", held.after, _verdict(held.lift, held.guarantee)),
    ]
    for one in view.guardrails:
        compared += [
            (f"{one.metric}, during", one.during, ""),
            (f"{one.metric}, after", one.after, ""),
        ]
    say()
    show_table(
        ["Against the holdout", "Served", "Holdout", "Difference", "Verdict"],
        (
            [
                name,
                number(one.served_mean),
                number(one.holdout_mean),
                _difference(one.difference),
                verdict,
            ]
            for name, one, verdict in compared
            if one is not None
        ),
        numeric=["Served", "Holdout"],
    )


def _verdict(found: str | None, guarantee: str) -> str:
    is_plain = found is None or guarantee == "proven"
    return (found or "") if is_plain else f"{found} ({guarantee})"


def _first_arms(action: list[str]) -> str:
    shown, hidden = ", ".join(action[:ARMS_IN_A_LIST]), len(action) - ARMS_IN_A_LIST
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def show_warnings(warnings: list[Concern]) -> None:
    for warning in warnings:
        if not warning.is_note:
            say(f"Warning ({warning.code}): {warning.detail}", "yellow")
    for note in warnings:
        if note.is_note:
            say(f"Note ({note.code}): {note.detail}", "dim")
