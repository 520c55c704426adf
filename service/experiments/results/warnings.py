"""All of an experiment's warnings, with those about its imports and its decision.

Each names its cause and one remedy.
"""

from collections.abc import Iterator

from pfws_engine import diagnose
from pfws_engine.hosting import Concern, better_action, combined
from service.experiments.model import policy
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import DAY, Overlap
from service.experiments.model.record import Record
from service.experiments.results import feedback_warnings, guardrails, measuring, segments, wording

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
    concerns = [
        *_on_data(experiment, record, now),
        *guardrails.concerns(experiment, record, now),
    ]
    return tuple(dict.fromkeys(concern.code for concern in concerns if not concern.is_note))


def _on_data(experiment: Experiment, record: Record, now: float) -> Iterator[Concern]:
    """The service's own warnings about the data. Any but a note holds the decision back."""
    intake, least = record.intake, NOTABLE_SHARE * record.rounds
    yield from feedback_warnings.concerns(experiment, record, now)
    yield from _lost_in_confirming(experiment, record)
    if record.state.method == "pooled":  # else outside data are no evidence
        yield from overlap_warnings(intake.overlap, least)
        yield from crowding_warnings(intake.crowded_events, least)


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
    """Warn of imported events that may count twice, if there are more than `least`."""
    signs = {
        "have the id of a unit that was given the same arms": overlap.units,
        "date from while assignments were going out": overlap.during_live,
        "have no time, and came after live traffic": overlap.undated,
    }
    if sum(signs.values()) > least:
        listed = ", and ".join(f"{count:,} {sign}" for sign, count in signs.items() if count)
        yield Concern(
            "import_overlap",
            f"Of the imported events, {listed}. If they were also sent as feedback, they count"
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
    """Warn of imported events with more arms than an action has, if there are more than `least`."""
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
            " worn off. Switch it off, to the baseline.",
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
