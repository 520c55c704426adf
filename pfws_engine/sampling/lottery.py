"""Lotteries: decks whose every draw is independent, at probabilities that are known exactly.

The chances are whole numbers of tickets, so no rounding comes between a draw and its weight.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Action, Floats, Ints
from pfws_engine.sampling.deck import BaseDeck, plays_of

TICKETS = 2**24


class Lottery(BaseDeck):
    __slots__ = ()

    def deal(self, count: int, rng: np.random.Generator) -> tuple[list[Action], Self]:
        return self.draw(count, rng), self.lasting(self.remaining - count)

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> list[Action]:
        """`count` independent draws."""

    @abstractmethod
    def outcomes(self, most: int) -> tuple[list[Action], Floats] | None:
        """Every action that it can draw, and the chance of each. None if there are over `most`."""


@dataclass(frozen=True, slots=True, eq=False)
class ActionLottery(Lottery):
    """Draws one of A listed actions.

    Attributes:
        actions: The A distinct actions.
        tickets: Shape (A,). Each one's chance is in proportion to these.
    """

    actions: tuple[Action, ...]
    tickets: Ints
    remaining: int

    def draw(self, count: int, rng: np.random.Generator) -> list[Action]:
        ends = self.tickets.cumsum()
        drawn = ends.searchsorted(rng.integers(ends[-1], size=count), side="right")
        return [self.actions[index] for index in drawn.tolist()]

    def outcomes(self, most: int) -> tuple[list[Action], Floats] | None:
        chances = self.tickets / int(self.tickets.sum())
        return (list(self.actions), chances) if len(self.actions) <= most else None

    def shares(self, size: int) -> Floats:
        return plays_of(self.actions, self.tickets, size) / int(self.tickets.sum())

    def lasting(self, remaining: int) -> Self:
        return replace(self, remaining=remaining)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "actions",
            "actions": [list(action) for action in self.actions],
            "tickets": self.tickets.tolist(),
            "remaining": self.remaining,
        }


@dataclass(frozen=True, slots=True, eq=False)
class GroupLottery(Lottery):
    """Draws each group's arms on its own, by systematic sampling (Madow, 1949).

    The tickets of a group with d picks lie in a row, d·TICKETS in all. One of the first TICKETS is
    drawn, with every TICKETS-th after it. That is d different arms, each with its stated chance.

    Attributes:
        groups: Shape (K,). Each arm's group, numbered from 0.
        tickets: Shape (K,). Each arm's chance, in parts of TICKETS.
    """

    groups: Ints
    tickets: Ints
    remaining: int

    @classmethod
    def of(cls, groups: Ints, chances: Floats, remaining: int) -> Self:
        """`chances` has shape (K,), and sums in each group to the group's picks."""
        order = groups.argsort(kind="stable")
        tickets = np.empty_like(groups)
        tickets[order] = np.diff(np.rint(chances[order].cumsum() * TICKETS), prepend=0)
        return cls(groups, tickets, remaining)

    def draw(self, count: int, rng: np.random.Generator) -> list[Action]:
        return self._actions(rng.integers(TICKETS, size=(count, self.groups.max() + 1)))

    def outcomes(self, most: int) -> tuple[list[Action], Floats] | None:
        """A group's outcome changes only where one of its arms' tickets end."""
        order = self.groups.argsort(kind="stable")
        ends = self.tickets[order].cumsum() % TICKETS
        starts, chances = np.zeros((1, 0), dtype=np.intp), np.ones(1)
        for own in np.split(ends, np.bincount(self.groups).cumsum()[:-1]):
            own = np.unique(own)
            if len(chances) * len(own) > most:
                return None
            starts = np.column_stack([starts.repeat(len(own), axis=0), np.tile(own, len(starts))])
            chances = np.outer(chances, np.diff(own, append=TICKETS) / TICKETS).ravel()
        return self._actions(starts), chances

    def _actions(self, starts: Ints) -> list[Action]:
        """One action for each row of `starts`, which has each group's first drawn ticket."""
        order = self.groups.argsort(kind="stable")
        ends = self.tickets[order].cumsum()
        places = np.arange(0, ends[-1], TICKETS)
        group_at = self.groups[order[ends.searchsorted(places, side="right")]]
        arms = order[ends.searchsorted(places + starts[:, group_at], side="right")]
        return list(map(tuple, arms.tolist()))

    def shares(self, size: int) -> Floats:
        return self.tickets / TICKETS

    def lasting(self, remaining: int) -> Self:
        return replace(self, remaining=remaining)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "groups",
            "groups": self.groups.tolist(),
            "tickets": self.tickets.tolist(),
            "remaining": self.remaining,
        }
