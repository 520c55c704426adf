"""How each slot stands: which variant leads, by how much, and whether that is settled."""

from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Ints, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.state import State
from pfws_engine.reports.differences import finite, is_winner, within_slack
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
        other structures, or past 20,000 pairs of a chosen and another variant. Where pages are
        listed, the leader is compared with each page that differs from it in the slot.

    Raises:
        InvalidInput: If the state or the assessment belongs to another problem.
    """
    problem, slots = problem.as_started(state), problem.structure
    if not (problem.has_slots and isinstance(slots, Groups)) or slots.swap_count > MOST_SWAPS:
        return []
    leader = problem.mask(assessment.leader, "leader")
    if (leader & ~slots.used).any() or not slots.contested.any():
        return []
    analysis, measured = (
        analysis_of(problem, state),
        problem.measured_mask(assessment.leader, "leader"),
    )
    swaps, signs = problem.measured.structure.challengers(measured), np.where(measured, 1.0, -1.0)
    assert swaps is not None
    leads, direction = swaps.total(signs * analysis.means), problem.direction
    shares = analysis.shares.of_swap(), problem.question.delta
    lower = np.minimum(analysis.lower_limits(swaps, signs, *shares), leads)
    upper = np.maximum(-analysis.lower_limits(swaps, -signs, *shares), leads)
    beaten = (lower if direction > 0 else -upper) >= -assessment.epsilon
    is_unseen = swaps.total(1.0 * (state.counts.rewards.count == 0)) > 0
    has_won = is_winner(assessment, assessment.leader)

    found, (swap_of, variants) = [], _variants_added(problem, swaps, leader)
    for slot in np.unique(slots.group_of[variants]).tolist():
        arms, entries = slots.group_of == slot, (slots.group_of[variants] == slot).nonzero()[0]
        name, chosen = str(problem.question.arms[arms.argmax()].slot), problem.named(leader & arms)
        if is_unseen[own := swap_of[entries]].any():
            found.append(Standing(name, chosen))
            continue
        place = int((direction * leads[own]).argmin())
        lead, limits = (
            float(leads[own[place]]),
            (float(lower[own[place]]), float(upper[own[place]])),
        )
        if has_won:
            limits = within_slack(direction, assessment.epsilon, lead, *limits)
        runner_up, settled = problem.names[variants[entries[place]]], bool(beaten[own].all())
        low, high = map(finite, limits)
        found.append(Standing(name, chosen, runner_up, lead, low, high, settled or has_won))
    return found


def _variants_added(problem: Problem, swaps: Challengers, leader: Mask) -> tuple[Ints, Ints]:
    """Two arrays of one shape: swaps of the measured arms, and the variants that each brings in."""
    added = swaps.arms[1::2]
    if problem.measured.structure is problem.structure:
        return np.arange(len(added)), added
    pages, variants = problem.measured.memberships()
    swap_of = np.full(problem.measured.size, -1)
    swap_of[added] = np.arange(len(added))
    is_new = (swap_of[pages] >= 0) & ~leader[variants]
    return swap_of[pages[is_new]], variants[is_new]
