"""How much could still be at stake. See "Lift and margin" in docs/internals/stopping.md."""

from collections.abc import Iterable

import numpy as np

from pfws_engine.core.arrays import Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget.parts import VALUE_SHARE
from pfws_engine.error_budget.stops import covers_gains
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.state import State
from pfws_engine.methods.base import Analysis
from pfws_engine.reports.differences import finite, is_winner
from pfws_engine.reports.standings import MOST_SWAPS
from pfws_engine.structures.base import Matroid


def shortfall(
    problem: Problem, state: State, action: Iterable[str], assessment: Assessment
) -> float | None:
    """The most by which any action could be better than this one, in the reward's units.

    With probability 1 - δ, it holds at all times. That δ is separate from the stop's.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        action: The names of one action's arms, such as the leader's or the baseline's.
        assessment: What `assess` returned for this very state.

    Returns:
        At least 0, or None while some arm has too little data.

    Raises:
        InvalidInput: If it is no action, or the state belongs to another problem.
    """
    problem, action = problem.as_started(state), tuple(action)
    own, structure = problem.action_mask(action, "action"), problem.measured.structure
    if (own & ~structure.used).any() or not state.counts.rewards.count[structure.contested].all():
        return None
    analysis = analysis_of(problem, state)
    if not structure.contested.any():
        return 0.0
    if isinstance(structure, Matroid) and structure.swap_count <= MOST_SWAPS:
        most = _by_swaps(problem, analysis, structure.challengers(own), own)
    else:
        most = _by_arms(problem, analysis, own)
    return finite(min(most, assessment.epsilon) if is_winner(assessment, action) else most)


def _by_swaps(problem: Problem, analysis: Analysis, swaps: Challengers, action: Mask) -> float:
    """The best action is reached by swaps that drop distinct arms, and add distinct arms."""
    baseline, share = problem.tolerance.baseline, analysis.shares.of_swap()
    if (
        baseline is not None
        and (action == baseline).all()
        and covers_gains(problem.measured.structure)
    ):
        share = analysis.shares.of_lift(2)  # so that it is the greatest limit of the arms' lifts
    signs = problem.direction * np.where(action, 1.0, -1.0)
    delta = (1 - VALUE_SHARE) * problem.question.delta
    gains, greatest = -analysis.lower_limits(swaps, signs, share, delta), np.zeros(len(action))
    np.maximum.at(greatest, swaps.arms, swaps.expand(gains))
    return float(min(greatest[action].sum(), greatest[~action].sum()))


def _by_arms(problem: Problem, analysis: Analysis, action: Mask) -> float:
    """With every arm at its limit on the side that is worst for the action."""
    structure, signs = problem.measured.structure, problem.direction * np.where(action, 1.0, -1.0)
    share = analysis.shares.of_arm(int(structure.used.sum()))
    every_arm = Challengers.singles(np.arange(len(action)))
    limits = analysis.lower_limits(every_arm, signs, share, problem.question.delta)
    limits = np.where(structure.contested, limits, 0)
    if not np.isfinite(limits).all():
        return np.inf
    rival = structure.best(np.where(action, limits, -limits))
    return max(-float(limits[rival ^ action].sum()), 0.0)
