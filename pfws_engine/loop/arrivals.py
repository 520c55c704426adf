"""Whether some arm's rewards fail to arrive, judged among assignments of the same age."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator
from scipy.special import ndtri

from pfws_engine.core.arrays import Floats, Ints, Mask, padded, ratio
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.saving import IntegerPerArm, Integers

MOST_COHORTS = 8
SHORTEST_COHORT = 16  # assignments
NEWEST_SHARE = 1 / 64  # of all assignments, before another cohort begins
UNLIKE_COST = 200
TOLERANCE = 0.005  # of an arm's expected rewards
FEWEST_MISSING = 10


@dataclass(frozen=True, slots=True, eq=False)
class ArrivalMonitor:
    """Counts rewards awaited and arrived, in C cohorts of consecutive assignments.

    Totals would not do: the sampler's present favourite has the youngest assignments, and so the
    most rewards on their way. Older cohorts are merged, so the young ones are the short ones.

    Attributes:
        starts: Shape (C,). The number of each cohort's first assignment.
        played: Shape (C, K). How often each arm was assigned.
        arrived: Shape (C, K). How many of those rewards have come.
    """

    starts: Integers
    played: IntegerPerArm
    arrived: IntegerPerArm

    @classmethod
    def starting_at(cls, number: int, size: int) -> Self:
        nothing = np.zeros((1, size), dtype=np.intp)
        return cls(np.array([number]), nothing, nothing)

    def after_assigning(self, first: int, actions: list[tuple[int, ...]]) -> "ArrivalMonitor":
        """The monitor after these assignments, which are numbered from `first`."""
        monitor, done = self, 0
        while done < len(actions):
            number = first + done
            monitor = monitor._making_room(number)
            part = actions[done : done + monitor._room_at(number)]
            monitor, done = monitor.after_assigning_as_one(number, part), done + len(part)
        return monitor

    def after_assigning_as_one(
        self, number: int, actions: list[tuple[int, ...]]
    ) -> "ArrivalMonitor":
        """The monitor after assignments that all have this number, and so share a cohort."""
        monitor, arms = self._making_room(number), [arm for action in actions for arm in action]
        played = monitor.played.copy()
        played[-1] += np.bincount(np.array(arms, dtype=np.intp), minlength=played.shape[1])
        return ArrivalMonitor(monitor.starts, played, monitor.arrived)

    def after_arrival(self, numbers: Ints, arms: Ints) -> "ArrivalMonitor":
        """The monitor after a reward for `arms[i]` of assignment `numbers[i]`, for each i."""
        arrived = self.arrived + self._by_cell(numbers, arms)
        return ArrivalMonitor(self.starts, self.played, arrived)

    def without(self, numbers: Ints, arms: Ints) -> "ArrivalMonitor":
        """The monitor as if `arms[i]` had not been in assignment `numbers[i]`, for each i."""
        played = np.maximum(self.played - self._by_cell(numbers, arms), 0)
        return ArrivalMonitor(self.starts, played, self.arrived)

    def padded(self, size: int) -> "ArrivalMonitor":
        """The same, for `size` arms."""
        return ArrivalMonitor(self.starts, padded(self.played, size), padded(self.arrived, size))

    def _by_cell(self, numbers: Ints, arms: Ints) -> Ints:
        cohorts = self.starts.searchsorted(numbers, side="right") - 1
        cells = (cohorts * self.played.shape[1] + arms)[cohorts >= 0]
        return np.bincount(cells, minlength=self.played.size).reshape(self.played.shape)

    @property
    def is_mostly_unanswered(self) -> bool:
        """Whether most rewards are lacking, of assignments older than some that have theirs."""
        arrived, played = self.arrived.sum(axis=1), self.played.sum(axis=1)
        newest = int(arrived.nonzero()[0].max(initial=0))
        return bool(played[:newest].sum() > 2 * max(arrived[:newest].sum(), FEWEST_MISSING))

    def lagging(self, chance: float) -> Mask:
        """Shape (K,). The arms whose rewards are missing more than `chance` would explain.

        A Cochran-Mantel-Haenszel z-test against the other arms. An arm may have been played only
        late in a cohort, so it is held to their rate at its end. That is taken as the geometric
        mean with the next cohort's, which is zero where a fixed delay cuts this one in two.
        """
        played, arrived = self.played.astype(float), np.minimum(self.arrived, self.played)
        all_played, all_arrived = (
            counts.sum(axis=1, keepdims=True) for counts in (played, arrived)
        )
        others = ratio(all_arrived - arrived, all_played - played)
        expected = played[:-1] * np.minimum(others[:-1], np.sqrt(others[:-1] * others[1:]))
        compared = np.where(expected > 0, arrived[:-1], 0)
        missing = (expected - compared).sum(axis=0) - TOLERANCE * expected.sum(axis=0)
        rate: Floats = ratio(all_arrived, all_played)
        variances = rate * (1 - rate) * played * ratio(all_played, all_played - played)
        error = np.sqrt((variances[:-1] * (expected > 0)).sum(axis=0))
        return np.asarray(missing > np.maximum(-ndtri(chance) * error, FEWEST_MISSING))

    def _room_at(self, number: int) -> int:
        """How many assignments the last cohort takes, from this one on."""
        start = int(self.starts[-1])
        return start + max(SHORTEST_COHORT, int(NEWEST_SHARE * start)) - number

    def _making_room(self, number: int) -> "ArrivalMonitor":
        if self._room_at(number) > 0:
            return self
        starts = np.append(self.starts, number)
        played, arrived = (np.pad(rows, ((0, 1), (0, 0))) for rows in (self.played, self.arrived))
        if len(starts) <= MOST_COHORTS:
            return ArrivalMonitor(starts, played, arrived)
        # Merge the two neighbours that are shortest for their age, and alike in their arrivals.
        # Across a spell of lost feedback, the arms that were played most in it would seem to lag.
        unlike = abs(np.diff(ratio(arrived.sum(axis=1), 1.0 * played.sum(axis=1))))[:-1]
        lengths, ages = starts[2:] - starts[:-2], number - starts[2:] + SHORTEST_COHORT
        kept = np.delete(
            np.arange(len(starts)), (lengths / ages * (1 + UNLIKE_COST * unlike)).argmin() + 1
        )
        return ArrivalMonitor(
            starts[kept], np.add.reduceat(played, kept), np.add.reduceat(arrived, kept)
        )


def _has_one_set_of_cohorts(monitor: ArrivalMonitor) -> ArrivalMonitor:
    if not monitor.starts.shape == monitor.played.shape[:-1] == monitor.arrived.shape[:-1]:
        raise InvalidInput("starts, played and arrived differ in length")
    return monitor


CheckedArrivalMonitor = Annotated[ArrivalMonitor, AfterValidator(_has_one_set_of_cohorts)]
