"""The actions to assign next."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Action, Floats, Ints


class BaseDeck(ABC):
    """What a sampler chooses, and assignments are dealt from.

    Attributes:
        remaining: The assignments until a new deck is due. It goes below zero if dealing goes on.
    """

    __slots__ = ()
    remaining: int

    @abstractmethod
    def deal(self, count: int, rng: np.random.Generator) -> tuple[list[Action], Self]:
        """The next `count` actions, and the deck after them."""

    @abstractmethod
    def shares(self, size: int) -> Floats:
        """Shape (size,). The share of the assignments that will hold each arm."""

    @abstractmethod
    def lasting(self, remaining: int) -> Self:
        """The same deck, with another value of `remaining`."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain data. `state_format` has a schema for each `kind`, which reads it back."""


@dataclass(frozen=True, slots=True, eq=False)
class Deck(BaseDeck):
    """Cards, each with an action, which are dealt at random and without replacement.

    The random order keeps a visitor's time of arrival from saying anything about the action. When
    the cards run out, the deck refills.

    Attributes:
        actions: The A distinct actions.
        copies: Shape (A,). How many cards of each action the full deck holds.
        left: Shape (A,). How many of those are not yet dealt.
    """

    actions: tuple[Action, ...]
    copies: Ints
    left: Ints
    remaining: int

    @classmethod
    def of(cls, cards: Iterable[Action], passes: int = 1) -> Self:
        """A full deck of these cards, to be dealt through `passes` times."""
        deck = Counter(cards)
        copies = np.array(list(deck.values()))
        return cls(tuple(deck), copies, copies, passes * deck.total())

    def deal(self, count: int, rng: np.random.Generator) -> tuple[list[Action], Self]:
        dealt: list[int] = []
        left = self.left
        while len(dealt) < count:
            cards = np.arange(len(left)).repeat(left)
            hand = rng.permutation(cards)[: count - len(dealt)]
            dealt += hand.tolist()
            left = left - np.bincount(hand, minlength=len(left))
            if len(hand) == len(cards):
                left = self.copies
        rest = replace(self, left=left, remaining=self.remaining - count)
        return [self.actions[card] for card in dealt], rest

    def plays(self, times: Ints, size: int) -> Floats:
        """Shape (size,). How often each arm is played, if action i is played `times[i]` times."""
        return plays_of(self.actions, times, size)

    def shares(self, size: int) -> Floats:
        return self.plays(self.copies, size) / int(self.copies.sum())

    def lasting(self, remaining: int) -> Self:
        return replace(self, remaining=remaining)

    def to_dict(self) -> dict[str, Any]:
        return {
            "actions": [list(action) for action in self.actions],
            "copies": self.copies.tolist(),
            "left": self.left.tolist(),
            "remaining": self.remaining,
        }


def plays_of(actions: Sequence[Action], times: Ints | Floats, size: int) -> Floats:
    """Shape (size,). How often each arm is played, if `actions[i]` is played `times[i]` times."""
    arms = np.array([arm for action in actions for arm in action], dtype=np.intp)
    weights = times.repeat([len(action) for action in actions])
    return np.bincount(arms, weights, size).astype(float, copy=False)
