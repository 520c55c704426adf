"""What the passing of time does: windows close, and other assignments expire."""

from pfws_engine import Feedback, release
from service.experiments import deciding
from service.experiments.use_case import UseCase, one_by_one
from service.experiments.workspace import Interruption, Workspace

MOST_CLOSED = 2_000  # in one transaction


def attend(work: Workspace, _: None) -> bool:
    """Do all that is due. Returns whether more is due already."""
    record = work.record
    record.attention_at = None
    more = close_due_rounds(work)
    deciding.review(work, at_once=True)
    if record.next_due_at is not None:
        work.needs_attention(record.next_due_at)
    return more


def close_due_rounds(work: Workspace) -> bool:
    """Close rounds in the order of their issue. Returns whether it left some for lack of room."""
    record, window = work.record, work.experiment.definition.window
    if record.next_due_at is None or (record.next_due_at > work.now and not work.was_interrupted):
        return False
    stored = work.archive.oldest_pending(MOST_CLOSED)
    closes_until, interruptions = work.now, []
    if window is not None and stored:
        # After the last heartbeat there may have been an outage that is not yet on record.
        closes_until = min(work.now, work.archive.last_heartbeat())
        interruptions = work.archive.interruptions_since(stored[0].issued_at)
        if work.was_interrupted:
            interruptions.append(Interruption(work.now, work.now))

    counted: list[Feedback] = []
    lost: list[str] = []
    voided: list[str] = []
    next_due, more = None, len(stored) == MOST_CLOSED
    for round in map(work.know, stored):
        if round.status != "pending" or round.assignment is None or round.due_at is None:
            continue
        is_void = any(
            round.issued_at <= one.ended_at and one.started_at < round.due_at
            for one in interruptions
        )
        if round.due_at > closes_until and not is_void:
            next_due, more = round.due_at, False
            break
        action = round.assignment.action
        work.leave_pending(round)
        work.save(round)
        if is_void:
            round.status = "void"
            record.void += 1
            voided += action
            continue
        if window is not None:
            round.rewards = {arm: round.rewards.get(arm, window.default_reward) for arm in action}
        round.status = "expired" if window is None else "counted"
        lost += (arm for arm in action if arm not in round.rewards)
        if round.rewards and round.counted_at is None:
            round.counted_at = work.now
            counted.append(Feedback(dict(round.rewards), round.assignment))

    work.count(counted)
    record.state = release(work.problem, record.state, lost)
    record.state = release(work.problem, record.state, voided, lost=False)
    if next_due is None and record.pending:  # those past the limit, or issued in this transaction
        next_due = work.now if more else work.now + work.experiment.assignment_seconds
    record.next_due_at = next_due
    if next_due is not None:
        work.needs_attention(next_due)
    return more


ATTEND = UseCase(one_by_one(attend))
