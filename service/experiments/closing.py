"""What the passing of time does: windows close, and other assignments expire."""

from pfws_engine import Feedback, release
from service.experiments import judging
from service.experiments.ledger import Ledger
from service.storage import rounds, uptime

MOST_CLOSED = 2_000  # in one transaction


def attend(ledger: Ledger, requests: list[None]) -> list[bool]:
    """Do all that is due. Each outcome says whether more is due already."""
    record = ledger.record
    record.attention_at = None
    more = close_due_rounds(ledger)
    judging.review(ledger, now=True)
    if record.next_due_at is not None:
        ledger.needs_attention(record.next_due_at)
    return [more] * len(requests)


def close_due_rounds(ledger: Ledger, interrupted: bool = False) -> bool:
    """Close rounds in the order of their issue. Returns whether it left some for lack of room.

    With `interrupted`, it looks for void windows even if none is due.
    """
    record, window = ledger.record, ledger.experiment.definition.window
    if record.next_due_at is None or (record.next_due_at > ledger.now and not interrupted):
        return False
    stored = rounds.oldest_pending(ledger.connection, record.uid, MOST_CLOSED)
    closes_until, spans = ledger.now, []
    if window is not None and stored:
        # After the last heartbeat there may have been an outage that is not yet on record.
        closes_until = min(ledger.now, uptime.last_beat(ledger.connection))
        spans = uptime.interruptions_since(ledger.connection, record.uid, stored[0].issued_at)
        spans += [(ledger.now, ledger.now)] * ledger.was_interrupted

    counted: list[Feedback] = []
    lost: list[str] = []
    voided: list[str] = []
    next_due, more = None, len(stored) == MOST_CLOSED
    for round in map(ledger.know, stored):
        if round.status != "pending" or round.assignment is None or round.due_at is None:
            continue
        is_void = any(round.issued_at <= end and start < round.due_at for start, end in spans)
        if round.due_at > closes_until and not is_void:
            next_due, more = round.due_at, False
            break
        action = round.assignment.action
        ledger.leave_pending(round)
        ledger.write(round)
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
            round.counted_at = ledger.now
            counted.append(Feedback(dict(round.rewards), round.assignment))

    ledger.count(counted)
    record.state = release(ledger.problem, record.state, lost)
    record.state = release(ledger.problem, record.state, voided, lost=False)
    if next_due is None and record.pending:  # those past the limit, or issued in this transaction
        next_due = ledger.now if more else ledger.now + ledger.experiment.lifetime
    record.next_due_at = next_due
    if next_due is not None:
        ledger.needs_attention(next_due)
    return more
