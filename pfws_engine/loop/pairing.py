"""Which comparisons with the baseline a round speaks to, for a metric other than the reward."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pfws_engine.core.arrays import Floats, as_mask
from pfws_engine.definition.measurement import Listing
from pfws_engine.loop.problem import Problem
from pfws_engine.structures.groups import Groups

MOST_PAIRED_ARMS = 100  # a round of the baseline is in a pair with each of the others


@dataclass(frozen=True, slots=True)
class Pair:
    """Two actions, or two variants of one slot. Each has its arms' names, sorted."""

    variant: tuple[str, ...]
    baseline: tuple[str, ...]

    @classmethod
    def of(cls, variant: Sequence[str], baseline: Sequence[str]) -> "Pair":
        return cls(tuple(sorted(variant)), tuple(sorted(baseline)))


class Pairing:
    """Where one arm is drawn in all, or in each slot, each is paired with the baseline's.

    Under any other structure, a round's one value cannot be laid to its arms.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._arms = problem, dict[Pair, tuple[int, int]]()
        groups, baseline = problem.measured.structure, problem.tolerance.baseline
        if not (isinstance(groups, Groups) and groups.has_one_pick and baseline is not None):
            return
        if groups is not problem.measured.exploration or groups.size > MOST_PAIRED_ARMS:
            return
        kept = {int(groups.group_of[arm]): int(arm) for arm in baseline.nonzero()[0]}
        for arm in (groups.used & ~baseline).nonzero()[0].tolist():
            other = kept[int(groups.group_of[arm])]
            self._arms[Pair.of(self._names(arm), self._names(other))] = arm, other

    @property
    def pairs(self) -> list[Pair]:
        return list(self._arms)

    @property
    def is_by_arm(self) -> bool:
        """Whether its pairs are of arms, and not of listed actions that may share some."""
        problem = self._problem
        is_listed = isinstance(problem.measured, Listing) and problem.structure.largest_action > 1
        return bool(self._arms) and not is_listed

    def sides(self, action: Sequence[str], chances: Floats) -> Iterator[tuple[Pair, bool, float]]:
        """Each pair that a round drew one side of, and could have drawn the other.

        It comes with whether that was the baseline's side, and the chance of this among the two.
        """
        played = self._problem.measured.of(self._problem.positions(action, "action"))
        for pair, (arm, other) in self._arms.items():
            if (arm in played or other in played) and chances[arm] and chances[other]:
                yield pair, other in played, float(chances[other] / (chances[arm] + chances[other]))

    def _names(self, arm: int) -> tuple[str, ...]:
        problem = self._problem
        if isinstance(problem.measured, Listing):
            return problem.answer(as_mask([arm], problem.measured.size))
        return (problem.names[arm],)
