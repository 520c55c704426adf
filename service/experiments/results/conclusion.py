"""The result, worded once. The command line, the console and the webhook only print it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pfws_engine.hosting import Concern, Finding, quoted
from service.experiments.model import budget
from service.experiments.model.record import Record, Summary
from service.experiments.results import duration, guardrails, mending, wording
from service.experiments.results.claims import Claim
from service.experiments.results.conditions import conditions_of
from service.experiments.results.figures import Figures
from service.experiments.results.outlook import outlook_of

Kind = Literal["running", "held", "confirming", "inconclusive"] | Finding
FAR_OFF, SETTLED_IN = 10, 1_000  # times the rounds so far, past so many; no end is then in sight
# Over the shortfall. Among more actions, a first tolerance makes the stop need more evidence.
MARGIN_FOR_TWO, MARGIN = 1.1, 1.5
ROUND_SHARES = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1)  # that may be proposed as a tolerance


@dataclass(frozen=True, slots=True)
class Conclusion:
    """The fields are those of the reply."""

    kind: Kind
    text: str
    conditions: list[str]
    next_step: str
    later: str | None = None
    mended_definition: dict[str, Any] | None = None


def kind_of(record: Summary) -> Kind:
    if record.decision is not None:
        return record.decision.finding
    if record.status == "inconclusive":
        return "inconclusive"
    if record.candidate is not None:
        return "confirming"
    return "held" if record.assessment.held_by else "running"


def conclusion_of(figures: Figures, warnings: Sequence[Concern], now: float) -> Conclusion:
    experiment, record, later, mended = figures.experiment, figures.record, None, None
    chosen, held_by = record.decision or record.candidate, record.assessment.held_by
    if record.decision is not None:
        claim = Claim(experiment, record, record.decision)
        sentences = [*claim.on_reward(), *claim.on_other_metrics(), *claim.on_segments()]
        step = claim.next_step(warnings)
        later = " ".join(claim.since(warnings)) or None
    elif record.candidate is not None:
        claim = Claim(experiment, record, record.candidate)
        sentences = [*claim.on_reward(), *claim.on_open_guardrails(), "So it is not the decision."]
        step = _to_confirm(record)
    elif held_by:
        sentences, step = [*_held(figures, warnings)], _to_mend(record)
        if guardrails.HARMED not in held_by:
            mended = mending.mended_copy(experiment, record, held_by)
    else:
        sentences, step = [*_undecided(figures)], _to_go_on(figures, warnings, now)
    period = chosen.period if chosen else duration.period_of(experiment, record, now)
    conditions = conditions_of(experiment, record, (chosen or record.assessment).guarantee, period)
    return Conclusion(kind_of(record), " ".join(sentences), [*conditions], step, later, mended)


def _to_confirm(record: Record) -> str:
    if record.status == "inconclusive":
        return "Keep the baseline, since the guardrails are not confirmed."
    if record.status == "paused" or record.serve is not None:
        return "Do not ship yet. The guardrails cannot be confirmed while no visitor is enrolled."
    return (
        "Do not ship yet. It shares the traffic with the baseline until its guardrails are known."
    )


def _held(figures: Figures, warnings: Sequence[Concern]) -> Iterator[str]:
    assessment = figures.record.assessment
    if figures.record.status == "inconclusive":
        yield "There is no decision."
    leader = wording.action(figures.experiment, assessment.leader)
    yield f"The evidence points to {leader}, but is held back by {quoted(assessment.held_by)}."
    yield from (w.detail for w in warnings if w.code in assessment.held_by and not w.is_note)


def _to_mend(record: Record) -> str:
    if guardrails.HARMED in record.assessment.held_by:
        return "Do not ship it. Keep the baseline, or retire the part that does the harm."
    if record.status == "inconclusive":
        return "Do not ship. Mend the cause, and start the mended copy."
    return "Do not ship. Mend the cause, and if the hold does not end, start the mended copy."


def _undecided(figures: Figures) -> Iterator[str]:
    experiment, record = figures.experiment, figures.record
    baseline, rounds = experiment.problem.baseline, record.rounds + record.confirmations
    yield f"{_state_of(figures)}, after {wording.rounds(experiment, rounds)}."
    yield from (harm.reason for harm in guardrails.present_harms(experiment, record))
    if (leader := figures.leader) is None:
        return
    name, challenger = wording.action(experiment, leader), record.assessment.challenger
    standing = ""
    if baseline is not None and {*baseline} != {*leader} and figures.lift:
        change = wording.change(experiment.reward, figures.lift)
        standing = f", with {change} against {wording.action(experiment, baseline)}"
    elif baseline is not None and challenger and figures.rival_lift:
        change = wording.change(experiment.reward, figures.rival_lift)
        standing = f", and {wording.action(experiment, challenger)} has {change}"
    yield wording.sentence(f"{name} leads{standing}.")
    most = figures.leader_shortfall if baseline is None else figures.baseline_shortfall
    if most is not None:
        choice = (
            "Choosing it" if baseline is None else f"Keeping {wording.action(experiment, baseline)}"
        )
        yield f"{choice} would give up at most {wording.amount(experiment.reward, most)}."


def _state_of(figures: Figures) -> str:
    record = figures.record
    if record.status != "inconclusive":
        return "No answer yet"
    if record.ended_by == "budget" and (
        spent := budget.exhausted(record, figures.experiment.problem)
    ):
        return f"It spent its budget of {spent} with no decision"
    return (
        "It was stopped with no decision" if record.ended_by == "hand" else "There is no decision"
    )


def _to_go_on(figures: Figures, warnings: Sequence[Concern], now: float) -> str:
    record = figures.record
    if record.holdout is not None and record.holdout.harmed:
        return "Keep the baseline, and find the cause of the harm to the guardrail."
    if grave := next((concern for concern in warnings if not concern.is_note), None):
        return f"First see to the warning {grave.code}. {grave.detail}"
    if record.retention != "kept":
        return "Its rounds were dropped, so start a new test to learn more."
    if record.status == "inconclusive":
        is_open = guardrails.still_open(figures.experiment, record, record.answer)
        more = ", or raise the budget" if record.ended_by == "budget" and not is_open else ""
        return f"{_proposed_tolerance(figures)}{more}. The data are kept."
    if record.serve is not None:
        return "Switch it back on to go on with the test."
    if record.status == "paused":
        return "Resume it to go on."
    is_far_off = (record.assessment.rounds_left or 0) > FAR_OFF * max(record.rounds, SETTLED_IN)
    is_endless = is_far_off or any(concern.code == "near_tie" for concern in warnings)
    if is_endless:
        return f"No end is in sight. {_proposed_tolerance(figures)}. The data are kept."
    if (outlook := outlook_of(figures.experiment, record, now)) and outlook.budget_warning:
        return outlook.budget_warning
    return "Let it run." if record.intake.assigned or record.rounds else "Send it visitors."


def _proposed_tolerance(figures: Figures) -> str:
    """One that the data so far could settle, as the console takes it and as the API does."""
    experiment, lead = figures.experiment, "Set the smallest difference that matters"
    if experiment.definition.has_tolerance:
        lead = "Set a larger tolerance, if that would still be small enough"
    if not (most := figures.baseline_shortfall or figures.leader_shortfall):
        return lead
    most *= MARGIN_FOR_TWO if experiment.problem.structure.contested.sum() == 2 else MARGIN
    value = figures.value_of(experiment.problem.baseline) or 0
    if share := next((share for share in ROUND_SHARES if share * value >= most), None):
        size, field = f"{wording.percent(share)} of the baseline's value", "a relative_epsilon"
        return f"{lead}, such as {size} ({field} of {share:g})"
    size = f"an epsilon of {wording.number(most)}"
    if experiment.reward.is_binary:
        size = f"{wording.amount(experiment.reward, most)} ({size})"
    return f"{lead}, such as {size}"
