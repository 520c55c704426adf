"""The interface of the pooled rule's samplers."""

from abc import ABC, abstractmethod

import numpy as np

from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.definition.costs import best_for_its_cost
from pfws_engine.methods.base import Look
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.pooled.deck import Deck
from pfws_engine.structures.base import Structure


class Sampler(ABC):
    """Chooses the actions to play, a deck at a time. It holds no data.

    Attributes:
        structure: The actions among which the experiment decides.
        exploration: The actions that may be played. Usually the same.
        costs: Shape (K,). What each arm costs, if it is to minimise spend and not rounds.
        relative_cost: The work of a step with this sampler, over that of a step with `pfws`.
    """

    relative_cost = 1

    def __init__(
        self, structure: Structure, exploration: Structure, costs: Floats | None = None
    ) -> None:
        self.structure, self.exploration, self.costs = structure, exploration, costs

    def first_deck(self) -> Deck:
        """The deck to deal before there is any data. It plays every usable arm."""
        return Deck.of(self.exploration.cover)

    @abstractmethod
    def next_deck(self, so_far: Counts, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        """The deck to deal next.

        Args:
            so_far: The counts. Pending rewards should count as played.
            look: The rule's look at them.
            demand: How many assignments are wanted before there can be another deck. It is a
                hint: the deck may be shorter.
            rng: The only source of randomness.
        """

    def most_useful(self, gains: Floats) -> Mask:
        """The action that gains most for what a round of it uses up. `gains` has shape (K,)."""
        return best_for_its_cost(self.exploration, gains, self.costs)
