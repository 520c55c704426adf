"""Assignments that one process has drawn ahead."""

import numpy as np

from pfws_engine import Assignment, Problem
from pfws_engine.hosting import Dealer

ARMS_AHEAD, MOST_AHEAD = 256, 32


class Stock:
    """A draw costs little more for many assignments than for one. Unused ones leave no trace."""

    def __init__(self, dealer: Dealer) -> None:
        self._dealer = dealer
        self._ready: list[Assignment] = []

    @property
    def room(self) -> int:
        """The assignments until a new dealer is due, if no other process draws."""
        return self._dealer.room + len(self._ready)

    def take(
        self, problem: Problem, rng: np.random.Generator, count: int, excluded: frozenset[str]
    ) -> list[Assignment]:
        if excluded:
            taken, self._dealer = self._dealer.draw(problem, rng, count, excluded)
            return taken
        if (lacking := count - len(self._ready)) > 0:
            ahead = min(int(ARMS_AHEAD / problem.action_size), MOST_AHEAD)
            more, self._dealer = self._dealer.draw(problem, rng, max(lacking, ahead))
            self._ready += more
        taken, self._ready = self._ready[:count], self._ready[count:]
        return taken
