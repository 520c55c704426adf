"""One look at the data: find the leader, gather its challengers, and apply the test."""

import numpy as np

from pfws_engine.arrays import Mask, as_action
from pfws_engine.problem import Problem
from pfws_engine.state import State
from pfws_engine.stopping import box_rule, pool, product_rule
from pfws_engine.stopping.contest import Contest
from pfws_engine.stopping.findings import Findings
from pfws_engine.stopping.search import search

SEARCH_BUDGET = 20_000  # oracle calls


def survey(problem: Problem, state: State, budget: int = SEARCH_BUDGET) -> Findings:
    """With a `budget` of 0, a structure that needs searching is never certified."""
    fit = problem.model.fit(state.tally.estimate(problem.model))
    contest = Contest.of(problem, fit, leader_of(problem, state), state.rounds)
    if (fit.blind & problem.structure.contested).any():
        return Findings(contest, None, state.pool)

    sets = problem.structure.challengers(contest.leader)
    complete, known = sets is not None, state.pool
    if sets is None:
        # Seeded by the state, so that the same state always gives the same findings.
        known = pool.refreshed(contest, known, np.random.default_rng([state.rounds, state.issued]))
        sets = pool.as_challengers(contest.leader, known)
    if problem.question.reward.correlated:
        verdict = box_rule.judge(contest, sets, problem.direction)
        return Findings(contest, verdict, known, certified=verdict.passed)
    verdict = product_rule.judge(contest, sets)
    if complete or not verdict.passed or budget == 0:
        return Findings(contest, verdict, known, certified=complete and verdict.passed)

    bounds = search(contest, budget, target=contest.bar)
    known = tuple(dict.fromkeys([*known, as_action(bounds.challenger)]))
    verdict = product_rule.judge(contest, pool.as_challengers(contest.leader, known))
    certified = bounds.lower >= contest.bar
    return Findings(contest, verdict, known, certified, verdict.passed and not certified)


def leader_of(problem: Problem, state: State) -> Mask:
    """The best action by the means so far. An arm with no reward counts as the worst one seen."""
    moments = state.tally.weighted[0] if state.tally.weighted else state.tally.plain
    scores, seen = problem.direction * moments.mean, moments.count > 0
    if seen.any() and not seen.all():
        scores[~seen] = scores[seen].min()
    return problem.structure.best(scores * problem.structure.contested)
