"""The pooled rule's `pfws` sampler.

For a challenger, V is the variance of its gap to the leader, and Z = gap²/(2V). The gap is first
adjusted so that Z tracks the stopping rule's own statistic. The challenger weighs
w = exp(threshold - Z), so those furthest from being beaten dominate.

An arm with N rewards has the score σ²/N² · Σ w·(Z + 1)/V, over the challengers that differ from
the leader in that arm. This is the soft minimum's gradient in N, with Z + 1 for Z so that a gap
near zero still draws rounds. Pending rewards count as played.

It starts with a cover. The soft minimum returns to neglected arms by itself, so few are forced.
An arm that cannot be tested after 50 tries, as when it never reports, gets a small share while the
others adapt. There is no decision until it can be tested.
"""

import numpy as np

from pfws_engine.core.arrays import as_action
from pfws_engine.methods.base import Look
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.horizon import Horizon
from pfws_engine.methods.pooled.deck import Deck
from pfws_engine.methods.pooled.objective import SoftMinimum
from pfws_engine.methods.pooled.sampler import Sampler

# An arm is forced once its count is below this share of √(rounds/cover size). The share is small
# because forced rounds displace the arms that decide the experiment.
FORCED_SHARE = 0.125
SILENT_SHARE = 0.1  # of an even split, so that an arm whose reporting is mended soon comes back
USUAL_LOSS = 3  # times an arm's rewards
LOST_BY_CHANCE = 50


class TunedSampler(Sampler):
    """Frank-Wolfe on a soft minimum: each pick is the oracle's best action for the gradient."""

    def next_deck(self, so_far: Counts, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        horizon = Horizon.of(self.exploration, so_far, demand)
        if look.comparisons is None:
            return Deck.covering(horizon)
        picks, repeats = horizon.picks_and_repeats()
        objective, counts = SoftMinimum(look, look.comparisons), look.counts + so_far.pending
        # A silent arm's count never grows, so its tries stand in, and only forced rounds play it.
        silent = np.zeros(len(counts), dtype=bool) if look.silent is None else look.silent
        tries = np.where(silent, so_far.plays, counts)
        passes = horizon.rounds / len(self.exploration.cover)
        floor = FORCED_SHARE * np.sqrt(passes) * self.structure.contested
        floor[silent] = SILENT_SHARE * passes
        if look.lacking is not None:
            floor = np.maximum(floor, look.counts + look.lacking)
        # Else an arm with a large import is never played, and a stale import never noticed.
        imported = 0 if so_far.outside is None else np.maximum(so_far.outside.count - 1, 0)
        # Else an arm that has stopped reporting takes all the traffic.
        unanswered = np.maximum(so_far.lost - USUAL_LOSS * look.counts - LOST_BY_CHANCE, 0)
        forcing = 2 if self.costs is None else 2 * self.costs.sum() / self.costs.min()
        actions = []
        for _ in range(picks):
            gradient = objective.sensitivity(counts) / (counts - imported + unanswered) ** 2
            gradient *= ~silent / gradient.sum()
            # An arm below the floor outweighs all the others, which only fill up its action.
            action = self.most_useful(gradient + forcing * (tries < floor))
            counts, tries = counts + repeats * action, tries + repeats * action
            actions.append(as_action(action))
        return Deck.of(actions, passes=repeats)
