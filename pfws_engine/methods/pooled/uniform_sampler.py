"""The `uniform` sampler."""

import numpy as np

from pfws_engine.core.arrays import as_action
from pfws_engine.methods.base import Look
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.horizon import Horizon
from pfws_engine.methods.pooled.deck import Deck
from pfws_engine.methods.pooled.sampler import Sampler


class UniformSampler(Sampler):
    """Plays the least-sampled arms first, which splits the rounds as evenly as the actions let."""

    def next_deck(self, so_far: Counts, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        horizon = Horizon.of(self.exploration, so_far, demand)
        if look.comparisons is None or look.silent is not None:
            return Deck.covering(horizon)
        picks, repeats = horizon.picks_and_repeats()
        used = self.structure.used
        counts = look.counts + so_far.pending + rng.random(len(used)) / 2  # breaks ties at random
        actions = []
        for _ in range(picks):
            ahead = np.maximum(counts - counts[used].min(), 0) / repeats
            # Steep, so that one lagging arm outweighs a long action of well-sampled ones.
            action = self.exploration.best(used / (1 + ahead) ** 4)
            counts += repeats * action
            actions.append(as_action(action))
        return Deck.of(actions, passes=repeats)
