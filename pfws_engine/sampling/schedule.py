"""Which sampler plans the next rounds, and how far ahead."""

import math

import numpy as np

from pfws_engine.problem import Problem
from pfws_engine.sampling import paper, seasonal
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.tuned import Need, tuned_steps
from pfws_engine.sampling.uniform import uniform_steps
from pfws_engine.state import State
from pfws_engine.stopping.findings import Findings

HORIZON_SHARE = 0.01  # of the rounds so far; estimates barely move in that time
LONGEST_HORIZON_SHARE = 0.25  # when one large batch asks for more
USUAL_STEPS = 4
MOST_STEPS = 64
STRIDE_SHARE = 0.125  # of an average arm's count, the most that one step may add


def first_deck(problem: Problem) -> Deck:
    if problem.question.seasonal:
        return seasonal.even_deck(problem)
    if problem.question.sampler == "pfws_paper":
        return paper.opening(problem)
    return Deck.of(problem.exploration.cover)


def next_deck(
    problem: Problem, state: State, findings: Findings, demand: int, rng: np.random.Generator
) -> Deck:
    """`demand` is how many assignments are wanted before there can be another plan."""
    rounds = state.rounds + math.ceil(state.pending.sum() / problem.action_size)
    horizon = max(int(HORIZON_SHARE * rounds), 1)
    demand = min(demand, int(LONGEST_HORIZON_SHARE * rounds))
    if problem.question.seasonal:
        return seasonal.next_period(problem, findings, state.deck, max(horizon, demand), rng)
    contest, verdict = findings.contest, findings.verdict
    if verdict is None:
        cover = problem.exploration.cover
        return Deck.of(cover, passes=max(horizon // len(cover), 1))
    counts = contest.fit.count + state.pending
    if problem.question.sampler == "pfws_paper":
        sets, horizon = verdict.challengers, max(horizon, demand)
        return paper.paper_deck(problem, contest, sets, counts, rounds, state.issued, horizon, rng)

    average_count = rounds * problem.action_size / problem.size
    stride = max(int(min(horizon / USUAL_STEPS, STRIDE_SHARE * average_count)), 1)
    steps = max(min(horizon // stride, USUAL_STEPS), math.ceil(demand / stride))
    if steps > MOST_STEPS:
        steps, stride = MOST_STEPS, math.ceil(demand / MOST_STEPS)
    if problem.question.sampler == "uniform":
        actions = uniform_steps(problem, counts, steps, stride, rng)
    else:
        actions = tuned_steps(problem, Need(contest.fit, verdict), counts, rounds, steps, stride)
    return Deck.of(actions, passes=stride)
