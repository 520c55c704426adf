"""Warnings about feedback that is ignored, late, missing or withdrawn selectively."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pfws_engine.hosting import Concern, arm_totals, quoted
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import DAY, IgnoreReason, Intake
from service.experiments.model.record import Record

FEWEST_IGNORED = 20
USE_A_WINDOW = "To send 0 first and the outcome later, start again with a window."
CONFLICTS_SHARE = 0.2
PLACEHOLDERS_SHARE = 0.02


class _Ignoring(NamedTuple):
    """One reason for which feedback is ignored."""

    suspect_share: float  # of the feedback, from which it gets a warning
    cause: str
    remedy: str


# Returning visitors repeat and change their values, so those need a larger share.
IGNORED: dict[IgnoreReason, _Ignoring] = {
    "late": _Ignoring(
        0.2, "came after their window had closed", "Start again with a longer window."
    ),
    "unknown_unit": _Ignoring(
        0.2,
        "named a unit that has no assignment",
        "Send feedback with exactly the unit that asked for the action.",
    ),
    "changed": _Ignoring(
        0.9, "came after another value from the same unit, which stands", USE_A_WINDOW
    ),
    "repeat": _Ignoring(
        0.9,
        "repeated a unit's value, as if many visitors shared one unit",
        "Give each visitor an id of their own.",
    ),
    "outside_window": _Ignoring(
        0.9,
        "came as events dated before or after their window",
        "Check the sender's clock and time zone, or start again with a longer window.",
    ),
    "refused_event": _Ignoring(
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
CLIPPED_SHARE = 0.01


def concerns(experiment: Experiment, record: Record, now: float) -> Iterator[Concern]:
    intake = record.intake
    yield from _ignored_feedback(intake)
    yield from _misdated_events(intake)
    yield from _clipped_sums(intake)
    yield from _shared_unit(intake)
    yield from _uneven_lateness(experiment, record, now)
    yield from _no_feedback(experiment, record, now)
    yield from _selective_withdrawal(record)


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
    """Whether `some` are at least this `share` of all, and too many to be a slip."""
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
    if _is_many(intake.clipped_sums, intake.accepted, CLIPPED_SHARE):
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
    """The time by which late rewards would have shown: two windows after the first assignment."""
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
    withdrawals = record.intake.withdrawals
    if withdrawals.refused < FEWEST_REFUSALS:
        return
    unusual = abs(withdrawals.excess) > STANDARD_ERRORS * math.sqrt(withdrawals.variance) > 0
    # If only clicks are reported, the refused are like all the others, but the granted are not.
    only_one_value = (
        withdrawals.granted > 0 and withdrawals.variance == 0 and record.intake.accepted_signals > 0
    )
    if unusual or only_one_value:
        yield Concern(
            "selective_withdrawal",
            f"{withdrawals.refused:,} assignments could not be withdrawn because their rewards had"
            " counted, and those are not ordinary rewards, so the means are biased. Start again"
            " with a window, within which any assignment can be withdrawn.",
        )
