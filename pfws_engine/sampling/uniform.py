"""The `uniform` sampler."""

import numpy as np

from pfws_engine.arrays import as_action
from pfws_engine.sampling.base import Sampler
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.horizon import Horizon
from pfws_engine.state import State
from pfws_engine.stopping.base import Look


class UniformSampler(Sampler):
    """Plays the least-sampled arms first, which splits the rounds as evenly as the actions let."""

    def next_deck(self, state: State, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        horizon = Horizon.of(self.exploration, state, demand)
        if look.comparisons is None or look.silent.any():
            return horizon.cover_deck()
        picks, repeats = horizon.picks_and_repeats()
        used = self.structure.used
        counts = look.counts + state.pending + rng.random(len(used)) / 2  # breaks ties at random
        actions = []
        for _ in range(picks):
            ahead = np.maximum(counts - counts[used].min(), 0) / repeats
            # Steep, so that one lagging arm outweighs a long action of well-sampled ones.
            action = self.exploration.best(used / (1 + ahead) ** 4)
            counts += repeats * action
            actions.append(as_action(action))
        return Deck.of(actions, passes=repeats)
