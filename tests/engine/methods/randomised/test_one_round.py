"""Scores are unbiased, and their evidence is a supermartingale, over every possible round."""

from dataclasses import replace
from itertools import cycle, permutations, product

import numpy as np
import pytest

from pfws_engine.core.arrays import as_action
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.rounds import Rounds
from pfws_engine.methods.randomised.epochs import Epoch, Stratum, products_of, residuals_of
from pfws_engine.methods.randomised.evidence import Evidence, Reach, Units
from pfws_engine.methods.randomised.guesses import Predictions
from pfws_engine.methods.randomised.lottery import GroupLottery
from pfws_engine.methods.randomised.scores import Scores
from tests.engine import cases
from tests.engine.cases import CLICKS

PAGE = {"feedback": "total", "interactions": False}
SETTINGS = {
    "one pick": (cases.top(1, 3), {}, [0.7, 0.05, 0.25]),
    "top 2 of 4": (cases.top(2, 4), {}, [0.9, 0.15, 0.55, 0.4]),
    "slots": (cases.slots("xxxyy"), {}, [0.05, 0.7, 0.25, 0.9, 0.1]),
    "page": (cases.slots("xxxyy"), PAGE, [0.05, 0.7, 0.25, 0.9, 0.1]),
}


def every_round(problem, lottery, means):
    """Each possible round's probability and rewards. Its arms share one coin."""
    for action, chance in zip(*lottery.outcomes(100), strict=True):
        rates = means[list(action)]
        rates = np.full(len(action), rates.sum()) if problem.is_factorial else rates
        edges = np.unique([0, *rates, 1])
        for coin, share in zip(edges[:-1], np.diff(edges), strict=True):
            yield chance * share, dict(zip(action, 1.0 * (coin < rates), strict=True))


def evidence_of(problem, chances, guess, rewards, with_products, known=None, offset=0.0):
    """Of one round. If `known` names some of its arms, the others' rewards are still awaited."""
    design, rounds = problem.randomised.design, Rounds.of([rewards], [with_products])
    come = {arm: rewards[arm] - offset for arm in (rewards if known is None else known)}
    come = Rounds.of([come], [with_products and known is None])
    residuals = residuals_of(come, guess, design.is_page)
    products = products_of(residuals, design.size, design.is_page)
    stratum = Stratum.empty(None, chances).with_draws(1, rounds.plays(design.size))
    stratum = stratum.with_offsets(np.array([offset]))
    epoch = Epoch(0, 1, guess, (stratum.with_residuals(residuals.moments(design.size), products),))
    epoch = replace(epoch, precision=2.0 if offset else 1.0)
    predicted = Predictions.of(guess, problem.measured)
    below, above = predicted.highest + max(offset, 0), 1 - predicted.lowest - min(offset, 0)
    reach = Reach(below, above, None, abs(offset), epoch.precision)
    return Evidence(design, None, Scores.of([epoch], "assigned", design), reach, Units(1, 1))


