"""Each bound at a tie, where an invalid one would show: first its e-value, then whole runs."""

import math
from functools import partial

import numpy as np

from benchmarks.engine import instances, worlds
from benchmarks.engine.instances import BERNOULLI, GAUSSIAN, RATINGS, UNKNOWN_SIGMA
from benchmarks.engine.runner import arguments, header, over_seeds, row, runs_of, selected, share
from pfws_engine.core.moments import Moments
from pfws_engine.methods.pooled.deck import Deck
from pfws_engine.core.challengers import Challengers
from tests.engine.adversary import best_expected_evidence

DELTA = 0.5
SEEDS = 200
PAIRS = 2000
LOOKS = 120
BUDGET = 200_000
ROUGH = 0.15  # a batch_share; these runs mostly last their whole budget
UNIT = {"model": "bounded", "low": 0, "high": 1}
# The reward, its two values, the chance of the second, and the rewards in a block.
TWO_POINTS = {
    "clicks at 2%": (BERNOULLI, (0, 1), 0.02, 40),
    "clicks at 50%": (BERNOULLI, (0, 1), 0.5, 40),
    "clicks at 90%": (BERNOULLI, (0, 1), 0.9, 5),
    "0.2, or rarely 1": (UNIT, (0.2, 1), 0.01, 40),
    "0.5, or rarely 0": (UNIT, (0, 0.5), 0.95, 5),
    "0.4 or 0.6": (UNIT, (0.4, 0.6), 0.5, 20),
}
# The reward, its mean and its standard deviation.
MODELS = {
    "clicks at 4%": (BERNOULLI, 0.04, None),
    "clicks at 50%": (BERNOULLI, 0.5, None),
    "skewed ratings": (RATINGS, 4.5, 0.8),
    "revenue": (worlds.REVENUE, 0.03 * worlds.MEAN_ORDER, None),
    "unknown σ": (UNKNOWN_SIGMA, 100.0, 5.0),
}


def tied_world(arms, reward, mean, sigma, costs=None):
    case = instances.top(1, np.full(arms, mean)).but(reward=reward, delta=DELTA).spread(sigma)
    if costs:
        case = case.priced(costs)
    return case.world(worlds.RevenueWorld) if reward == worlds.REVENUE else case.world()


def chased_evidence(world):
    """Each tied pair's E when it first reaches 1/δ, or at the end.

    The sampler knows the truth. It holds on to the luckier arm's rewards, and draws the other.
    """
    rng, model = np.random.default_rng(0), world.problem.model
    pairs, signs = Challengers.pairs(np.arange(2 * PAIRS)), np.tile([1.0, -1.0], PAIRS)
    deck, moments = Deck.of((arm,) for arm in range(2 * PAIRS)), Moments.empty(2 * PAIRS)
    plays, evidence = np.full(2 * PAIRS, 20), np.zeros(PAIRS)
    for _ in range(LOOKS):
        moments += world.rewards(deck, plays, 0, rng)
        fit = model.fit(moments)
        now = np.exp(fit.mixture(signs).log_evidence(pairs, np.zeros(PAIRS)))
        now[pairs.total(1.0 * fit.untestable) > 0] = 0
        evidence = np.where(evidence >= 1 / DELTA, evidence, now)
        luck = (signs * (moments.mean - world.means) * np.sqrt(moments.count)).reshape(-1, 2)
        drawn = np.eye(2)[luck.argmin(axis=1)].ravel()
        plays = np.ceil(moments.count * (0.02 + 0.08 * drawn)).astype(int)
    return evidence


def experiments():
    """For each row, a function of the number of seeds that says which runs erred."""

    def undeserved(run):
        return lambda seeds: [each.decided for each in run(seeds)]

    def wrong(case):
        world = case.but(delta=DELTA, epsilon=0.3).world()
        return lambda seeds: [run.wrong for run in runs_of(world, seeds, batch_share=ROUGH)]

    rows = {
        f"A/A, {name}": undeserved(
            partial(runs_of, tied_world(2, *model), max_rounds=BUDGET, batch_share=ROUGH)
        )
        for name, model in MODELS.items()
    }
    priced = tied_world(2, *MODELS["clicks at 50%"], costs=(100, 1))
    rows["A/A, clicks at 50%, costs of 100 and 1"] = undeserved(
        partial(runs_of, priced, max_rounds=BUDGET, batch_share=ROUGH)
    )
    for correlation in (0.7, -0.9):
        reward = BERNOULLI | {"correlated": True}
        table = worlds.two_models(0.5, 0.5, correlation, reward=reward, delta=DELTA)
        run = partial(over_seeds, partial(table.run, max_rounds=3000))
        rows[f"A/A, paired, correlation {correlation}"] = undeserved(run)
    for slots, enough in ((6, 2), (6, 3), (20, 6)):
        case = instances.slots(np.tile([0, 0.3001 / enough], (slots, 1))).but(reward=GAUSSIAN)
        rows[f"{slots} slots, of which any {enough} wrong exceed ε"] = wrong(case)
    # The fourth arm is the only one to stand out, and taking it is wrong by just over ε.
    one_rival = instances.top(3, [0.3001] * 3 + [0] + [-2] * 10).but(reward=GAUSSIAN)
    rows["top 3 of 14, with one rival"] = wrong(one_rival)
    rows["top 3 of 14, with all rivals alike"] = wrong(instances.top(3, [0.3001] * 3 + [0] * 11))
    return rows


def main():
    args = arguments(__doc__)
    header("Rewards", "The most that any sampler and stop can expect of E")
    for name, (reward, *two_points, block) in selected(TWO_POINTS, args):
        model = instances.top(1, [0, 0]).but(reward=reward).problem().model
        row(name, f"{best_expected_evidence(model, *two_points, block, blocks=8):.2f}")
    header("Rewards", "Mean of the stopped E", f"Reached {1 / DELTA:g}")
    for name, model in selected(MODELS, args):
        evidence = chased_evidence(tied_world(2 * PAIRS, *model))
        mean = f"{evidence.mean():.2f} ± {evidence.std() / math.sqrt(PAIRS):.2f}"
        row(name, mean, share(evidence >= 1 / DELTA))
    header(f"Experiment at δ = {DELTA}", "Erred")
    for name, erred in selected(experiments(), args):
        row(name, share(erred(args.seeds or SEEDS)))


if __name__ == "__main__":
    main()
