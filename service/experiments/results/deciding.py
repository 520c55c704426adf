"""When the evidence and the guardrails end an experiment."""

from dataclasses import asdict, replace

from pydantic import JsonValue

from pfws_engine.hosting import estimated_value
from service.experiments.model import budget, policy
from service.experiments.model.activity import SERVICE, ActivityType, Actor
from service.experiments.model.definition import Edit
from service.experiments.model.record import Decision, Record
from service.experiments.model.status import Ending
from service.experiments.results import (
    assessing,
    duration,
    editing,
    guardrails,
    history,
    measuring,
    monitoring,
    warnings,
)
from service.experiments.results.conclusion import conclusion_of
from service.experiments.results.figures import Figures
from service.experiments.workspace import LockedWorkspace

CATCH_UP_SECONDS = 0.5  # upkeep then assesses what was passed over


def review(work: LockedWorkspace, at_once: bool = False) -> None:
    """Assess a light experiment if that is due, or wanted `at_once`. Then end it if it is over."""
    record, work.has_unreviewed_news = work.record, False
    if policy.is_assessed(record) and record.assessment.method != record.state.method:
        assessing.forget_assessment(work)
    _go_on_if_hold_has_ended(work)
    if policy.is_testing(record):
        _drop_harmful_variants(work)
    if at_once or assessing.is_due(work):
        assessing.assess_if_light(work)
    assessing.update_holds(work)
    if stale := assessing.is_stale(record):
        work.needs_attention(work.now + CATCH_UP_SECONDS)
    if policy.is_testing(record):
        _conclude_if_over(work, stale)
    monitoring.check_warnings_if_due(work)


def could_decide(work: LockedWorkspace) -> bool:
    """Whether it would need no more rounds, if it were running."""
    record = work.record
    has_winner = record.candidate or (record.assessment.stop and duration.is_spanned(work, False))
    return bool(has_winner) and not _awaits_guardrails(work)


def reconsider(work: LockedWorkspace, by: Actor) -> None:
    """On new terms, an ended experiment starts again only to decide, if its data suffice."""
    record = work.record
    assessing.assess_now(work)
    if record.assessment.stop and duration.is_spanned(work, is_stale=False):
        record.candidate = _winner(work)
    if could_decide(work):
        work.change_status("running", by, "has enough evidence, on its new terms.")


def _go_on_if_hold_has_ended(work: LockedWorkspace) -> None:
    """Values can come after the end, and be those whose lack had held it."""
    record = work.record
    if record.ended_by != "hold" or not policy.can_go_on(record):
        return
    if record.snapshot.revision != record.state.revision and work.experiment.is_light:
        assessing.assess_now(work)
    assessing.update_holds(work)
    if not record.assessment.held_by:
        work.change_status("running", SERVICE, "goes on, since the cause of its hold is gone.")


def _drop_harmful_variants(work: LockedWorkspace) -> None:
    """Only single arms can be taken out. A harmful action of several holds the decision."""
    for arm in guardrails.ruled_out(work.experiment, work.record):
        if arm in work.experiment.retired_at or not policy.is_testing(work.record):
            continue
        if work.problem.structure.contested.sum() > 2:
            editing.take_up(work, work.experiment.edited(Edit(retire=[arm], by_guardrail=True)))
        else:
            assessing.assess_now(work)
            _decide(work, _baseline_by_default(work))


def _conclude_if_over(work: LockedWorkspace, stale: bool) -> None:
    """The test holds at all times, so a snapshot that says stop is valid whatever came since."""
    record = work.record
    if record.candidate is not None:
        _confirm(work, record.candidate)
        if record.candidate is not None or record.decision is not None:
            return
    assessment, spent = record.assessment, budget.exhausted(record, work.problem)
    if assessment.stop:
        if duration.is_spanned(work, stale):
            record.candidate = _winner(work)
            _confirm(work, record.candidate, is_new=True)
    elif guardrails.HARMED in assessment.held_by:
        _end_undecided(work, "hold")  # the harmful leader would get most of the visitors
    elif assessment.hold_is_final and duration.is_spanned(work, stale):
        _end_undecided(work, "hold")
    elif not stale and spent is not None and not _awaits_parts_of_rounds(record):
        _end_undecided(work, "budget")
    elif assessment.held_by and "held" not in record.checked.announced:
        record.checked = replace(record.checked, announced=(*record.checked.announced, "held"))
        _announce(work, "held", "is held back.")


