"""Samplers for means that move over time. See "Seasonal rewards" in docs/stopping.md."""

import math
from collections import Counter

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action
from pfws_engine.sampling.base import Sampler
from pfws_engine.sampling.deck import Deck
from pfws_engine.sampling.horizon import Horizon
from pfws_engine.sampling.objective import SoftMinimum
from pfws_engine.state import State
from pfws_engine.stopping.base import Look

FEWEST_CARDS = 40
EVEN_PART = 10  # one card in this many always belongs to the cover
MOVED_SHARE = 0.05  # of the cards, from one deck to the next
MOST_PICKS = 8


class SeasonalSampler(Sampler):
    """Deals one small deck whole, again and again, so that every arm meets the same hours."""

    def first_deck(self) -> Deck:
        return Deck.of(self._cover_cards(EVEN_PART))

    def next_deck(self, state: State, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        cards = Counter(dict(zip(state.deck.actions, state.deck.copies.tolist(), strict=True)))
        length = Horizon.of(self.exploration, state, demand).length
        return Deck.of(self._adapted(cards, look, rng), math.ceil(length / cards.total()))

    def weights(self, deck: Deck) -> Floats:
        """Inverse-probability weights: 1 over the share of the cards that hold the arm."""
        shares = deck.shares(self.exploration.size)
        return np.reciprocal(shares, out=shares, where=shares > 0)

    def _adapted(
        self, cards: Counter[Action], look: Look, rng: np.random.Generator
    ) -> Counter[Action]:
        """The next deck's cards. There are as many as before."""
        return cards

    def _cover_cards(self, parts: int) -> Counter[Action]:
        """Equal copies of the cover's actions, which fill `parts` in EVEN_PART of the deck."""
        cover = self.exploration.cover
        copies = math.ceil(FEWEST_CARDS / EVEN_PART / len(cover))
        return Counter(dict.fromkeys(cover, parts * copies))


class TunedSeasonalSampler(SeasonalSampler):
    """Also moves a few cards of each deck to the actions that the `pfws` sampler would play.

    An arm with a small share gets heavy weights, whose noise later rounds cannot undo. So only a
    few cards move at a time, and some never do.
    """

    def _adapted(
        self, cards: Counter[Action], look: Look, rng: np.random.Generator
    ) -> Counter[Action]:
        if look.comparisons is None:
            return cards
        movable = list((cards - self._cover_cards(1)).elements())
        moved = math.ceil(MOVED_SHARE * cards.total())
        taken = rng.choice(len(movable), moved, replace=False)
        cards = cards - Counter(movable[card] for card in taken)

        sensitivity = SoftMinimum(look, look.comparisons).sensitivity(look.counts)
        sensitivity /= sensitivity.sum()
        # A reward adds variance in proportion to 1/share, so the cards stand in for the count.
        plays = Deck.of(cards).shares(self.exploration.size) * cards.total()
        for part in np.array_split(np.arange(moved), min(moved, MOST_PICKS)):
            action = self.exploration.best(sensitivity / np.maximum(plays, 1) ** 2)
            plays += len(part) * action
            cards[as_action(action)] += len(part)
        return cards
