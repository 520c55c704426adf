"""Q over the rounds since some arms joined. Their comparisons can use no earlier round."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pfws_engine.arrays import Floats, packed, packed_symmetric
from pfws_engine.diagnostics import interactions
from pfws_engine.diagnostics.interactions import InteractionMonitor
from pfws_engine.scores.rounds import Rounds
from pfws_engine.scores.scoring import Scoring, squared_residuals
from pfws_engine.scores.variation import Variation


@dataclass(frozen=True, slots=True, eq=False)
class Period:
    """The assignments from `start` on. Periods overlap: none ever ends. The ledger has their S.

    Attributes:
        start: The number of its first assignment.
        variation: Q.
        interactions: For a factorial test that is not too large.
    """

    start: int
    variation: Variation
    interactions: InteractionMonitor | None

    @classmethod
    def empty(cls, start: int, scoring: Scoring) -> Self:
        size = scoring.size
        is_watched = scoring.level_share > 0 and size <= interactions.MOST_ARMS
        monitor = InteractionMonitor.empty(size) if is_watched else None
        return cls(start, Variation.empty(size, scoring.has_cross_terms), monitor)

    def after(self, scoring: Scoring, rounds: Rounds, residuals: Floats) -> "Period":
        """The period after its own of these rounds. `residuals` has one for each entry."""
        if not (own := rounds.numbers >= self.start).all():
            if not own.any():
                return self
            rounds, residuals = rounds.only(own), residuals[rounds.expand(own)]
        if (monitor := self.interactions) is not None:
            firsts = slice(None, None, scoring.largest_action)
            monitor = monitor.after(
                rounds.table(rounds.weights, scoring.size),
                rounds.times * residuals[firsts],
                squared_residuals(rounds, residuals)[firsts],
            )
        return Period(self.start, self.variation + scoring.variation(rounds, residuals), monitor)

    def with_loose(self, number: int, variation: Variation) -> "Period":
        """The period after some rounds that all lie on one side of `start`, as `number` does."""
        return self if number < self.start else replace(self, variation=self.variation + variation)

    def padded(self, size: int) -> "Period":
        """The same, for `size` arms."""
        monitor = self.interactions if size <= interactions.MOST_ARMS else None
        return Period(self.start, self.variation.padded(size), monitor and monitor.padded(size))

    def to_dict(self) -> dict[str, Any]:
        variation, monitor = self.variation, self.interactions
        return {
            "start": self.start,
            "variation": {
                "joint": None if variation.joint is None else packed_symmetric(variation.joint),
                "loose": variation.loose.tolist(),
                "cubes": packed(variation.cubes),
                "level": variation.level,
            },
            "interactions": monitor
            and {
                "sums": packed_symmetric(monitor.sums),
                "squares": packed_symmetric(monitor.squares),
            },
        }
