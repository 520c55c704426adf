"""Assignments that one process has drawn ahead."""

import numpy as np

from pfws_engine import Assignment, Problem
from pfws_engine.hosting import Dealer, Pair
from service.experiments.model.experiment import Experiment
from service.experiments.model.visit import Side

ARMS_AHEAD, MOST_AHEAD = 256, 32
MOST_REMEMBERED, CHANCE_DIGITS = 256, 8


class Stock:
    """A draw costs little more for many assignments than for one. Unused ones leave no trace."""

    def __init__(self, dealer: Dealer) -> None:
        self._dealer = dealer
        self._ready: list[Assignment] = []
        self._sides: dict[tuple[frozenset[str], frozenset[str]], tuple[Side, ...]] = {}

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

    def sides(
        self,
        experiment: Experiment,
        pairs: tuple[Pair, ...],
        action: tuple[str, ...],
        excluded: frozenset[str],
    ) -> tuple[Side, ...]:
        """Of an action that it drew, in those of the record's `pairs` that it speaks to."""
        if (known := self._sides.get(key := (frozenset(action), excluded))) is not None:
            return known
        chances = self._dealer.chances(experiment.problem, excluded)
        found = () if chances is None else experiment.pairing.sides(action, chances)
        places = {pair: place for place, pair in enumerate(pairs)}
        sides = tuple(
            Side(places[pair], is_baseline, round(chance, CHANCE_DIGITS))
            for pair, is_baseline, chance in found
            if pair in places
        )
        if len(self._sides) < MOST_REMEMBERED:
            self._sides[key] = sides
        return sides
