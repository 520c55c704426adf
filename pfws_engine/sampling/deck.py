"""The actions to assign next."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Action, Floats, Ints


@dataclass(frozen=True, slots=True, eq=False)
class Deck:
    """Cards, each with an action, which are dealt at random and without replacement.

    The random order keeps a visitor's time of arrival from saying anything about the action. When
    the cards run out, the deck refills.

    Attributes:
        actions: The A distinct actions.
        copies: Shape (A,). How many cards of each action the full deck holds.
        left: Shape (A,). How many of those are not yet dealt.
        remaining: The assignments until a new deck is due. It goes below zero if dealing goes on.
    """

    actions: tuple[Action, ...]
    copies: Ints
    left: Ints
    remaining: int

    @classmethod
    def of(cls, cards: Iterable[Action] | Counter[Action], passes: int = 1) -> Self:
        """A full deck of these cards, to be dealt through `passes` times."""
        deck = Counter(cards)
        copies = np.array(list(deck.values()))
        return cls(tuple(deck), copies, copies, passes * deck.total())

    def deal(self, count: int, rng: np.random.Generator) -> tuple[list[int], "Deck"]:
        """The next `count` cards, as indices into `actions`, and the deck without them."""
        dealt: list[int] = []
        left = self.left
        while len(dealt) < count:
            cards = np.arange(len(left)).repeat(left)
            hand = rng.permutation(cards)[: count - len(dealt)]
            dealt += hand.tolist()
            left = left - np.bincount(hand, minlength=len(left))
            if len(hand) == len(cards):
                left = self.copies
        return dealt, Deck(self.actions, self.copies, left, self.remaining - count)

    def plays(self, times: Ints, size: int) -> Floats:
        """Shape (size,). How often each arm is played, if action i is played `times[i]` times."""
        arms = [arm for action in self.actions for arm in action]
        weights = times.repeat([len(action) for action in self.actions])
        return np.bincount(arms, weights, size).astype(float, copy=False)

    def shares(self, size: int) -> Floats:
        """Shape (size,). The share of the cards that hold each arm."""
        return self.plays(self.copies, size) / int(self.copies.sum())
