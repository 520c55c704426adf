"""The interface of samplers."""

from abc import ABC, abstractmethod

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.sampling.deck import BaseDeck, Deck
from pfws_engine.state import State
from pfws_engine.stopping.base import Look
from pfws_engine.structures.base import Structure


class Sampler(ABC):
    """Chooses the actions to play, a deck at a time. It holds no data.

    Attributes:
        structure: The actions among which the experiment decides.
        exploration: The actions that may be played. Usually the same.
        relative_cost: The work of a step with this sampler, over that of a step with `pfws`.
    """

    relative_cost = 1

    def __init__(self, structure: Structure, exploration: Structure) -> None:
        self.structure, self.exploration = structure, exploration

    def first_deck(self) -> BaseDeck:
        """The deck to deal before there is any data. It plays every usable arm."""
        return Deck.of(self.exploration.cover)

    @abstractmethod
    def next_deck(
        self, state: State, look: Look, demand: int, rng: np.random.Generator
    ) -> BaseDeck:
        """The deck that follows `state.deck`.

        Args:
            state: The experiment so far. Its pending rewards should count as played.
            look: The stopping rule's analysis of that state.
            demand: How many assignments are wanted before there can be another deck. It is a
                hint: the deck may be shorter.
            rng: The only source of randomness.
        """

    def weights(self, deck: BaseDeck) -> Floats | None:
        """Shape (K,). The weight of each arm's rewards under this deck, or None if unweighted."""
        return None
