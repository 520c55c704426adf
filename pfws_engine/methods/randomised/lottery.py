"""Lotteries: every draw is independent, at chances that are known exactly.

The chances are whole numbers of tickets, so no rounding comes between a draw and its weight.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator

from pfws_engine.core.arrays import Action, Floats, Ints, Mask, plays_of
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.saving import Actions, IntegerPerArm, Integers

TICKETS = 2**24
CEILING = 0.999  # of the way from an even split to certainty, which leaves room for rounding


@dataclass(frozen=True, slots=True, eq=False)
class ActionLottery:
    """Draws one of A listed actions.

    Attributes:
        actions: The A distinct actions.
        tickets: Shape (A,). Each one's chance is in proportion to these.
    """

    actions: Actions
    tickets: Integers

    def draw(self, count: int, rng: np.random.Generator) -> list[Action]:
        ends = self.tickets.cumsum()
        drawn = ends.searchsorted(rng.integers(ends[-1], size=count), side="right")
        return [self.actions[index] for index in drawn.tolist()]

    def outcomes(self, most: int) -> tuple[list[Action], Floats] | None:
        """Every action that it can draw, and the chance of each. None if there are over `most`."""
        chances = self.tickets / int(self.tickets.sum())
        return (list(self.actions), chances) if len(self.actions) <= most else None

    def chances(self, size: int) -> Floats:
        """Shape (size,). The chance that a draw holds each arm."""
        return plays_of(self.actions, self.tickets, size) / int(self.tickets.sum())

    def without(self, barred: Mask) -> "ActionLottery | None":
        """The lottery among its actions that hold no barred arm, or None if none is left."""
        is_barred = barred.tolist()
        allowed = [not any(is_barred[arm] for arm in action) for action in self.actions]
        actions = tuple(action for action, kept in zip(self.actions, allowed, strict=True) if kept)
        return ActionLottery(actions, self.tickets[allowed]) if actions else None


@dataclass(frozen=True, slots=True, eq=False)
class GroupLottery:
    """Draws each group's arms on its own, by systematic sampling (Madow, 1949).

    The tickets of a group with d picks lie in a row, d·TICKETS in all. One of the first TICKETS is
    drawn, with every TICKETS-th after it. That is d different arms, each with its stated chance.
    Its methods are those of an `ActionLottery`.

    Attributes:
        groups: Shape (K,). Each arm's group, numbered from 0.
        tickets: Shape (K,). Each arm's chance, in parts of TICKETS.
    """

    groups: IntegerPerArm
    tickets: IntegerPerArm

    @classmethod
    def of(cls, groups: Ints, even: Floats, wanted: Floats, floors: Floats | float) -> Self:
        """Above the floors, each group's chances are in proportion to `wanted`, up to a ceiling.

        Args:
            groups: Shape (K,). Each arm's group.
            even: Shape (K,). The chances of an even split: 0 for an arm that cannot be drawn.
            wanted: Shape (K,). Positive for every arm that can.
            floors: The share of its even chance that each arm keeps.
        """
        floor, ceiling, is_full = floors * even, even + CEILING * (1 - even), even == 1
        while True:
            fixed, wanted = np.where(is_full, ceiling, floor), wanted * (even > 0) * ~is_full
            spare, total = np.bincount(groups, even - fixed), np.bincount(groups, wanted)
            chances = fixed + wanted * (spare / np.maximum(total, 1e-300))[groups]
            if not (over := chances > ceiling).any():
                break
            is_full |= over
        order, tickets = groups.argsort(kind="stable"), np.empty_like(groups)
        tickets[order] = np.diff(np.rint(chances[order].cumsum() * TICKETS), prepend=0)
        return cls(groups, tickets)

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

    def chances(self, size: int) -> Floats:
        return self.tickets / TICKETS

    def without(self, barred: Mask) -> "GroupLottery":
        """The other arms of a group share a barred arm's chance. Enough of them must be left."""
        groups, allowed = self.groups, (self.tickets > 0) & ~barred
        picks = np.bincount(groups, self.tickets) / TICKETS
        even = (picks / np.bincount(groups, allowed))[groups] * allowed
        return GroupLottery.of(groups, even, self.tickets.astype(float), floors=0.0)

    def has_picks_of(self, other: "Lottery") -> bool:
        """Whether both have the same groups, and draw equally many arms."""
        is_alike = isinstance(other, GroupLottery) and np.array_equal(self.groups, other.groups)
        return is_alike and int(self.tickets.sum()) == int(other.tickets.sum())

    def _actions(self, starts: Ints) -> list[Action]:
        """One action for each row of `starts`, which has each group's first drawn ticket."""
        order = self.groups.argsort(kind="stable")
        ends = self.tickets[order].cumsum()
        places = np.arange(0, ends[-1], TICKETS)
        group_at = self.groups[order[ends.searchsorted(places, side="right")]]
        arms = order[ends.searchsorted(places + starts[:, group_at], side="right")]
        return list(map(tuple, arms.tolist()))


# In this order: a failed try at loading a `GroupLottery` would take the tickets to number the arms.
Lottery = ActionLottery | GroupLottery


def _can_be_drawn(lottery: Lottery) -> Lottery:
    tickets = lottery.tickets
    if tickets.ndim > 1 or not 0 < tickets.max(initial=0) <= 2 * TICKETS:
        raise InvalidInput("it has no tickets, or too many")
    if isinstance(lottery, ActionLottery):
        if len(lottery.actions) != len(tickets) or not (all(lottery.actions) and tickets.all()):
            raise InvalidInput("an action has no arms, or no tickets")
    elif lottery.groups.ndim > 1 or lottery.groups.max() >= len(tickets):
        raise InvalidInput("its groups are not numbered in turn")
    else:
        totals = np.bincount(lottery.groups, tickets)
        if tickets.max() > TICKETS or (totals % TICKETS).any() or not totals.all():
            raise InvalidInput("a group's chances do not sum to a number of picks")
    return lottery


CheckedLottery = Annotated[Lottery, AfterValidator(_can_be_drawn)]
