"""The actions to assign next."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator

from pfws_engine.core.arrays import Action
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.saving import Actions, Integers
from pfws_engine.methods.horizon import Horizon

MOST_CARDS = 1_000_000  # ten times the largest deck that a sampler makes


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

    actions: Actions
    copies: Integers
    left: Integers
    remaining: int

    @classmethod
    def of(cls, cards: Iterable[Action], passes: int = 1) -> Self:
        """A full deck of these cards, to be dealt through `passes` times."""
        deck = Counter(cards)
        copies = np.array(list(deck.values()))
        return cls(tuple(deck), copies, copies, passes * deck.total())

    @classmethod
    def covering(cls, horizon: Horizon) -> Self:
        """A deck that plays every arm, for as long as some arm has too few rewards to test."""
        cover = horizon.exploration.cover
        return cls.of(cover, passes=max(horizon.usual // len(cover), 1))

    def deal(self, count: int, rng: np.random.Generator) -> tuple[list[Action], Self]:
        """The next `count` actions, and the deck after them."""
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

    def after_dealing(self, dealt: Sequence[Action]) -> Self:
        """The deck after copies of it have dealt these actions."""
        times = Counter(map(frozenset, dealt))
        left = self.left - np.array([times[frozenset(action)] for action in self.actions], np.intp)
        refills = max(-int(left.sum()) // int(self.copies.sum()) + 1, 0)
        left = (left + refills * self.copies).clip(0, self.copies)
        return replace(self, left=left, remaining=self.remaining - len(dealt))


def _can_be_dealt(deck: Deck) -> Deck:
    if not (len(deck.actions),) == deck.copies.shape == deck.left.shape:
        raise InvalidInput("actions, copies and left differ in length")
    if not deck.actions or (deck.copies < np.maximum(deck.left, 1)).any():
        raise InvalidInput("it has no cards, or an action has more left than it has copies")
    if deck.copies.max() > MOST_CARDS or deck.copies.sum() > MOST_CARDS:
        raise InvalidInput(f"it has more than {MOST_CARDS:,} cards")
    return deck


CheckedDeck = Annotated[Deck, AfterValidator(_can_be_dealt)]
