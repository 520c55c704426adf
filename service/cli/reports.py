"""Experiments in words and tables. Only a decision is ever called the answer."""

from decimal import Decimal

from pydantic import AliasPath, BaseModel, Field

from service.api.replies import (
    Comparison,
    Concern,
    Decision,
    Difference,
    ExperimentPage,
    ExperimentResults,
    ExperimentSummary,
)
from service.cli.output import (
    UNKNOWN,
    counted,
    guarantee_label,
    number,
    percent_down,
    say,
    share,
    show_facts,
    show_table,
)

ARMS_IN_A_LIST = 4


class Outline(BaseModel):
    """What reports need of a definition. Its whole schema would load the engine."""

    structure: str = Field(validation_alias=AliasPath("structure", "kind"))
    reward: str = Field(validation_alias=AliasPath("reward", "model"))
    goal: str
    delta: float
    epsilon: float
    baseline: list[str] | None = None
    traffic: float
    max_cost: float | None = None
    feedback: str
    interactions: bool
    picks: dict[str, int] = Field(default={}, validation_alias=AliasPath("structure", "picks"))

    @property
    def is_factorial(self) -> bool:
        has_single_picks = self.structure == "slots" and {*self.picks.values()} <= {1}
        return self.feedback == "total" and not self.interactions and has_single_picks


class View(ExperimentResults):
    definition: Outline


