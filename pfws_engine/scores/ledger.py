"""Counting rounds in the order of their assignment, in a space that does not grow with them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints

MOST_COHORTS = 16
NEWEST_SHARE = 0.0025  # of all assignments, before another cohort begins
SHORTEST_WAIT = 1_000  # later rounds answered, before a missing one may be given up on
WAIT_FACTOR = 2  # times the longest delay that any reward has had
SLIVER = 1e-5  # of a round: less than any one reward, and more than the rounding of their sum


@dataclass(frozen=True, slots=True, eq=False)
class Ledger:
    """The rounds that count, and after them B open cohorts of consecutive assignments.

    Scores add up in their cohort as they arrive. A cohort counts once it and all before it have
    ended, so what counts is always the first so many assignments, whatever the delays.

    Attributes:
        rounds: How many rounds count. A round that lost some rewards is a fraction of one.
        total: Shape (K,). The sum of their scores.
        edges: Shape (B + 1,). Cohort b has the numbers from edges[b] to below edges[b + 1].
        ended: Shape (B,). How many of its rounds are answered or abandoned.
        answered: Shape (B,). How many are answered.
        sums: Shape (B, K). The sum of their scores.
        longest_delay: The most later rounds that were answered before any one reward came.
        patient: Whether the caller ends every assignment, so that none need be given up on.
        incomplete: Whether any round was played and then left out, wholly or in part, or was
            counted out of its order.
    """

    rounds: float
    total: Floats
    edges: Ints
    ended: Floats
    answered: Floats
    sums: Floats
    longest_delay: float
    patient: bool
    incomplete: bool

    @classmethod
    def empty(cls, size: int, patient: bool) -> Self:
        none, edges = np.zeros(0), np.zeros(1, dtype=np.intp)
        return cls(0.0, np.zeros(size), edges, none, none, np.zeros((0, size)), 0.0, patient, False)

    @property
    def ready(self) -> int:
        """How many cohorts, from the first, have ended."""
        unfinished = self.ended < self.edges[1:] - self.edges[:-1] - SLIVER
        return int(unfinished.argmax()) if unfinished.any() else len(unfinished)

    def arrived(self) -> tuple[float, Floats]:
        """`rounds` and `total`, with the open cohorts. Delays can bias these."""
        return self.rounds + float(self.answered.sum()), self.total + self.sums.sum(axis=0)

    def cohorts_of(self, numbers: Ints) -> Ints:
        """Each assignment's cohort, or -1 if that is no longer open."""
        return self.edges.searchsorted(numbers, side="right") - 1

    def first_places(self, rounds: Floats) -> Ints:
        """Stand-in numbers that put so many `rounds` in the first cohorts with room, or else -1."""
        room = np.maximum(np.diff(self.edges) - self.ended, 0).cumsum()
        cohorts = room.searchsorted(rounds.cumsum() - SLIVER)
        return np.asarray(np.append(self.edges[:-1], -1)[cohorts])

    def reaching(self, issued: int) -> "Ledger":
        """The ledger with room for the first `issued` assignments. The first cohort never grows."""
        edges, count = self.edges, len(self.ended)
        if issued <= edges[-1]:
            return self
        if count > 1 and edges[-1] - edges[-2] < NEWEST_SHARE * issued:
            return replace(self, edges=np.append(edges[:-1], issued))
        ledger = replace(
            self,
            edges=np.append(edges, issued),
            ended=np.append(self.ended, 0),
            answered=np.append(self.answered, 0),
            sums=np.vstack([self.sums, np.zeros(len(self.total))]),
        )
        if count < MOST_COHORTS:
            return ledger
        shortest = 1 + int((ledger.edges[3:] - ledger.edges[1:-2]).argmin())
        return ledger.merged(shortest, shortest + 1)

    def merged(self, first: int, last: int) -> "Ledger":
        """The ledger with the cohorts from `first` to `last` as one."""
        kept = np.delete(np.arange(len(self.ended)), np.s_[first + 1 : last + 1])
        return replace(
            self,
            edges=np.append(self.edges[kept], self.edges[-1]),
            ended=np.add.reduceat(self.ended, kept),
            answered=np.add.reduceat(self.answered, kept),
            sums=np.add.reduceat(self.sums, kept),
        )

    def after_ending(self, numbers: Ints, rounds: Floats) -> "Ledger":
        """The ledger once `rounds[i]` of assignment `numbers[i]` is no longer awaited."""
        cohorts = np.minimum(self.cohorts_of(numbers), len(self.ended))
        ended = np.bincount(cohorts + 1, rounds, len(self.ended) + 2)[1:-1]
        return replace(self, ended=self.ended + ended)

    def with_scores(self, answered: Floats, sums: Floats) -> "Ledger":
        """The ledger with these added to each cohort's own."""
        return replace(self, answered=self.answered + answered, sums=self.sums + sums)

    def noting_delay(self, number: int) -> "Ledger":
        """The ledger once it has seen how late a reward of this assignment came."""
        later = self.answered[self.edges[:-1] > number].sum() + max(self.edges[0] - number, 0)
        return replace(self, longest_delay=float(later)) if later > self.longest_delay else self

    def without_overdue(self) -> "Ledger":
        """Give up on rounds that have been missing for longer than any reward is likely to take."""
        wait = max(SHORTEST_WAIT, WAIT_FACTOR * self.longest_delay)
        if self.patient or self.answered.sum() <= wait:
            return self
        overdue = int((self.answered.sum() - self.answered.cumsum() > wait).sum())
        return replace(self.closed(overdue), incomplete=True) if overdue > self.ready else self

    def closed(self, count: int) -> "Ledger":
        """The ledger with the first `count` cohorts ended, whatever they lack."""
        ended = self.ended.copy()
        ended[:count] = np.diff(self.edges[: count + 1])
        return replace(self, ended=ended)

    def counted(self, ready: int) -> "Ledger":
        """The ledger with the first `ready` cohorts counted."""
        return replace(
            self,
            rounds=self.rounds + float(self.answered[:ready].sum()),
            total=self.total + self.sums[:ready].sum(axis=0),
            edges=self.edges[ready:],
            ended=self.ended[ready:],
            answered=self.answered[ready:],
            sums=self.sums[ready:],
        )
