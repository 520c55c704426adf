"""Warnings: the engine's, and those about how clients use the service.

Each names its cause and one remedy.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from pfws_engine import diagnose
from pfws_engine.hosting import Concern, arm_totals, better_action, combined, quoted
from service.experiments.model import policy
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import DAY, IgnoreReason, Intake, Overlap
from service.experiments.model.record import Record
from service.experiments.results import guardrails, measuring, segments, wording

FEWEST_IGNORED = 20
USE_A_WINDOW = "To send 0 first and the outcome later, start again with a window."
CONFLICTS_SHARE = 0.2
PLACEHOLDERS_SHARE = 0.02
# For each reason: the share of the feedback at which it is suspect, what happened, and the remedy.
# Returning visitors repeat and change their values, so those need a larger share.
IGNORED: dict[IgnoreReason, tuple[float, str, str]] = {
    "late": (0.2, "came after their window had closed", "Start again with a longer window."),
    "unknown_unit": (
        0.2,
        "named a unit that has no assignment",
        "Send feedback with exactly the unit that asked for the action.",
    ),
    "changed": (0.9, "came after another value from the same unit, which stands", USE_A_WINDOW),
    "repeat": (
        0.9,
        "repeated a unit's value, as if many visitors shared one unit",
        "Give each visitor an id of their own.",
    ),
    "outside_window": (
        0.9,
        "came as events dated before or after their window",
        "Check the sender's clock and time zone, or start again with a longer window.",
    ),
    "refused_event": (
        0.01,
        "came as events that were refused, as for a value out of range",
        "Read the errors that /events returns.",
    ),
}
MISSED: tuple[IgnoreReason, ...] = ("late", "outside_window", "refused_event")
HARMLESS: tuple[IgnoreReason, ...] = ("unknown_unit", "repeat")  # they fall on all arms alike
EARLY_SHARE = 0.1
FEWEST_UNANSWERED = 30  # assignments
FEWEST_SILENT_WINDOWS = 1_000
USUAL_GAPS = 20  # between two rewards; so long a silence has the chance e^-20
FEWEST_LATE = 10
FEWEST_REFUSALS = 3
STANDARD_ERRORS = 4.0
NEARLY_SUPPORTED = 0.8  # of the evidence; a decision is made as soon as it has just enough
NOTABLE_SHARE = 0.01  # of the rounds


def warnings_of(experiment: Experiment, record: Record, now: float) -> list[Concern]:
    """The present warnings, after any that stood at the decision. Those never go away."""
    present = [
        # The snapshot's own assessment, so that an accepted hold keeps its warning.
        *diagnose(experiment.problem, record.state, record.snapshot.assessment),
        *_on_data(experiment, record, now),
        *_void_windows(record, now),
        *_decision_contradicted(experiment, record),
        *_decision_unsupported(record),
        *guardrails.concerns(experiment, record, now),
        *segments.concerns(experiment, record),
    ]
    kept = () if record.decision is None else record.decision.warnings
    known = {(concern.code, concern.is_note) for concern in kept}
    return [*kept, *(one for one in present if (one.code, one.is_note) not in known)]


def holds_of(experiment: Experiment, record: Record, now: float) -> tuple[str, ...]:
    """The codes of the service's own warnings that void the guarantee."""
    found = [
        *_on_data(experiment, record, now),
        *guardrails.concerns(experiment, record, now),
    ]
    return tuple(dict.fromkeys(concern.code for concern in found if not concern.is_note))


def _on_data(experiment: Experiment, record: Record, now: float) -> Iterator[Concern]:
    intake, least = record.intake, NOTABLE_SHARE * record.rounds
    yield from _ignored_feedback(intake)
    yield from _misdated_events(intake)
    yield from _clipped_sums(intake)
    yield from _shared_unit(intake)
    yield from _uneven_lateness(experiment, record, now)
    yield from _no_feedback(experiment, record, now)
    yield from _selective_withdrawal(record)
    yield from _lost_in_confirming(experiment, record)
    if record.state.method == "pooled":  # else outside data are no evidence
        yield from overlap_warnings(intake.overlap, least)
        yield from crowding_warnings(intake.crowded_events, least)


def suspect_silence(experiment: Experiment, record: Record) -> float:
    """How many assignments in a row with no reward are too many to be chance."""
    if experiment.definition.window is None:
        return FEWEST_UNANSWERED
    intake = record.intake
    usual_gap = intake.heard / intake.accepted if intake.accepted else 0
    return max(FEWEST_SILENT_WINDOWS, USUAL_GAPS * usual_gap)


def silence_due_at(experiment: Experiment, record: Record) -> float | None:
    """When the present lack of feedback, if there is one, will have lasted too long."""
    since = record.intake.unheard_since
    if since is None or record.decision is not None:
        return None
    return since + min(experiment.assignment_seconds, DAY)


