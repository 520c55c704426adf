"""What the passing of time does: windows close, and other assignments expire."""

from dataclasses import replace

from service.experiments import deciding
from service.experiments.counting import Counting, give_up
from service.experiments.interruptions import Downtime, Interruption
from service.experiments.rounds import Round
from service.experiments.use_case import UseCase, one_by_one
from service.experiments.workspace import Workspace

# In one transaction, which holds up requests and heartbeats.
MOST_ROUNDS = 1_000
MOST_REWARDS = 10_000


def attend(work: Workspace, _: None) -> bool:
    """Do all that is due. Returns whether more is due already."""
    record = work.record
    record.attention_at = None
    more = close_due_rounds(work)
    deciding.review(work, at_once=True)
    if record.next_due_at is not None:
        work.needs_attention(record.next_due_at)
    return more


def void_if_interrupted(work: Workspace) -> None:
    """After a change that may have interrupted the experiment, void its open windows."""
    if work.was_interrupted and work.experiment.definition.window is not None:
        close_due_rounds(work)
        deciding.review(work)


def close_due_rounds(work: Workspace) -> bool:
    """Close rounds in the order of their issue. Returns whether it left some for lack of room."""
    record, seconds = work.record, work.experiment.assignment_seconds
    if record.next_due_at is None:
        return False
    closes_until, downtime = _uptime(work, record.next_due_at - seconds)
    # A void window need not wait until it is due.
    due_by = max(closes_until, downtime.last_void_opening + seconds)
    if record.next_due_at > due_by:
        return False

    most = max(min(MOST_ROUNDS, int(MOST_REWARDS / work.problem.action_size)), 1)
    stored = work.archive.pending_due_by(due_by, most)
    ended: list[Round] = []
    voided: list[Round] = []
    next_due = None
    for round in map(work.know, stored):
        if round.status != "pending" or round.due_at is None:
            continue
        if downtime.voids(round.issued_at, round.due_at):
            voided.append(round)
        elif round.due_at <= closes_until:
            ended.append(round)
        else:
            next_due = round.due_at
            break
    _end(work, ended)
    _void(work, voided)

    more = next_due is None and len(stored) == most
    if more:
        next_due = stored[-1].due_at
    elif next_due is None and record.pending:
        # If none is stored, those that are left were issued in this transaction.
        next_due = work.archive.first_due_after(due_by) or work.now + seconds
    record.next_due_at = next_due
    if next_due is not None:
        work.needs_attention(work.now if more else next_due)
    return more


def _uptime(work: Workspace, since: float) -> tuple[float, Downtime]:
    """Until when rounds may close, and the interruptions that can void them."""
    window = work.experiment.definition.window
    if window is None:
        return work.now, Downtime([], 0)
    # After the last heartbeat there may have been an outage that is not yet on record.
    closes_until = min(work.now, work.archive.last_heartbeat())
    interruptions = work.archive.interruptions_since(since - 1)  # a second for rounding
    if work.was_interrupted:
        interruptions.append(Interruption(work.now, work.now, is_pause=True))
    return closes_until, Downtime(interruptions, window.max_interrupted * window.seconds)


def _end(work: Workspace, rounds: list[Round]) -> None:
    window, counting = work.experiment.definition.window, Counting(work)
    for round in rounds:
        work.leave_pending(round, "expired" if window is None else "counted")
        if window is not None:
            _fill_in_silence(work, round, window.default_reward)
            counting.complete(round)
            for name, value in round.extras.metrics.items():
                counting.metric(round, name, value)
        if round.rewards and round.counted_at is None:
            counting.rewards(round, round.rewards)
    counting.finish()
    if window is None:
        give_up(work, rounds)


def _fill_in_silence(work: Workspace, round: Round, default: float) -> None:
    shown = (key for key in work.awaited(round) if key not in round.extras.unshown)
    round.rewards = {key: round.rewards.get(key, default) for key in shown}
    if guardrails := work.experiment.definition.guardrails:
        defaults = {one.metric: one.default for one in guardrails if one.default is not None}
        round.extras = replace(round.extras, metrics=defaults | round.extras.metrics)


def _void(work: Workspace, rounds: list[Round]) -> None:
    if not rounds:
        return
    record = work.record
    for round in rounds:
        work.leave_pending(round, "void")
    give_up(work, rounds, void=True)
    record.void += len(rounds)
    record.intake = replace(record.intake, voided_at=work.now)
    work.windows_voided += len(rounds)


ATTEND = UseCase(one_by_one(attend))