def comparisons(case):
    """Each one's signs, and how to get its contrast: swaps, differences and whole actions."""
    actions = 1.0 * case.actions()
    differences = {tuple(first - second) for first, second in permutations(actions, 2)}
    for y in map(np.array, [*sorted(differences), *actions, *-actions]):
        yield y, lambda evidence, y=y: evidence.of_sets(Challengers.one(y != 0), y)
        if np.count_nonzero(y) == 2 and not y.sum():
            yield (
                y,
                lambda evidence, y=y: evidence.of_swaps(*np.array([[y.argmax()], [y.argmin()]])),
            )


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("with_products", [True, False])
def test_one_round_of_any_bet_is_expected_to_gain_nothing(name, with_products):
    (case, fields, wanted), rng = SETTINGS[name], np.random.default_rng(with_products * 1)
    problem = case.problem(reward=CLICKS, **fields)
    groups, wanted = problem.structure, np.array(wanted)
    lottery = GroupLottery.of(groups.group_of, groups.even_shares, wanted, floors=0.0)
    means, guess = rng.uniform(0, 0.5 if fields else 1, (2, problem.size))
    probabilities, rounds = zip(*every_round(problem, lottery, means), strict=True)
    chances = lottery.chances(problem.size)
    outcomes = [evidence_of(problem, chances, guess, one, with_products) for one in rounds]

    for y, contrast_of in comparisons(case):
        found = list(map(contrast_of, outcomes))
        weight, totals = found[0].weights[0], np.array([one.totals[0] for one in found])
        squares, cubes, drops = (
            np.array([getattr(one.spread, part)[0] for one in found])
            for part in ("squares", "cubes", "drop")
        )
        terms, drop = totals - weight * (y @ guess), drops[0]
        assert probabilities @ totals == pytest.approx(weight * (y @ means))
        assert (drops == drop).all()
        assert terms.min() >= -drop * (1 + 1e-9)
        assert all(squares >= terms**2 - 1e-9)
        assert not with_products or squares == pytest.approx(terms**2)
        assert all(cubes >= -(terms**3) * (1 - 1e-9) - 1e-9)
        for bet in np.array([0.01, 0.3, 0.9, 0.999]) / drop:
            cost = bet**2 * squares / 2 + bet**3 * cubes / (3 * (1 - bet * drop))
            wealth = np.exp(bet * (totals - weight * (y @ means)) - cost)
            assert probabilities @ wealth <= 1 + 1e-9


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("offset", [-0.6, 0.4])
def test_no_offset_however_wrong_lets_a_bet_gain(name, offset):
    (case, fields, wanted), rng = SETTINGS[name], np.random.default_rng(0)
    problem = case.problem(reward=CLICKS, **fields)
    groups = problem.structure
    lottery = GroupLottery.of(groups.group_of, groups.even_shares, np.array(wanted), floors=0.0)
    means, guess = rng.uniform(0, 0.5 if fields else 1, (2, problem.size))
    probabilities, rounds = zip(*every_round(problem, lottery, means), strict=True)
    setting = problem, lottery.chances(problem.size), guess
    outcomes = [evidence_of(*setting, one, True, offset=offset) for one in rounds]

    for y, contrast_of in comparisons(case):
        found = list(map(contrast_of, outcomes))
        gains = np.array([one.totals[0] - one.weights[0] * (y @ means) for one in found])
        squares, cubes, drops = (
            np.array([getattr(one.spread, part)[0] for one in found])
            for part in ("squares", "cubes", "drop")
        )
        assert probabilities @ gains == pytest.approx(0, abs=1e-9)
        for bet in np.array([0.01, 0.3, 0.9, 0.999]) / drops[0]:
            cost = bet**2 * squares / 2 + bet**3 * cubes / (3 * (1 - bet * drops[0]))
            assert probabilities @ np.exp(bet * gains - cost) <= 1 + 1e-9


@pytest.mark.parametrize("name", SETTINGS)
def test_an_awaited_reward_is_charged_at_least_what_any_value_would_cost(name):
    (case, fields, chances), rng = SETTINGS[name], np.random.default_rng(0)
    problem = case.problem(reward=CLICKS, **fields)
    setting = problem, np.array(chances), rng.uniform(0, 0.5 if fields else 1, problem.size)

    def is_below_the_wealth(found, whole, y):
        bets, spread = np.array([0.001, 0.5]) / found.spread.drop, found.spread
        guessed = found.weights * (y @ setting[2])
        cost = bets**2 * spread.squares / 2 + bets**3 * spread.cubes / (3 - 3 * bets * spread.drop)
        wealth = np.log1p(bets * (whole.totals - guessed))
        return (bets * (found.totals - guessed) - cost <= wealth + 1e-12).all()

    for action in map(as_action, case.actions()):
        for values in product([0.0, 1.0], repeat=1 if fields else len(action)):
            rewards = dict(zip(action, cycle(values)))
            whole = evidence_of(*setting, rewards, True)
            for known in {(), () if fields else action[1:]}:
                waiting = evidence_of(*setting, rewards, False, known)
                for y, contrast_of in comparisons(case):
                    assert is_below_the_wealth(contrast_of(waiting), contrast_of(whole), y)
