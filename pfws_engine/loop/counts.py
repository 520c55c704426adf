"""What the loop's functions share, to keep count of assignments and arms."""

from collections.abc import Sequence

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.estimation.moments import Moments
from pfws_engine.feedback import Assignment
from pfws_engine.problem import Problem
from pfws_engine.state import RestrictedRounds, State

RESTRICTED, OUTSIDE, UNNUMBERED = -3, -2, -1  # in place of an assignment's number


def assignment_number(assignment: Assignment | None) -> int:
    if assignment is None:
        return OUTSIDE
    if assignment.restricted:
        return RESTRICTED
    return UNNUMBERED if assignment.number is None else assignment.number


def times_each(problem: Problem, arms: Sequence[int]) -> Floats:
    """Shape (K,). How often each arm occurs in `arms`."""
    return np.bincount(np.array(arms, dtype=np.intp), minlength=problem.measured.size).astype(float)


def restricted_rounds(state: State) -> RestrictedRounds:
    return state.restricted or RestrictedRounds(0, Moments.empty(len(state.pending)))
