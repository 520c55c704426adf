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
SILENT_SHARE = 0.1  # of an even split, so that an arm whose reporting is mended soon comes back
USUAL_LOSS = 3  # times an arm's rewards
LOST_BY_CHANCE = 50


class TunedSampler(Sampler):
    """Frank-Wolfe on a soft minimum: each pick is the oracle's best action for the gradient."""

    def next_deck(self, state: State, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        horizon = Horizon.of(self.exploration, state, demand)
        if look.comparisons is None:
            return horizon.cover_deck()
        picks, repeats = horizon.picks_and_repeats()
        objective, counts = SoftMinimum(look, look.comparisons), look.counts + state.pending
        # A silent arm's count never grows, so its tries stand in, and only forced rounds play it.
        tries = np.where(look.silent, state.counts + state.pending + state.lost, counts)
        passes = horizon.rounds / len(self.exploration.cover)
        floor = FORCED_SHARE * np.sqrt(passes) * self.structure.contested
        floor[look.silent] = SILENT_SHARE * passes
        # Else an arm with a large import is never played, and a stale import never noticed.
        imported = 0 if state.outside is None else np.maximum(state.outside.count - 1, 0)
        # Else an arm that has stopped reporting takes all the traffic.
        unanswered = np.maximum(state.lost - USUAL_LOSS * look.counts - LOST_BY_CHANCE, 0)
        actions = []
        for _ in range(picks):
            gradient = objective.sensitivity(counts) / (counts - imported + unanswered) ** 2
            gradient *= ~look.silent / gradient.sum()
            # An arm below the floor outweighs all the others, which only fill up its action.
            action = self.exploration.best(gradient + 2 * (tries < floor))
            counts, tries = counts + repeats * action, tries + repeats * action
            actions.append(as_action(action))
        return Deck.of(actions, passes=repeats)