def show_creation(view: View, is_new: bool) -> None:
    definition = view.definition
    say(f"Created {view.id}." if is_new else f"{view.id} exists already, as defined.", "bold")
    show_facts(
        {
            "Structure": f"{definition.structure}, {len(view.arms):,} arms",
            "Reward": f"{definition.reward}, to {definition.goal}",
            "Baseline": ", ".join(definition.baseline or ()) or None,
            "Method": view.method,
            "Guarantee": _promise(view),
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
        ["Id", "Status", "Rounds", "Progress", "Guarantee", "Decision", "Attention"],
        (
            [
                summary.id,
                summary.status,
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
    for note in view.notes:
        say(note, "dim")
    if view.serve is not None:
        say(f"Switched off: everyone gets {', '.join(view.serve)}. {view.serve_reason}", "yellow")
    show_facts(_decided(view, view.decision) if view.decision else _undecided(view))
    show_warnings(view.warnings)
    _show_hold(view)
    if view.outlook and view.outlook.budget_warning:
        say(view.outlook.budget_warning, "yellow")
    _show_slots(view)
    _show_holdout(view)
    chosen = set(view.decision.action if view.decision else view.leader or ())
    mark = "chosen" if view.decision else "leads"
    figures = ["Count", "Mean", "Lower", "Upper", "Share"]
    say()
    show_table(
        ["Arm", *figures, ""],
        (
            [
                arm.name,
                f"{arm.count:,}",
                *(number(figure) for figure in (arm.mean, arm.lower, arm.upper)),
                share(arm.allocation),
                "retired" if arm.retired_at else mark if arm.name in chosen else "",
            ]
            for arm in view.arms
        ),
        numeric=figures,
    )


def _decided(view: View, decision: Decision) -> dict[str, str | None]:
    return {
        "Decision": ", ".join(decision.action),
        "Guarantee": _promise(view),
        "Method": view.method,
        "Estimated value": number(decision.value),
        "Over the baseline": _difference(decision.lift),
        "Rounds": f"{decision.rounds:,} to decide, {view.rounds:,} in all",
        "Spent": _spent(view),
    }


def _undecided(view: View) -> dict[str, str | None]:
    evidence, has_ended = view.evidence, view.status == "inconclusive"
    progress = f"{percent_down(evidence.progress)} of the evidence needed"
    if evidence.rounds_left:
        progress += f"; roughly {counted(evidence.rounds_left, 'round')} more, if the gaps hold"
    if view.held_by:
        progress = f"held back by {', '.join(view.held_by)}"
    ending = f" (ended by: {view.ended_by})" if view.ended_by else ""
    return {
        "Decision": f"none{ending}" if has_ended else "none yet",
        "Leader": f"{', '.join(view.leader)} (not shown to be best)" if view.leader else None,
        "Challenger": ", ".join(view.challenger) if view.leader and view.challenger else None,
        "Over the baseline": _difference(view.lift),
        "Progress": progress,
        "Likely end": _likely_end(view),
        "Traffic": share(view.definition.traffic) if view.definition.traffic < 1 else None,
        "Aim": _promise(view),
        "Method": view.method,
        "Rounds": f"{view.rounds:,}, and {view.pending:,} pending",
        "Spent": _spent(view),
        "Void windows": f"{view.void:,}" if view.void else None,
        "Ignored rewards": ", ".join(f"{n:,} {why}" for why, n in view.ignored.items()) or None,
    }


def _spent(view: View) -> str | None:
    if view.spent is None:
        return None
    budget = None if view.decision else view.definition.max_cost  # a holdout spends on without one
    return number(view.spent) + ("" if budget is None else f" of {number(budget)}")


def _promise(view: View) -> str:
    definition, guarantee = view.definition, view.evidence.guarantee
    epsilon = definition.epsilon
    claim = f"within {epsilon:g} of the best" if epsilon else "the best action"
    if any(arm.retired_at for arm in view.arms):
        claim += " of those still in play"
    if conditions := _conditions(view):
        claim += f", if {' and '.join(conditions)}"
    # In decimals, since rounding could show a small delta as 100%.
    confidence = (100 * (1 - Decimal(str(definition.delta)))).normalize()
    strength = "at" if guarantee == "proven" else "at a nominal"
    return f"{claim}, {strength} {confidence:f}% confidence ({guarantee_label(guarantee)})"


def _conditions(view: View) -> list[str]:
    conditions = ["the ranking holds still"] * (view.method == "randomised")
    conditions += ["the slots' effects add up"] * view.definition.is_factorial
    if view.evidence.guarantee != "conditional":
        return conditions
    if accepted := [one.code for one in view.warnings if one.code in view.accepted]:
        return [*conditions, f"{' and '.join(dict.fromkeys(accepted))} did no harm"]
    if view.method == "pooled":
        return [*conditions, "the log's means or shares were steady"]
    return [*conditions, "any missing rewards went missing at random"]


def _show_hold(view: View) -> None:
    """It follows the warnings, which have the cause and the remedy."""
    if not view.held_by or view.ended_by == "hand":
        return
    mended = "start a new experiment" if view.ended_by == "hold" else "let it run"
    say(
        f"Held: the leader may be wrong, so do not ship it. Mend the cause above, and {mended}. If"
        f" you know that it did no harm, `pfws accept {view.id} {' '.join(view.held_by)}` decides"
        " with a conditional guarantee.",
        "yellow",
    )


def _difference(difference: Difference | None) -> str | None:
    if difference is None:
        return None
    value, lower, upper = map(number, (difference.value, difference.lower, difference.upper))
    limits = "no interval yet" if UNKNOWN in (lower, upper) else f"from {lower} to {upper}"
    if difference.relative is None or difference.relative_lower is None:
        return f"{value} ({limits})"
    ends = f"from {difference.relative_lower:+.1%} to {difference.relative_upper:+.1%}"
    return f"{value} ({limits}), or {difference.relative:+.1%} ({ends})"


def _likely_end(view: View) -> str | None:
    if view.outlook is None or view.outlook.ends_at is None:
        return None
    pace = f"{number(view.outlook.rounds_per_day)} rounds a day"
    return f"around {view.outlook.ends_at:%Y-%m-%d %H:%M} UTC, at {pace}"


def _attention(summary: ExperimentSummary) -> str:
    codes = dict.fromkeys(warning.code for warning in summary.warnings)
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


def _show_holdout(view: View) -> None:
    if (held := view.holdout) is None:
        return
    compared: list[tuple[str, Comparison | None, str]] = [
        ("reward, during", held.during, ""),
        ("reward, after", held.after, _verdict(held.lift, held.guarantee)),
    ]
    for one in view.guardrails:
        name = f"{one.metric}, {'after' if one.after else 'during'}"
        compared.append((name, one.after or one.during, _verdict(one.verdict, one.guarantee)))
    say()
    show_table(
        ["Against the holdout", "Served", "Holdout", "Difference", "Verdict"],
        (
            [
                name,
                number(one.served_mean),
                number(one.holdout_mean),
                _difference(one.difference) or UNKNOWN,
                verdict,
            ]
            for name, one, verdict in compared
            if one is not None
        ),
        numeric=["Served", "Holdout"],
    )


def _verdict(found: str | None, guarantee: str) -> str:
    is_plain = found in (None, "unknown") or guarantee == "proven"
    return (found or "") if is_plain else f"{found} ({guarantee})"


def _first_arms(action: list[str]) -> str:
    shown, hidden = ", ".join(action[:ARMS_IN_A_LIST]), len(action) - ARMS_IN_A_LIST
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def show_warnings(warnings: list[Concern]) -> None:
    for warning in warnings:
        say(f"Warning ({warning.code}): {warning.detail}", "yellow")
