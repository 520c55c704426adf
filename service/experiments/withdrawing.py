"""Taking back an assignment that was never shown."""

from dataclasses import replace

from pfws_engine.hosting import arm_totals, forget_lost
from service.errors import Conflict, Refusal, unknown_assignment
from service.experiments import deciding, monitoring
from service.experiments.counting import give_up
from service.experiments.intake import Withdrawals
from service.experiments.rounds import Round
from service.experiments.use_case import Lookups, UseCase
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
    monitoring.check_warnings_if_due(work)
    if round.counted_at is not None:
        return Conflict("assignment_has_reward", "this assignment's rewards are already counted")
    if round.status == "pending":
        work.leave_pending(round, "withdrawn")
        give_up(work, [round], lost=False)
    elif round.status == "void":
        record.void -= 1
    elif round.is_in_test:
        lost = [arm for arm in round.action if arm not in round.extras.unshown]
        record.state = forget_lost(work.problem, record.state, lost)
    round.status, round.unit_key, round.rewards = "withdrawn", None, {}
    round.extras = replace(round.extras, events=(), metrics={})
    work.save(round)
    return None


def _noted(work: Workspace, round: Round) -> Withdrawals:
    before = work.record.intake.withdrawals
    if work.experiment.definition.window is not None:
        return before  # the clock alone says which are refused
    if round.counted_at is None:
        return replace(before, granted=before.granted + 1)
    moments = arm_totals(work.problem, work.record.state).rewards
    # A total reward is set against the mean of one arm that shared in it.
    names = round.action[:1] if work.experiment.has_total_reward else round.rewards
    arms = list(work.problem.positions(names, "rewards"))
    return replace(
        before,
        refused=before.refused + 1,
        excess=before.excess + sum(round.rewards.values()) - float(moments.mean[arms].sum()),
        variance=before.variance + float(moments.variance[arms].sum()),
    )


def _withdraw_all(work: Workspace, assignment_ids: list[str]) -> list[Refusal | None]:
    outcomes = [withdraw(work, assignment_id) for assignment_id in assignment_ids]
    deciding.review(work)  # the evidence may have been waiting for these
    return outcomes


WITHDRAW = UseCase(_withdraw_all, lambda ids: Lookups(round_ids=ids))
