"""The schema of a saved `ScoredTally`."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pfws_engine.diagnostics.interactions import InteractionMonitor
from pfws_engine.errors import InvalidInput
from pfws_engine.scores.guesses import Guesses
from pfws_engine.scores.ledger import Ledger, Mark
from pfws_engine.scores.periods import Period
from pfws_engine.scores.pilot import Held, Pilot
from pfws_engine.scores.tally import WAITING, ScoredTally
from pfws_engine.scores.variation import Variation
from pfws_engine.state_fields import (
    Amount,
    Amounts,
    Count,
    Integers,
    Packed,
    Part,
    SavedMoments,
    load_moments,
    load_symmetric,
)


class _Ledger(Part):
    rounds: Amount
    total: Packed
    edges: Integers
    ended: Amounts
    answered: Amounts
    sums: Packed  # only of the cohorts that have some
    longest_delay: Amount
    patient: bool
    incomplete: bool
    marks: list[tuple[Count, Amount, Packed]]

    @model_validator(mode="after")
    def _has_one_set_of_cohorts(self) -> Self:
        if not len(self.edges) - 1 == len(self.ended) == len(self.answered):
            raise InvalidInput("edges, ended and answered differ in length")
        if self.edges[0] < 0 or sorted(set(self.edges)) != self.edges:
            raise InvalidInput("the edges do not rise")
        if len(self.sums) != np.count_nonzero(self.answered) * len(self.total):
            raise InvalidInput("sums and answered differ in length")
        return self

    def build(self) -> Ledger:
        answered, sums = np.array(self.answered), np.zeros((len(self.answered), len(self.total)))
        sums[answered > 0] = self.sums.reshape(-1, len(self.total))
        cohorts = np.array(self.edges), np.array(self.ended), answered, sums
        flags = self.patient, self.incomplete
        marks = tuple(Mark(*mark) for mark in self.marks)
        return Ledger(self.rounds, self.total, *cohorts, self.longest_delay, *flags, marks)


class _Variation(Part):
    joint: Packed | None
    loose: Amounts
    cubes: Packed
    level: Amount

    def build(self) -> Variation:
        joint = None if self.joint is None else load_symmetric(self.joint, len(self.loose))
        return Variation(joint, np.array(self.loose), np.abs(self.cubes), self.level)


class _Guesses(Part):
    starts: Integers = Field(min_length=1)
    rewards: Amount
    rows: Packed  # origin, lowest, highest, then the values

    def build(self) -> Guesses:
        rows = self.rows.reshape(len(self.starts) + 3, -1)
        return Guesses(np.array(self.starts), rows[3:], self.rewards, *rows[:3])


class _Held(Part):
    start: Count
    weights: Packed
    rewards: SavedMoments
    rounds: Amount
    last: Count

    def build(self) -> Held:
        return Held(self.start, self.weights, load_moments(self.rewards), self.rounds, self.last)


class _Pilot(Part):
    rewards: SavedMoments
    held: list[_Held] = Field(min_length=1)

    def rows(self) -> list[list[float]]:
        held = (row for one in self.held for row in (one.weights.tolist(), *one.rewards))
        return [*self.rewards, *held]

    def build(self) -> Pilot:
        return Pilot(load_moments(self.rewards), tuple(one.build() for one in self.held))


class _Interactions(Part):
    sums: Packed
    squares: Packed


class _Period(Part):
    start: Count
    variation: _Variation
    interactions: _Interactions | None

    @model_validator(mode="after")
    def _has_one_set_of_arms(self) -> Self:
        size, triangles = len(self.variation.loose), [self.variation.joint]
        if self.interactions is not None:
            triangles += [self.interactions.sums, self.interactions.squares]
        if any(one is not None and 2 * len(one) != size * (size + 1) for one in triangles):
            raise InvalidInput(f"a matrix is not that of {size} arms")
        return self

    def build(self) -> Period:
        monitor, size = None, len(self.variation.loose)
        if (saved := self.interactions) is not None:
            matrices = load_symmetric(saved.sums, size), load_symmetric(saved.squares, size)
            monitor = InteractionMonitor(*matrices)
        return Period(self.start, self.variation.build(), monitor)


class SavedScoredTally(Part):
    """Its fields are those of `ScoredTally`."""

    kind: Literal["scored"]
    plain: SavedMoments
    issued: Count
    ledger: _Ledger
    periods: list[_Period] = Field(min_length=1)
    joined: Integers
    first_weights: Packed
    heaviest: Packed
    guesses: _Guesses | None
    pilot: _Pilot | None

    @model_validator(mode="after")
    def _has_parts_that_fit(self) -> Self:
        size, guesses, edges = len(self.heaviest), self.guesses, self.ledger.edges
        if guesses is not None and len(guesses.rows) != (len(guesses.starts) + 3) * size:
            raise InvalidInput(f"the guesses are not those of {size} arms")
        if self.pilot is None:
            is_covered = guesses is not None and guesses.starts[0] <= edges[0]
        else:
            is_covered = len(edges) > 1 and all(one.last < edges[-1] for one in self.pilot.held)
        if not (is_covered and edges[0] <= self.issued <= edges[-1]):
            raise InvalidInput("some open assignments have no cohort, or no guess")
        starts = [period.start for period in self.periods]
        is_marked = starts[1:] == [start for start, _, _ in self.ledger.marks]
        are_edges = all(start < edges[0] or start in edges for start in starts)
        if not (is_marked and are_edges and {*self.joined} <= {*starts, WAITING}):
            raise InvalidInput("its periods, its marks and its arms' starts differ")
        return self

    def rows(self) -> list[list[float]]:
        """Everything that has a figure for each arm."""
        variations = [period.variation for period in self.periods]
        arrays = [self.heaviest, self.first_weights, self.ledger.total]
        arrays += [total for _, _, total in self.ledger.marks] + [one.cubes for one in variations]
        return [
            *self.plain,
            [*self.joined],
            *(array.tolist() for array in arrays),
            *(one.loose for one in variations),
            *(() if self.pilot is None else self.pilot.rows()),
        ]

    def build(self) -> ScoredTally:
        return ScoredTally(
            plain=load_moments(self.plain),
            issued=self.issued,
            ledger=self.ledger.build(),
            periods=tuple(period.build() for period in self.periods),
            joined=np.array(self.joined, dtype=np.intp),
            first_weights=self.first_weights,
            heaviest=self.heaviest,
            guesses=None if self.guesses is None else self.guesses.build(),
            pilot=None if self.pilot is None else self.pilot.build(),
        )
