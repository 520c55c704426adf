"""The schema of a saved `ScoredTally`."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pfws_engine.diagnostics.interactions import InteractionMonitor
from pfws_engine.errors import InvalidInput
from pfws_engine.scores.guesses import Guesses
from pfws_engine.scores.ledger import Ledger
from pfws_engine.scores.pilot import Pilot
from pfws_engine.scores.tally import ScoredTally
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
        return Ledger(self.rounds, self.total, *cohorts, self.longest_delay, *flags)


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


class _Pilot(Part):
    rewards: SavedMoments
    held: SavedMoments
    held_rounds: Amount
    last_held: Count

    def build(self) -> Pilot:
        moments = load_moments(self.rewards), load_moments(self.held)
        return Pilot(*moments, self.held_rounds, self.last_held)


class _Interactions(Part):
    sums: Packed
    squares: Packed


class SavedScoredTally(Part):
    """Its fields are those of `ScoredTally`."""

    kind: Literal["scored"]
    plain: SavedMoments
    issued: Count
    ledger: _Ledger
    variation: _Variation
    heaviest: Packed
    guesses: _Guesses | None
    pilot: _Pilot | None
    interactions: _Interactions | None

    @model_validator(mode="after")
    def _has_parts_that_fit(self) -> Self:
        size, guesses, edges = len(self.heaviest), self.guesses, self.ledger.edges
        triangles = [self.variation.joint]
        if self.interactions is not None:
            triangles += [self.interactions.sums, self.interactions.squares]
        if any(one is not None and 2 * len(one) != size * (size + 1) for one in triangles):
            raise InvalidInput(f"a matrix is not that of {size} arms")
        if guesses is not None and len(guesses.rows) != (len(guesses.starts) + 3) * size:
            raise InvalidInput(f"the guesses are not those of {size} arms")
        if self.pilot is None:
            is_covered = guesses is not None and guesses.starts[0] <= edges[0]
        else:
            is_covered = len(edges) > 1 and self.pilot.last_held < edges[-1]
        if not (is_covered and edges[0] <= self.issued <= edges[-1]):
            raise InvalidInput("some open assignments have no cohort, or no guess")
        return self

    def rows(self) -> list[list[float]]:
        """Everything that has a figure for each arm."""
        pilot = () if self.pilot is None else (*self.pilot.rewards, *self.pilot.held)
        arrays = (row.tolist() for row in (self.heaviest, self.ledger.total, self.variation.cubes))
        return [*self.plain, *arrays, self.variation.loose, *pilot]

    def build(self) -> ScoredTally:
        monitor, size = None, len(self.heaviest)
        if (saved := self.interactions) is not None:
            matrices = load_symmetric(saved.sums, size), load_symmetric(saved.squares, size)
            monitor = InteractionMonitor(*matrices)
        return ScoredTally(
            plain=load_moments(self.plain),
            issued=self.issued,
            ledger=self.ledger.build(),
            variation=self.variation.build(),
            heaviest=self.heaviest,
            guesses=None if self.guesses is None else self.guesses.build(),
            pilot=None if self.pilot is None else self.pilot.build(),
            interactions=monitor,
        )
