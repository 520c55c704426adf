"""Which rounds each comparison uses: those since the newest of its arms joined."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask
from pfws_engine.estimation.moments import Moments
from pfws_engine.scores.scoring import Scoring
from pfws_engine.scores.tally import WAITING, ScoredTally
from pfws_engine.structures.base import Structure, forcing_weight
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.groups import Groups

# While fewer of the scored rounds than this count, all of them steer, and there is no stop.
COUNTED_SHARE = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """The estimates from one period.

    Attributes:
        tally: The period's sums.
        means: Shape (K,). They are valid for the arms that had joined by its start.
        rounds: How many rounds' scores they are of. With none, they are only rough.
    """

    tally: ScoredTally
    means: Floats
    rounds: float

    @classmethod
    def of(cls, tally: ScoredTally, scoring: Scoring) -> Self:
        ledger = tally.ledger
        rounds, total = ledger.arrived()
        if tally.guesses is None or not rounds:
            return cls(tally, scoring.rough_means(tally.plain), 0.0)
        if ledger.rounds >= COUNTED_SHARE * rounds:
            rounds, total = ledger.rounds, ledger.total
        return cls(tally, tally.guesses.origin + total / rounds, rounds)

    @property
    def start(self) -> int:
        return self.tally.periods[0].start

    @property
    def newcomers(self) -> Mask:
        """Shape (K,). The arms that joined at its start."""
        return np.asarray(self.tally.joined == self.start)


def by_span(spans: list[Span], sets: Challengers) -> Iterator[tuple[Span, Ints, Challengers]]:
    """Each span, with the indices of the sets that use it, and those sets."""
    joined = spans[0].tally.joined
    if joined.max() == spans[0].start:
        yield spans[0], np.arange(len(sets)), sets
        return
    starts = sets.greatest(joined)
    for span in spans:
        if len(chosen := (starts == span.start).nonzero()[0]):
            yield span, chosen, sets.take(chosen)


def aligned(spans: list[Span], scoring: Scoring, structure: Structure, direction: float) -> Floats:
    """Shape (K,). One mean for each arm, to rank by. No limit rests on these.

    A newer arm has seen other times. So its mean is moved by as much as the older leaders of its
    group differ, between the whole run and its own span.
    """
    tally, means = spans[0].tally, spans[0].means
    later = [(span.start, span.means) for span in spans[1:]]
    if tally.joined.max() == WAITING:
        later.append((WAITING, scoring.rough_means(tally.plain)))
    for start, own in later:
        if isinstance(structure, Groups):
            older, scores, group_of = tally.joined < start, direction * means, structure.group_of
            leaders = structure.best(scores + forcing_weight(scores) * older) & older
            moves = Moments.of(group_of.max() + 1, group_of, means - own, leaders.astype(float))
            own = own + np.where(moves.count > 0, moves.mean, 0)[group_of]
        means = np.where(tally.joined == start, own, means)
    return means
