"""How each slot stands: which variant leads, by how much, and whether that is settled."""

from dataclasses import dataclass

import numpy as np

from pfws_engine.estimation.differences import finite, is_winner, within_epsilon
from pfws_engine.problem import Problem
from pfws_engine.state import State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.structures import pairs
from pfws_engine.structures.groups import Groups

MOST_SWAPS = 20_000


@dataclass(frozen=True, slots=True)
class Standing:
    """One slot, as `standings` returns it.

    Attributes:
        slot: The slot's name.
        leader: The leading action's variants in it: one, unless it has more picks.
        runner_up: The best of its other variants. None, like the next three, until all of the
            slot's variants have a reward.
        lead: The mean of the leader's weakest variant, less the runner-up's. When minimising, it
            is negative.
        lower: Its lower limit, or None if there is too little data.
        upper: Likewise, its upper limit.
        settled: Whether no other variant could gain more than epsilon in this slot. The slots'
            gains add up, so all can be settled before the experiment is.
    """

    slot: str
    leader: tuple[str, ...]
    runner_up: str | None = None
    lead: float | None = None
    lower: float | None = None
    upper: float | None = None
    settled: bool = False


def standings(problem: Problem, state: State, assessment: Assessment) -> list[Standing]:
    """Compare the variants within each slot.

    With probability 1 - δ, all the limits hold at all times, and no slot is wrongly called
    settled. This δ is separate from the stop's. At a stop, every slot is settled.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        assessment: What `assess` returned for this state, or for a recent one.

    Returns:
        A standing for each slot that has a choice, in the definition's order. There are none for
        other structures, with `interactions`, or past 20,000 pairs of a chosen and another variant.

    Raises:
        InvalidInput: If the state or the assessment belongs to another problem.
    """
    state, slots = problem.checked(state), problem.structure
    if not (problem.has_slots and isinstance(slots, Groups)) or slots.swap_count > MOST_SWAPS:
        return []
    if problem.measured.structure is not slots:
        return []
    rule, leader = problem.rule_for(state), problem.mask(assessment.leader, "leader")
    swaps, signs = slots.challengers(leader), np.where(leader, 1.0, -1.0)
    leads, direction = swaps.total(signs * rule.means(state.tally)), problem.direction
    shares = pairs.among_swaps(slots), problem.question.delta
    lower = np.minimum(rule.lower_limits(state.tally, swaps, signs, *shares), leads)
    upper = np.maximum(-rule.lower_limits(state.tally, swaps, -signs, *shares), leads)
    beaten = (lower if direction > 0 else -upper) >= -problem.question.epsilon
    has_won = is_winner(assessment, assessment.leader)

    found, slot_of = [], slots.group_of[swaps.arms[::2]]
    for slot in np.unique(slot_of).tolist():
        arms, own = slots.group_of == slot, (slot_of == slot).nonzero()[0]
        name, chosen = str(problem.question.arms[arms.argmax()].slot), problem.named(leader & arms)
        if not state.tally.plain.count[arms].all():
            found.append(Standing(name, chosen))
            continue
        closest = own[(direction * leads[own]).argmin()]
        lead, limits = float(leads[closest]), (float(lower[closest]), float(upper[closest]))
        if has_won and direction * lead >= -problem.question.epsilon:
            limits = within_epsilon(problem, *limits)
        runner_up, settled = problem.names[swaps.arms[2 * closest + 1]], bool(beaten[own].all())
        low, high = map(finite, limits)
        found.append(Standing(name, chosen, runner_up, lead, low, high, settled or has_won))
    return found
