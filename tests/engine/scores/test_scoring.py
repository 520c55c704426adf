"""Scores are unbiased, and their evidence is a supermartingale, over every possible round."""

from itertools import product

import numpy as np
import pytest

from pfws_engine.methods.randomised.lottery import GroupLottery
from pfws_engine.scores.rounds import Rounds
from pfws_engine.stopping.randomised.contrasts import Contrasts
from pfws_engine.core.challengers import Challengers
from tests.engine import cases
from tests.engine.cases import REWARDS

SETTINGS = {
    "top 2 of 4": (cases.top(2, 4), {"seasonal": True}, [0.9, 0.15, 0.55, 0.4]),
    "slots": (cases.slots("xxxyy"), {"seasonal": True}, [0.05, 0.7, 0.25, 0.9, 0.1]),
    "page": (cases.slots("xxxyy"), {"feedback": "total"}, [0.05, 0.7, 0.25, 0.9, 0.1]),
}


def every_round(problem, chances, means):
    """Each possible round, with its probability. A round's arms share one coin."""
    lottery = GroupLottery.of(problem.structure.group_of, np.array(chances), 0)
    weights, is_total = 1 / lottery.shares(problem.size), problem.question.feedback == "total"
    for action, chance in zip(*lottery.outcomes(100), strict=True):
        arms, one = np.array(action), np.ones(1)
        rates = np.full(len(arms), means[arms].sum()) if is_total else means[arms]
        edges = np.unique([0, *rates, 1])
        for coin, share in zip(edges[:-1], np.diff(edges), strict=True):
            entries = arms, weights[arms], 1.0 * (coin < rates), 0.0 * arms
            yield (
                chance * share,
                Rounds(np.zeros(1, int), one, one, np.array([len(arms)]), *entries),
            )


def signed_sets(case):
    """Every difference of two actions, and every action with either sign."""
    actions = 1.0 * case.actions()
    differences = [first - second for first, second in product(actions, repeat=2)]
    return [y for y in (*differences, *actions, *-actions) if y.any()]


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("cross_terms", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_one_round_of_any_bet_is_expected_to_gain_nothing(name, cross_terms, seed):
    (case, fields, chances), rng = SETTINGS[name], np.random.default_rng(seed)
    problem = case.problem(reward=REWARDS["bernoulli"], **fields)
    rule, scoring = problem.rule, problem.rule.scoring
    means, guess = rng.uniform(0, 0.5 if "feedback" in fields else 1, (2, problem.size))
    lowest, highest = scoring.predicted(guess)
    limits = 1 / np.array(chances), highest, 1 - lowest

    outcomes = []
    for chance, rounds in every_round(problem, chances, means):
        residuals = scoring.residuals(rounds, guess[rounds.arms])
        scores = guess + scoring.sums(rounds, residuals, np.zeros(1, int), 1)[0]
        variation = (scoring.variation if cross_terms else scoring.loose)(rounds, residuals)
        outcomes.append((chance, scores, Contrasts(scoring, rule.one_pick, variation, *limits, 0)))

    for y in signed_sets(case):
        one = Challengers.of(y.nonzero()[0], np.array([np.count_nonzero(y)]))
        chance, scores = (np.array([outcome[part] for outcome in outcomes]) for part in (0, 1))
        squares, cubes, drops = np.array([c.spread(one, y) for _, _, c in outcomes])[:, :, 0].T
        terms, drop = (scores - guess) @ y, drops[0]
        assert chance @ scores @ y == pytest.approx(y @ means, abs=1e-6)
        assert terms.min() >= -drop * (1 + 1e-6)
        assert (
            squares == pytest.approx(terms**2) if cross_terms else all(squares >= terms**2 - 1e-9)
        )
        assert all(cubes >= -(terms**3) * (1 - 1e-5) - 1e-9)
        for bet in np.array([0.01, 0.3, 0.9, 0.999]) / drop:
            cost = bet**2 * squares / 2 + bet**3 * cubes / (3 * (1 - bet * drop))
            assert chance @ np.exp(bet * ((scores - means) @ y) - cost) <= 1 + 1e-6
