"""What every experiment counts, whatever its rule."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pfws_engine.core.arrays import Floats, padded
from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import Count, CountPerArm


@dataclass(frozen=True, slots=True, eq=False)
class Addition:
    """The counts when arms were last added."""

    rounds: Count
    rewards: CountPerArm


@dataclass(frozen=True, slots=True, eq=False)
class Restricted:
    """The assignments whose draw excluded some arms, and their rewards."""

    assigned: Count
    rewards: Moments


@dataclass(frozen=True, slots=True, eq=False)
class Removed:
    """The rounds that were taken out again.

    Attributes:
        rounds: How many of them had been counted.
        rewards: Those that they had.
        has_unanswered: Whether any lacked a reward, which then cannot be put back.
    """

    rounds: Count
    rewards: Moments
    has_unanswered: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    """Plain sums over the K measured arms, which depend on no order of arrival.

    Attributes:
        rounds: The rounds with at least one reward.
        assigned: The assignments ever made.
        rewards: The moments of every reward.
        pending: How many rewards of each arm are awaited.
        lost: How many were given up on.
        is_patient: Whether the caller will end every assignment, so that none need be given up on.
        outside: The moments of the rewards that had no assignment, if there were any.
        restricted: None until an assignment excludes some arms.
        last_addition: None until arms are added.
        removed: None until rounds are removed. They are in none of the other sums of rewards.
    """

    rounds: Count
    assigned: Count
    rewards: Moments
    pending: CountPerArm
    lost: CountPerArm
    is_patient: bool
    outside: Moments | None = None
    restricted: Restricted | None = None
    last_addition: Addition | None = None
    removed: Removed | None = None

    @classmethod
    def empty(cls, size: int, is_patient: bool) -> Self:
        return cls(0, 0, Moments.empty(size), np.zeros(size), np.zeros(size), is_patient)

    @property
    def live(self) -> Moments:
        """The moments of the assignments' own rewards."""
        return self.rewards if self.outside is None else self.rewards.since(self.outside)

    @property
    def plays(self) -> Floats:
        """Shape (K,). Each arm's rewards, with those that are awaited or lost."""
        return self.rewards.count + self.pending + self.lost

    @property
    def overdue(self) -> Floats:
        """Shape (K,). The rewards that have not come, but for those of a new arm that still may."""
        if self.last_addition is None or not self.last_addition.rewards.any():
            return self.lost + self.pending
        return self.lost + self.pending * (self.last_addition.rewards > 0)

    def without(self, gone: Removed, restricted: Moments, within: tuple[float, float]) -> "Counts":
        """With some rounds removed. Of their rewards, the `restricted` had exclusions."""
        before = self.removed or Removed(0, Moments.empty(len(self.pending)))
        rest, own = self.rewards.without(gone.rewards), self.restricted
        means = np.where(rest.count > 0, rest.mean.clip(*within), 0)  # against rounding
        return replace(
            self,
            rounds=self.rounds - gone.rounds,
            rewards=replace(rest, mean=means),
            restricted=own and replace(own, rewards=own.rewards.without(restricted)),
            removed=Removed(
                before.rounds + gone.rounds,
                before.rewards + gone.rewards,
                before.has_unanswered or gone.has_unanswered,
            ),
        )

    def with_removed_kept(self) -> "Counts":
        if (removed := self.removed) is None:
            return self
        rounds, rewards = self.rounds + removed.rounds, self.rewards + removed.rewards
        return replace(self, rounds=rounds, rewards=rewards, removed=None)

    def after_change(self, size: int, is_addition: bool) -> "Counts":
        """The same, for `size` arms."""
        addition, restricted, removed = self.last_addition, self.restricted, self.removed
        if is_addition:
            addition = Addition(self.rounds, self.rewards.count)
        return replace(
            self,
            rewards=self.rewards.padded(size),
            pending=padded(self.pending, size),
            lost=padded(self.lost, size),
            outside=self.outside and self.outside.padded(size),
            restricted=restricted and replace(restricted, rewards=restricted.rewards.padded(size)),
            last_addition=addition and replace(addition, rewards=padded(addition.rewards, size)),
            removed=removed and replace(removed, rewards=removed.rewards.padded(size)),
        )
