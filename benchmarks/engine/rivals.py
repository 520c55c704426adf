"""Other ways to run an experiment. Each takes a world and a seed, and returns a `Run`."""

import math

import numpy as np
from scipy.special import betainc

from pfws_engine import assess, start
from pfws_engine.core.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.loop import absorb
from pfws_engine.simulation.runs import Run

GROWTH = 0.01  # of the rounds so far, from one look to the next
FIRST_LOOK = 100  # rewards of each arm
GRID = np.linspace(-5, 5, 41)  # in standard deviations of each posterior


def growthbook(world, seed, *, max_rounds, tuning=5000):
    """GrowthBook's sequential test on an even split, with Bonferroni over the leader's rivals."""
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models.statistics import ProportionStatistic, SampleMeanStatistic

    problem, rng = world.problem, np.random.default_rng(seed)
    alpha = problem.question.delta / (problem.size - 1)
    config = SequentialConfig(alpha=alpha, sequential_tuning_parameter=tuning)

    def statistic(arm):
        total = count * moments.mean[arm]
        if problem.question.reward.model == "bernoulli":
            return ProportionStatistic(n=count, sum=total)
        squares = moments.squares[arm] + total * moments.mean[arm]
        return SampleMeanStatistic(n=count, sum=total, sum_squares=squares)

    def beats(leader, rival):
        test = SequentialTwoSidedTTest(statistic(rival), statistic(leader), config)
        return test.compute_result().ci[0] > 0

    moments, count, stop = Moments.empty(problem.size), 0, False
    while not stop and count * problem.size < max_rounds:
        more = math.ceil(GROWTH * count) or FIRST_LOOK
        moments, count = moments + _rewards(world, np.full(problem.size, more), rng), count + more
        leader, *rivals = (-moments.mean).argsort()
        stop = all(beats(leader, rival) for rival in rivals)
    return _run(world, count * problem.size, stop, np.arange(problem.size) == leader)


def thompson(world, seed, *, max_rounds):
    """Thompson sampling of clicks from flat priors, until one arm is best with chance 1 - δ."""
    problem, rng = world.problem, np.random.default_rng(seed)
    moments, plays = Moments.empty(problem.size), np.full(problem.size, FIRST_LOOK)
    while True:
        moments += _rewards(world, plays, rng)
        clicks, rounds = moments.count * moments.mean, int(moments.count.sum())
        chances = _chances_of_best(clicks + 1, moments.count - clicks + 1)
        if (stop := chances.max() >= 1 - problem.question.delta) or rounds >= max_rounds:
            return _run(world, rounds, stop, np.arange(problem.size) == chances.argmax())
        plays = rng.multinomial(math.ceil(GROWTH * rounds), chances)


def _chances_of_best(a, b):
    """For Beta(a, b) posteriors, ∫ Π F_others dF_k, by the midpoint rule."""
    mean = a / (a + b)
    points = mean[:, None] + np.sqrt(mean * (1 - mean) / (a + b))[:, None] * GRID
    below = betainc(a[:, None], b[:, None], np.sort(np.clip([0, *points.ravel(), 1], 0, 1)))
    middle = np.maximum((below[:, 1:] + below[:, :-1]) / 2, 1e-30)
    chances = (np.maximum(np.diff(below), 0) * middle.prod(axis=0) / middle).sum(axis=1)
    return chances / chances.sum()


def combgame(world, seed):
    """CombGame on a matroid with σ = 1, under the problem's own stop.

    As in the P-FWS authors' experiments, online Frank-Wolfe plays the allocation against the most
    confusing means, with optimistic rewards, and the actions track its weights directly.
    """
    problem, rng = world.problem, np.random.default_rng(seed)
    structure, arms = problem.structure, np.arange(problem.size)
    cover = np.array([np.isin(arms, action) for action in structure.unit_cover])
    diameter = max(np.sqrt((action ^ structure.best(-1.0 * action)).sum()) for action in cover)
    count, rounds = cover.sum(axis=0, dtype=float), len(cover)
    sums = rng.normal(count * world.means, np.sqrt(count))
    # The allocation is a mixture of a few actions, each with its weight and its plays so far.
    support = {action.tobytes(): place for place, action in enumerate(cover)}
    actions, weights, plays = list(cover), np.full(rounds, 1 / rounds), np.ones(rounds)
    allocation = first = count / rounds
    regulariser, rewards, due = 0.0, np.zeros(problem.size), rounds
    while True:
        means = sums / count
        if rounds >= due:
            state = absorb(problem, start(problem), Tally(Moments(count, means, count)), rounds)
            if (assessment := assess(problem, state)).stop:
                return _run(world, rounds, True, problem.mask(assessment.leader, "leader"))
            due += math.ceil(GROWTH * rounds / 4)
        rate, bonus = rounds**-0.25, math.log(rounds) / count
        vertex = structure.best(rewards - regulariser * (allocation - first))
        distance = _distance_to_confusion(structure, means, allocation)
        rewards += (distance + np.sqrt(2 * bonus)) ** 2 / 2
        regulariser += rate / diameter
        allocation = (1 - rate) * allocation + rate * vertex
        if (place := support.setdefault(vertex.tobytes(), len(actions))) == len(actions):
            actions, weights, plays = [*actions, vertex], np.append(weights, 0), np.append(plays, 0)
        weights *= 1 - rate
        weights[place] += rate
        chosen = (plays / np.maximum(weights, 1e-200)).argmin()
        plays[chosen] += 1
        count, rounds = count + actions[chosen], rounds + 1
        sums = sums + actions[chosen] * rng.normal(world.means)


def _distance_to_confusion(structure, means, allocation):
    """How far each mean moves in the cheapest change of the leader. In a matroid it is a swap."""
    dropped, added = structure.challengers(structure.best(means)).arms.reshape(-1, 2).T
    gaps, inverse = means[dropped] - means[added], 1 / np.maximum(allocation, 1e-100)
    variances = inverse[dropped] + inverse[added]
    closest, distance = (gaps**2 / variances).argmin(), np.zeros(len(means))
    pair = [dropped[closest], added[closest]]
    distance[pair] = gaps[closest] * inverse[pair] / variances[closest]
    return distance


def _rewards(world, plays, rng):
    return world.problem.model.simulate(1.0 * plays, world.means, world.variances, rng)


def _run(world, rounds, decided, leader):
    wrong = bool(decided and world.truth.is_wrong(leader))
    return Run(rounds, bool(decided), world.problem.named(leader), wrong)
