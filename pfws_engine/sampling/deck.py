"""A plan is a deck of actions, dealt at random so that arrival order says nothing of the action."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Action, Floats, Ints


@dataclass(frozen=True, slots=True, eq=False)
class Deck:
    """The deck holds `copies` of each action, of which `left` are undealt; empty, it refills.

    After `remaining` more assignments, a new plan is due.
    """

    actions: tuple[Action, ...]
    copies: Ints
    left: Ints
    remaining: int

    @classmethod
    def of(cls, cards: Iterable[Action] | Counter[Action], passes: int = 1) -> Self:
        deck = Counter(cards)
        copies = np.array(list(deck.values()))
        return cls(tuple(deck), copies, copies, passes * deck.total())

    def deal(self, count: int, rng: np.random.Generator) -> tuple[list[int], "Deck"]:
        """Which of the actions to hand out, in order."""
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
        """How often each arm is played, if each action is played so many times."""
        arms = [arm for action in self.actions for arm in action]
        weights = times.repeat([len(action) for action in self.actions])
        return np.bincount(arms, weights, size).astype(float, copy=False)

    def shares(self, size: int) -> Floats:
        """The share of the deck that holds each arm."""
        return self.plays(self.copies, size) / int(self.copies.sum())