def _ignored_feedback(intake: Intake) -> Iterator[Concern]:
    yield from filter(None, (_ignored_for(intake, reason) for reason in IGNORED))
    conflicts = intake.conflicts
    if _is_many(conflicts, intake.accepted_signals, CONFLICTS_SHARE):
        yield Concern(
            "ignored_feedback",
            f"{conflicts:,} rewards were refused, as their round already had a 0. {USE_A_WINDOW}",
        )


def _ignored_for(intake: Intake, reason: IgnoreReason) -> Concern | None:
    suspect_share, cause, remedy = IGNORED[reason]
    ignored = intake.ignored.get(reason, 0)
    is_suspect = _is_many(
        intake.ignored_signals.get(reason, 0), intake.accepted_signals, suspect_share
    )
    # A window does not miss a zero, nor a unit's second purchase.
    if is_suspect or (reason not in MISSED and _is_many(ignored, intake.accepted, suspect_share)):
        detail = f"{ignored:,} rewards did not count because they {cause}. {remedy}"
        return Concern("ignored_feedback", detail, is_note=reason in HARMLESS)
    return None


def _is_many(some: int, others: int, share: float) -> bool:
    return some >= max(FEWEST_IGNORED, share * (some + others))


def _misdated_events(intake: Intake) -> Iterator[Concern]:
    if _is_many(intake.early_signals, intake.accepted_signals, EARLY_SHARE):
        yield Concern(
            "ignored_feedback",
            f"{intake.early_signals:,} events did not count because they were dated before their"
            " unit's assignment. If the sender's clock or time zone is wrong, the quickest rewards"
            " are missing: correct it, and start again.",
        )


def _clipped_sums(intake: Intake) -> Iterator[Concern]:
    if _is_many(intake.clipped_sums, intake.accepted, NOTABLE_SHARE):
        yield Concern(
            "ignored_feedback",
            f"In {intake.clipped_sums:,} windows the events added up to a value outside the range,"
            " and counted as its nearer end. Start again with a wider range, or with clip.",
            is_note=True,
        )


def _shared_unit(intake: Intake) -> Iterator[Concern]:
    if intake.placeholder_visits >= max(FEWEST_IGNORED, PLACEHOLDERS_SHARE * intake.assigned):
        yield Concern(
            "ignored_feedback",
            f"{intake.placeholder_visits:,} visits came from a unit with a name like 'undefined',"
            " and count as one. Give each visitor an id of their own.",
            is_note=True,
        )


def lateness_shows_at(experiment: Experiment, record: Record) -> float:
    """By then, rewards have had as long again as their window, to miss it."""
    return (record.intake.first_assigned_at or 0) + 2 * (experiment.reward.seconds or 0)


def _uneven_lateness(experiment: Experiment, record: Record, now: float) -> Iterator[Concern]:
    is_early = record.snapshot.assessment.finding and now < lateness_shows_at(experiment, record)
    if late := _unevenly_many(experiment, record, record.intake.missed_signals):
        yield Concern(
            "uneven_feedback",
            f"The rewards of {quoted(late)} miss their window more often than the others', so the"
            " ranking favours quick rewards. Start again with a longer window.",
        )
    elif is_early and (slow := _unevenly_many(experiment, record, record.intake.slow_signals)):
        yield Concern(
            "uneven_feedback",
            f"The rewards of {quoted(slow)} come later in their window than the others', and more"
            " may be on their way. The decision waits one more window, to see.",
        )


def _unevenly_many(
    experiment: Experiment, record: Record, by_arm: Mapping[str, int]
) -> tuple[str, ...]:
    """The arms with more than their share of some signals, where that could cost them the lead.

    If all arms are equally slow, such signals fall on them in proportion to the counted ones.
    """
    if not by_arm:
        return ()
    problem = experiment.problem
    late = np.nan_to_num(problem.per_arm(by_arm, "late"))
    moments = arm_totals(problem, record.state).rewards
    signals = moments.count * (moments.mean - experiment.reward.blank)
    shares = (abs(signals) + 1e-9) / (abs(signals) + 1e-9).sum()
    # The counted signals are a sample too, which adds to the variance.
    spread = 1 + late.sum() / max(record.intake.accepted_signals, 1)
    errors = np.sqrt(late.sum() * shares * (1 - shares) * min(spread, late.sum() / FEWEST_LATE))
    uneven = (late - late.sum() * shares > STANDARD_ERRORS * errors) & (late >= FEWEST_LATE)
    would_help = problem.direction * (signals.sum() or 1) > 0
    return problem.named(uneven & (problem.mask(record.answer, "leader") != would_help))


def _no_feedback(experiment: Experiment, record: Record, now: float) -> Iterator[Concern]:
    due_at = silence_due_at(experiment, record)
    if _rests_on_silence(experiment, record) or (due_at is not None and now >= due_at):
        yield Concern(
            "no_feedback",
            f"No reward has come back for the last {record.intake.unheard:,} assignments. Check"
            " that your system calls /feedback or /events, and what it gets in reply.",
            # Without a window, silence is no evidence, and so misleads nobody.
            is_note=not experiment.has_window and record.snapshot.assessment.finding is not None,
        )


