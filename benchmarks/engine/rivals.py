"""Other ways to run an experiment. Each takes a world and a seed, and returns a `Run`."""

import math

import numpy as np
from scipy.special import betainc

from pfws_engine import assess, start
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds
from pfws_engine.loop.observing import observe_sums
from pfws_engine.simulation.runs import Run

GROWTH = 0.01  # of the rounds so far, from one look to the next
FIRST_LOOK = 100  # rewards of each arm
GRID = np.linspace(-5, 5, 41)  # in standard deviations of each posterior
EPOCH_GROWTH = 0.05  # of the rounds so far
EVEN_SHARE = 0.3  # of the traffic, as in pfws, so that each epoch can compare all arms
EXPECTED_LIFT = 0.1  # the effect that the stratified test is tuned for, as pfws's bets are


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
        moments += _rewards(world, moments, np.full(problem.size, more), rng)
        count += more
        leader, *rivals = (-moments.mean).argsort()
        stop = all(beats(leader, rival) for rival in rivals)
    return _run(world, count * problem.size, stop, np.arange(problem.size) == leader)


def thompson(world, seed, *, max_rounds):
    """Thompson sampling of clicks from flat priors, until one arm is best with chance 1 - δ."""
    problem, rng = world.problem, np.random.default_rng(seed)
    moments, plays = Moments.empty(problem.size), np.full(problem.size, FIRST_LOOK)
    while True:
        moments += _rewards(world, moments, plays, rng)
        chances, rounds = _chances_of_best(moments), int(moments.count.sum())
        if (stop := chances.max() >= 1 - problem.question.delta) or rounds >= max_rounds:
            return _run(world, rounds, stop, np.arange(problem.size) == chances.argmax())
        plays = rng.multinomial(math.ceil(GROWTH * rounds), chances)


def stratified(world, seed, *, max_rounds):
    """Thompson's traffic, with a test that compares arms only within epochs of fixed chances.

    A pair's differences are weighted by their precision. The test is the normal mixture, with
    Bonferroni over the leader's rivals, so its error rate is asymptotic.
    """
    problem, rng = world.problem, np.random.default_rng(seed)
    size, threshold = problem.size, math.log((problem.size - 1) / problem.question.delta)
    moments, plays = Moments.empty(size), np.full(size, FIRST_LOOK)
    total_weights, totals, total_variances = np.zeros((3, size, size))
    while True:
        epoch = _rewards(world, moments, plays, rng)
        moments += epoch
        rate = max(epoch.overall().mean[0], 1 / plays.sum())
        weights = 1 / (1 / plays[:, None] + 1 / plays)
        total_weights += weights
        totals += weights * (epoch.mean[:, None] - epoch.mean)
        total_variances += weights * rate * (1 - rate)

        gaps, variances = totals / total_weights, total_variances / total_weights**2
        prior = (EXPECTED_LIFT * moments.overall().mean[0]) ** 2 / variances
        log_evidence = (gaps**2 / variances * prior / (1 + prior) - np.log1p(prior)) / 2
        wins = ((gaps > 0) & (log_evidence >= threshold)).sum(axis=1)
        rounds = int(moments.count.sum())
        if (stop := wins.max() == size - 1) or rounds >= max_rounds:
            return _run(world, rounds, stop, np.arange(size) == wins.argmax())
        chances = (1 - EVEN_SHARE) * _chances_of_best(moments) + EVEN_SHARE / size
        plays = np.ceil(max(EPOCH_GROWTH * rounds, size * FIRST_LOOK) * chances).astype(int)


def _chances_of_best(moments):
    """For Beta posteriors from flat priors, ∫ Π F_others dF_k, by the midpoint rule."""
    a, b = moments.count * moments.mean + 1, moments.count * (1 - moments.mean) + 1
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
            state = observe_sums(problem, start(problem), Moments(count, means, count), rounds)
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


def _rewards(world, earlier, plays, rng):
    """The moments of so many `plays` of each arm, in the rounds that follow the `earlier` ones."""
    arms = plays.nonzero()[0]
    ones, zeros = np.ones(len(arms), dtype=int), np.zeros(len(arms))
    rounds = Rounds(1.0 * plays[arms], ones, ones > 0, arms, zeros, zeros)
    return world.answer(rounds, earlier.count.sum(), plays.sum(), rng).moments(len(plays))


def _run(world, rounds, decided, leader):
    wrong = bool(decided and world.truth.is_wrong(leader))
    return Run(rounds, bool(decided), world.problem.named(leader), wrong)
