"""Which rule judges an experiment, and when that changes.

See "Which rule" in docs/internals/stopping.md.
"""

from dataclasses import replace

from pfws_engine.definition.measurement import Factorial
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import Move, State
from pfws_engine.methods.base import Analysis
from pfws_engine.methods.pooled.analysis import PooledAnalysis
from pfws_engine.methods.randomised.analysis import RandomisedAnalysis

ROUNDS_TO_LEAVE_LOG = 100  # assigned and answered


def analysis_of(problem: Problem, state: State) -> Analysis:
    """The judging rule's reading of a state. The problem must be `as_started`."""
    counts, candidates = state.counts, state.candidates
    if state.pooled is not None:
        return PooledAnalysis(
            problem.pooled, counts, state.pooled, candidates, is_log(problem, state)
        )
    assert state.randomised is not None
    return RandomisedAnalysis(problem.randomised, counts, state.randomised, candidates)


def is_log(problem: Problem, state: State) -> bool:
    """Whether it has outside data, and too few rounds of its own to go by."""
    if state.counts.outside is None:
        return False
    answered = state.counts.live.count.sum() / problem.measured.exploration.action_size
    return bool(answered < ROUNDS_TO_LEAVE_LOG)


def judging_any_log(problem: Problem, state: State) -> State:
    """The state under the pooled rule, if outside data have just made it a log."""
    randomised = state.randomised
    is_chosen = problem.question.seasonal or isinstance(problem.measured, Factorial) or state.move
    if randomised is None or state.pooled is not None or is_chosen or not is_log(problem, state):
        return state
    if randomised.pilot is None:  # it may already have spent some of its δ
        return replace(state, pooled=problem.pooled.first_state("second"))
    pooled, randomised = problem.pooled.first_state("shared"), replace(randomised, role="shared")
    return replace(state, pooled=pooled, randomised=randomised)


def leaving_pooled_if_due(problem: Problem, state: State) -> State:
    """The state under the randomised rule, if its log is outgrown or its model is seen to fail."""
    if state.pooled is None or is_log(problem, state):
        return state
    if state.randomised is not None:
        return replace(state, pooled=None, candidates=())
    causes = state.pooled.broken_assumptions
    if not causes or problem.question.sampler == "pfws_paper":
        return state
    randomised = problem.randomised.first_state("second", state.assigned)
    move = Move(causes, state.rounds)
    return replace(state, pooled=None, randomised=randomised, move=move, candidates=())
