"""The `pfws` sampler. See "Samplers" in docs/method.md."""

import numpy as np

from pfws_engine.arrays import as_action
from pfws_engine.sampling.base import Sampler
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.horizon import Horizon
from pfws_engine.sampling.objective import SoftMinimum
from pfws_engine.state import State
from pfws_engine.stopping.base import Look

# An arm is forced once its count is below this share of √(rounds/cover size). The share is small
# because forced rounds displace the arms that decide the experiment.
FORCED_SHARE = 0.125


class TunedSampler(Sampler):
    """Frank-Wolfe on a soft minimum: each pick is the oracle's best action for the gradient."""

    def next_deck(self, state: State, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        horizon = Horizon.of(self.exploration, state, demand)
        if look.comparisons is None:
            return horizon.cover_deck()
        picks, repeats = horizon.picks_and_repeats()
        objective, counts = SoftMinimum(look, look.comparisons), look.counts + state.pending
        passes = horizon.rounds / len(self.exploration.cover)
        floor = FORCED_SHARE * np.sqrt(passes) * self.structure.contested
        actions = []
        for _ in range(picks):
            gradient = objective.sensitivity(counts) / counts**2
            gradient /= gradient.sum()
            # An arm below the floor outweighs all the others, which only fill up its action.
            action = self.exploration.best(gradient + 2 * (counts < floor))
            counts = counts + repeats * action
            actions.append(as_action(action))
        return Deck.of(actions, passes=repeats)
