"""Taking back an assignment that was never shown."""

from dataclasses import replace

from pfws_engine import abandon
from pfws_engine.loop import forget_lost
from service.errors import Conflict, Refusal, unknown_assignment
from service.experiments.intake import Withdrawals
from service.experiments.rounds import Round
from service.experiments.use_case import Lookups, UseCase, one_by_one
from service.experiments.workspace import Workspace


def withdraw(work: Workspace, assignment_id: str) -> Refusal | None:
    """It frees the unit, and drops any rewards that are only held.

    Refusing those would keep a bot's clicks and drop its silences.
    """
    round, record = work.round_with_id(assignment_id), work.record
    if round is None or round.assignment is None:
        return unknown_assignment(assignment_id)
    if round.status == "withdrawn":
        return None
    record.intake = replace(record.intake, withdrawals=_noted(work, round))
    if round.counted_at is not None:
        return Conflict("assignment_has_reward", "this assignment's rewards are already counted")
    if round.status == "pending":
        work.leave_pending(round, "withdrawn")
        record.state = abandon(work.problem, record.state, [round.assignment], lost=False)
    elif round.status == "expired":
        record.state = forget_lost(work.problem, record.state, round.action)
    else:
        record.void -= 1
    round.status, round.unit_key, round.rewards = "withdrawn", None, {}
    work.save(round)
    return None


def _noted(work: Workspace, round: Round) -> Withdrawals:
    before = work.record.intake.withdrawals
    if work.experiment.definition.window is not None:
        return before  # the clock alone says which are refused
    if round.counted_at is None:
        return replace(before, granted=before.granted + 1)
    moments = work.record.state.tally.plain
    arms = list(work.problem.positions(round.rewards, "rewards"))
    return replace(
        before,
        refused=before.refused + 1,
        excess=before.excess + sum(round.rewards.values()) - float(moments.mean[arms].sum()),
        variance=before.variance + float(moments.variance[arms].sum()),
    )


WITHDRAW = UseCase(one_by_one(withdraw), lambda ids: Lookups(round_ids=ids))