def _rests_on_silence(experiment: Experiment, record: Record) -> bool:
    """With an epsilon, silence alone can show that the arms are alike."""
    if not record.snapshot.assessment.finding or record.intake.accepted:
        return False
    rewards = arm_totals(experiment.problem, record.state).rewards
    signals = rewards.count * (rewards.mean - experiment.reward.blank)
    return not (rewards.squares.any() or signals.any())


def _selective_withdrawal(record: Record) -> Iterator[Concern]:
    seen = record.intake.withdrawals
    if seen.refused < FEWEST_REFUSALS:
        return
    unusual = abs(seen.excess) > STANDARD_ERRORS * math.sqrt(seen.variance) > 0
    # If only clicks are reported, the refused are like all the others, but the granted are not.
    only_one_value = seen.granted > 0 and seen.variance == 0 and record.intake.accepted_signals > 0
    if unusual or only_one_value:
        yield Concern(
            "selective_withdrawal",
            f"{seen.refused:,} assignments could not be withdrawn because their rewards had"
            " counted, and those are not ordinary rewards, so the means are biased. Start again"
            " with a window, within which any assignment can be withdrawn.",
        )


def _lost_in_confirming(experiment: Experiment, record: Record) -> Iterator[Concern]:
    reward, pair = experiment.reward, measuring.pair_of(experiment, record.answer)
    lift = measuring.lift(experiment, record, reward, pair)
    allowed = record.assessment.epsilon if experiment.definition.ties == "change" else 0
    if lift is not None and measuring.gain(lift, reward)[1] < -allowed:
        yield Concern(
            "decision_contradicted",
            "While its guardrails were being confirmed, the winner did worse than the baseline:"
            f" {wording.change(reward, lift)}. Its effect may have worn off. Start again, with a"
            " minimum duration that outlasts a novelty.",
        )


def _void_windows(record: Record, now: float) -> Iterator[Concern]:
    voided_at = record.intake.voided_at
    if not record.void or voided_at is None or not policy.is_assessed(record):
        return
    if now - voided_at < DAY or record.void >= NOTABLE_SHARE * record.rounds:
        yield Concern(
            "void_windows",
            f"{record.void:,} windows were open during a long pause or outage, and do not count."
            " The answer stays valid, but takes longer. To lose none, avoid pauses, and restart"
            " replicas one at a time.",
            is_note=True,
        )


def overlap_warnings(overlap: Overlap, least: float = 0) -> Iterator[Concern]:
    """`least` is the fewest events that deserve a warning."""
    signs = {
        "have the id of a unit that was given the same arms": overlap.units,
        "date from while assignments were going out": overlap.during_live,
        "have no time, and came after live traffic": overlap.undated,
    }
    if sum(signs.values()) > least:
        found = ", and ".join(f"{count:,} {sign}" for sign, count in signs.items() if count)
        yield Concern(
            "import_overlap",
            f"Of the imported events, {found}. If they were also sent as feedback, they count"
            " twice, and the evidence is overstated. In that case start again, and import only"
            " what came before the experiment.",
        )
    if overlap.reused_ids > least:
        yield Concern(
            "reused_event_ids",
            f"{overlap.reused_ids:,} imported events have the id of an earlier event, but seem to"
            " be other observations, as when row numbers start again. Some were dropped as"
            " duplicates. Start again, with ids that are unique across files.",
        )


def crowding_warnings(events: int, least: float = 0) -> Iterator[Concern]:
    if events > least:
        yield Concern(
            "units_in_several_arms",
            f"{events:,} {'id has' if events == 1 else 'ids have'} rewards for more arms than one"
            " action shows, as when one visitor saw both variants. One variant may have affected"
            " the other's reward, so find out why. If it was the plan, the reward must be"
            " `correlated`.",
        )


def _decision_unsupported(record: Record) -> Iterator[Concern]:
    if (support := record.intake.support) < 1:
        is_near = support >= NEARLY_SUPPORTED
        yield Concern(
            "decision_unsupported",
            f"Without the units that were removed since, the decision has {int(100 * support)}% of"
            f" the evidence that it needs.{'' if is_near else ' Test it again.'}",
            is_note=is_near,
        )


def _decision_contradicted(experiment: Experiment, record: Record) -> Iterator[Concern]:
    if (decision := record.decision) is None:
        return
    if record.holdout is not None and record.holdout.lift == "refuted":
        yield Concern(
            "decision_contradicted",
            "Since the decision, it has surely done worse than the holdout. Its effect may have"
            " worn off. Set serve to the baseline.",
        )
    elif record.measures.harms or not record.intake.support:
        return  # a ruled-out action may well have the greater reward; a removal has its own warning
    elif better := better_action(
        experiment.problem, record.state, decision.action, decision.epsilon
    ):
        yield Concern(
            "decision_contradicted",
            f"With the rewards that came after the decision, {combined(better)} looks better. Slow"
            " rewards seem to differ from quick ones, so the decision may be wrong. Start again"
            " with a window that is long enough for the slow ones.",
        )