def _confirm(work: LockedWorkspace, candidate: Decision, is_new: bool = False) -> None:
    """Decide for the candidate once its guardrails allow. Until then it shares the traffic."""
    experiment, record = work.experiment, work.record
    holds = warnings.holds_of(experiment, record, work.now)
    if any(code not in record.accepted for code in holds):
        record.candidate = None
        assessing.update_holds(work)
    elif not _awaits_guardrails(work):
        is_conditional = holds or not guardrails.are_proven_safe(experiment, record, record.answer)
        if is_conditional and candidate.guarantee != "heuristic":
            candidate = replace(candidate, guarantee="conditional")
        _decide(work, candidate)
    elif is_new:
        _announce(work, "confirming", "is confirming its winner.")
        _confirm(work, candidate)
    elif budget.exhausted(record, work.problem) and not _has_open_windows(work):
        _end_undecided(work, "budget")


def _awaits_guardrails(work: LockedWorkspace) -> bool:
    record = work.record
    is_waived = guardrails.UNKNOWN in record.accepted
    return not is_waived and bool(guardrails.still_open(work.experiment, record, record.answer))


def _has_open_windows(work: LockedWorkspace) -> bool:
    own = (metric.seconds or 0 for metric in work.experiment.guardrails if metric.has_own_window)
    if (last_due := (work.record.intake.last_assigned_at or 0) + max(own, default=0)) > work.now:
        work.needs_attention(last_due)
    return work.record.pending > 0 or last_due > work.now


def _awaits_parts_of_rounds(record: Record) -> bool:
    return record.pending - record.intake.pending_outside_test > record.unanswered


def _winner(work: LockedWorkspace) -> Decision:
    """The leader as a candidate, with a comparison of its own for the guardrails."""
    record, assessment, snapshot = work.record, work.record.assessment, work.record.snapshot
    if work.experiment.guardrails and (
        pair := measuring.pair_of(work.experiment, assessment.leader)
    ):
        measuring.add_pairs(record, [pair])
    finding = assessment.finding or "best"
    is_ahead = measuring.gain(snapshot.lift, work.experiment.reward)[0] > 0
    if finding == "no_worse" and is_ahead and not record.intake.removed:  # that could bias the lift
        finding = "better"
    return Decision(
        action=assessment.leader,
        value=snapshot.value,
        rounds=assessment.rounds,
        decided_at=work.now,
        guarantee=assessment.guarantee,
        finding=finding,
        epsilon=assessment.epsilon,
        lift=snapshot.lift,
        baseline=work.problem.baseline,
        period=duration.period_of(work.experiment, record, work.now),
        rival=assessment.challenger if finding == "keep_baseline" else None,
        rival_lift=snapshot.rival_lift,
    )


def _baseline_by_default(work: LockedWorkspace) -> Decision:
    """For when a guardrail has ruled out its last rival."""
    record, problem, baseline = work.record, work.problem, work.problem.baseline or ()
    is_proven = guardrails.are_harms_proven(work.experiment, record)
    scores = problem.measured_mask(baseline, "baseline").astype(float).tolist()
    record.snapshot = replace(record.snapshot, ranking=scores)
    return Decision(
        action=baseline,
        value=estimated_value(problem, record.state, baseline),
        rounds=record.rounds,
        decided_at=work.now,
        guarantee="proven" if is_proven else "conditional",
        finding="keep_baseline",
        epsilon=0.0,
        baseline=baseline,
        period=duration.period_of(work.experiment, record, work.now),
    )


def _decide(work: LockedWorkspace, decision: Decision) -> None:
    record = work.record
    record.candidate = decision
    monitoring.check_warnings(work)
    record.candidate, record.decision = (
        None,
        replace(
            decision,
            decided_at=work.now,
            warnings=record.warnings,  # later data can hide their signs, but not mend what decided
            metrics=measuring.lifts_of(work.experiment, record, decision.action),
            ruled_out=tuple(guardrails.ruled_out(work.experiment, record)),
        ),
    )
    codes: list[JsonValue] = [concern.code for concern in record.warnings if not concern.is_note]
    work.set_status("decided")
    _announce(work, "decided", "has its answer.", action=[*decision.action], warnings=codes)
    history.add_point(work)


def _end_undecided(work: LockedWorkspace, ending: Ending) -> None:
    work.set_status("inconclusive", ending)
    announce_end(work, SERVICE)


def announce_end(work: LockedWorkspace, by: Actor) -> None:
    """Call once it is inconclusive."""
    details: dict[str, JsonValue] = {"ended_by": work.record.ended_by}
    if held_by := work.record.assessment.held_by:
        details["held_by"] = [*held_by]
    _announce(work, "inconclusive", "is inconclusive.", by, **details)
    history.add_point(work)


def _announce(
    work: LockedWorkspace, type: ActivityType, lead: str, by: Actor = SERVICE, **details: JsonValue
) -> None:
    """With the very conclusion that the view has."""
    monitoring.check_warnings(work)
    found = conclusion_of(Figures(work.experiment, work.record), work.record.warnings, work.now)
    shown = asdict(replace(found, mended_definition=None))
    summary = f"{lead} {found.text} {found.next_step}"
    work.note(type, by, summary, conclusion=shown, **details)
