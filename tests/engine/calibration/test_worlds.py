"""Worlds that misled the first default, made quicker. Each still does without its safeguard.

docs/internals/benchmarks.md has them at their real size.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pytest

from pfws_engine import Feedback, Problem, abandon, assess, assign, observe, start
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.calibration.errors import errs_too_often

DELTA = 0.05
RUNS = 12
POOLED, RANDOMISED = "pfws_engine.methods.pooled", "pfws_engine.methods.randomised"
TWO, FIVE = {"arms": cases.names(2)}, {"arms": cases.names(5)}
RATES = dict(zip(FIVE["arms"], [0.044, 0.043, 0.042, 0.042, 0.042], strict=True))
NEVER = math.inf


@dataclass(frozen=True)
class Removal:
    """How to take a safeguard away: other fields for the definition, and patches for the engine."""

    fields: dict = field(default_factory=dict)
    patches: dict = field(default_factory=dict)


UNWATCHED_POOLING = Removal({"seasonal": False}, {f"{POOLED}.drift.DriftMonitor.misleads": False})
NO_WAIT_FOR_TAILS = Removal({"reward": {"model": "gaussian", "min_rewards": 0}})


@dataclass(frozen=True)
class Seasons:
    """Five arms, whose rates are all multiplied by `level(round)`."""

    level: object
    removal: Removal = UNWATCHED_POOLING
    definition = FIVE

    def is_wrong(self, problem, seed):
        world = World(problem, RATES)

        def answer(rounds, first, count, rng):
            level = self.level(first + count / 2)
            return world._around(rounds, level * world.means[rounds.arms], rng)

        world.answer = answer
        return play(world, seed, max_rounds=150_000, batch_share=0.25)[0].wrong


@dataclass(frozen=True)
class Visitors:
    """Rounds go through the public loop, `batch` at a time.

    `respond(action, number, rng)` gives a round's rewards, and how many batches late they come.
    No rewards mean that it is withdrawn.
    """

    definition: dict
    right: list
    respond: object
    removal: Removal
    budget: int
    batch: int = 100

    def is_wrong(self, problem, seed):
        state, rng, due = start(problem), np.random.default_rng(seed), defaultdict(list)
        for turn in range(self.budget // self.batch):
            assignments, state = assign(problem, state, rng, self.batch)
            withdrawn = []
            for one in assignments:
                rewards, lateness = self.respond(one.action, one.number, rng)
                if rewards is None:
                    withdrawn.append(one)
                elif problem.question.feedback == "total":
                    due[turn + lateness].append(Feedback({}, one, reward=rewards))
                else:
                    rewards = dict(zip(one.action, rewards, strict=True))
                    due[turn + lateness].append(Feedback(rewards, one))
            state = observe(problem, abandon(problem, state, withdrawn, lost=False), due[turn])
            if (assessment := assess(problem, state)).stop:
                return " ".join(sorted(assessment.leader)) not in self.right
        return False


def late_zeros(rates, lateness):
    def respond(action, number, rng):
        arm = int(action[0][1])
        return ([1], 0) if rng.random() < rates[arm] else ([0], lateness[arm])

    return respond


def time_outs(action, number, rng):
    if action == ("a0",):
        return [rng.normal(120, 15)], 0
    return [5_000 if rng.random() < 0.01 else rng.normal(100, 15)], 0


def jackpots(action, number, rng):
    luck = rng.random()
    if action == ("a0",):
        return [1_000 if luck < 0.002 else 10 * (luck < 0.1)], 0
    return [10 * (luck < 0.28)], 0


def shared_weather(action, number, rng):
    noise = 0.95**0.5 * rng.normal(0, 10) + 0.05**0.5 * rng.normal(0, 10, len(action))
    return noise + 0.01 * ("a0" in action), 0


def clashing_variants(action, number, rng):
    rates = {("a0", "a2"): 0.05, ("a1", "a3"): 0.7}
    return 1.0 * (rng.random() < rates.get(action, 0.8)), 0


def withdrawals_while_rates_fall(action, number, rng):
    if action == ("a1",) and rng.random() < 0.7:
        return None, 0
    rate = (0.11 if action == ("a0",) else 0.1) * (1 + 8 * math.exp(-number / 600))
    return [rng.random() < rate], 0


UNKNOWN_SIGMA = {"reward": {"model": "gaussian"}}
ROUTES = cases.explicit([range(10), range(10, 20)], 20)
WORLDS = {
    "a sale": Seasons(lambda number: 1 + 4 * (number >= 60_000)),
    "a cycle": Seasons(lambda number: 1 - 0.6 * math.sin(2 * math.pi * number / 60_000)),
    "zeros come late": Visitors(
        FIVE, ["a0"], late_zeros([0.105] + [0.1] * 4, [6] * 5), UNWATCHED_POOLING, 2_500
    ),
    "the worse arm's zeros come late": Visitors(
        TWO,
        ["a0"],
        late_zeros([0.5, 0.4], [0, 4]),
        Removal(
            patches={
                f"{RANDOMISED}.epochs.Stratum.awaited": np.zeros(2),
                f"{RANDOMISED}.scores.SLIVER": math.inf,
            }
        ),
        1_000,
    ),
    "the worse arm never sends its zeros": Visitors(
        TWO,
        ["a0"],
        late_zeros([0.6, 0.4], [0, NEVER]),
        Removal(patches={f"{RANDOMISED}.analysis.RandomisedAnalysis.suspect_losses": ()}),
        2_400,
        batch=200,
    ),
    "time-outs": Visitors(
        TWO | UNKNOWN_SIGMA | {"goal": "minimize"}, ["a0"], time_outs, NO_WAIT_FOR_TAILS, 1_200, 60
    ),
    "jackpots": Visitors(TWO | UNKNOWN_SIGMA, ["a0"], jackpots, NO_WAIT_FOR_TAILS, 3_000, 200),
    "correlated links": Visitors(
        {
            "arms": ROUTES.arms,
            "structure": ROUTES.structure,
            "reward": {"model": "gaussian", "sigma": 10},
        },
        [" ".join(sorted(cases.names(10)))],
        shared_weather,
        Removal(
            patches={
                f"{POOLED}.analysis.ROUNDS_TO_SEE_CORRELATION": 0,
                f"{POOLED}.correlation.STANDARD_ERRORS": math.inf,
            }
        ),
        60,
        batch=2,
    ),
    "variants that clash": Visitors(
        {"arms": cases.slots("xxyy").arms, "feedback": "total", "epsilon": 0.05},
        ["a0 a3", "a1 a2"],
        clashing_variants,
        Removal({"interactions": False}, {"pfws_engine.loop.holds._interaction": lambda *_: ()}),
        2_000,
        batch=200,
    ),
    "uneven withdrawals": Visitors(
        TWO,
        ["a0"],
        withdrawals_while_rates_fall,
        Removal(
            patches={
                f"{RANDOMISED}.epochs.Stratum.with_missing": lambda self, gone: self.with_draws(
                    -gone.sum(), -gone
                )
            }
        ),
        3_000,
        batch=200,
    ),
}


@pytest.mark.usefixtures("few_looks")
@pytest.mark.parametrize("is_guarded", [True, False], ids=["by default", "unguarded"])
@pytest.mark.parametrize("name", WORLDS)
def test_a_world_misleads_only_without_its_safeguard(name, is_guarded, monkeypatch):
    world = WORLDS[name]
    removal = Removal() if is_guarded else world.removal
    for target, value in removal.patches.items():
        monkeypatch.setattr(target, value)
    problem = Problem(world.definition | removal.fields)
    assert errs_too_often(lambda seed: world.is_wrong(problem, seed), RUNS, DELTA) != is_guarded
