"""A quota of arms from each group: `top_m` has one group, `slots` has one for each slot."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations, product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import gammaln

from pfws_engine.core import limits
from pfws_engine.core.arrays import Action, Floats, Ints, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.core.fields import Arm, Name, Spec
from pfws_engine.structures.base import Matroid, too_many_actions


class Groups(Matroid):
    """Takes `quotas[g]` arms from each group g. `group_of` has shape (K,), as has `retired`."""

    def __init__(
        self,
        group_of: Ints,
        quotas: Ints,
        retired: Mask | None = None,
        whole: "Groups | None" = None,
    ) -> None:
        super().__init__(len(group_of), whole)
        self._live = np.ones(self.size, dtype=bool) if retired is None else ~retired
        self._group_of = group_of
        self._groups: list[int] = group_of.tolist()
        self._quotas = quotas
        self._sizes = np.bincount(group_of[self._live], minlength=len(quotas))
        # With arms sorted by group and then by weight, these places hold the winners.
        group_at = np.sort(group_of)
        rank = np.arange(self.size) - group_at.searchsorted(group_at)
        self._winning_places = (rank < quotas[group_at]).nonzero()[0]
        self.require_few_swaps()

    def best(self, weights: Floats) -> Mask:
        action = np.zeros(self.size, dtype=bool)
        if self._whole is not None:
            weights = np.where(self._live, weights, -np.inf)
        if len(self._winning_places) == 1:
            action[weights.argmax()] = True
        else:
            action[np.lexsort((-weights, self._group_of))[self._winning_places]] = True
        return action

    def challengers(self, leader: Mask) -> Challengers:
        """Each unchosen arm, paired with each chosen arm of its group."""
        chosen, others = leader.nonzero()[0], (self._live & ~leader).nonzero()[0]
        chosen = chosen[self._group_of[chosen].argsort(kind="stable")]
        groups = self._group_of[others]
        swaps = self._quotas[groups]
        first_chosen = (np.cumsum(self._quotas) - self._quotas)[groups]
        places = np.arange(swaps.sum()) + (first_chosen - np.cumsum(swaps) + swaps).repeat(swaps)
        return Challengers.pairs(np.column_stack([chosen[places], others.repeat(swaps)]).ravel())

    def without(self, retired: Mask) -> "Groups":
        """A group that is left with fewer arms than its quota takes them all."""
        left = np.bincount(self._group_of[~retired], minlength=len(self._quotas))
        return Groups(self._group_of, np.minimum(self._quotas, left), retired, self)

    @property
    def group_of(self) -> Ints:
        return self._group_of

    @property
    def even_shares(self) -> Floats:
        """Shape (K,). The share of the actions that hold each arm."""
        return np.asarray((self._quotas / self._sizes)[self._group_of] * self._live)

    @property
    def has_one_pick(self) -> bool:
        """Whether it takes one arm from each group."""
        return len(self._winning_places) == len(self._quotas)

    @property
    def blocks(self) -> list[tuple[int, int]]:
        return list(zip(self._quotas.tolist(), (self._sizes - self._quotas).tolist(), strict=True))

    def every_action(self) -> Iterator[Action]:
        if math.prod(math.comb(d + r, d) for d, r in self.blocks) > limits.MAX_LISTED_ACTIONS:
            raise too_many_actions()
        members = [
            (self._live & (self._group_of == g)).nonzero()[0] for g in range(len(self._quotas))
        ]
        choices = map(combinations, (arms.tolist() for arms in members), self._quotas.tolist())
        return (tuple(sorted(chain(*parts))) for parts in product(*choices))

    @property
    def swap_count(self) -> int:
        return int(self._quotas @ (self._sizes - self._quotas))

    @cached_property
    def witness_count(self) -> int:
        """In each group, the worst arm i of the best action against each of the others.

        A leader that is wrong there and lacks i holds an outsider, and can swap it for i. One that
        holds i lacks a better arm, and can swap i for that. Either way the pair contains i.
        """
        return int((self._sizes - 1)[self._quotas < self._sizes].sum())

    def log_count(self) -> float:
        sizes, quotas = self._sizes, self._quotas
        return float((gammaln(sizes + 1) - gammaln(quotas + 1) - gammaln(sizes - quotas + 1)).sum())

    def log_mass(self, discounts: Floats) -> Floats:
        """Each arm on a group's smaller side stays, or is swapped with one on its larger side."""
        fewer, more = np.sort([self._quotas, self._sizes - self._quotas], axis=0)
        exponent = np.log1p(discounts[:, None] ** 2 * more) @ fewer
        return np.asarray(exponent + np.log(-np.expm1(-exponent)))

    def serving_order(self, action: Action, rng: np.random.Generator | None = None) -> Action:
        arms = list(action)
        if rng is not None and len(arms) > len(self._quotas):
            rng.shuffle(arms)
        return tuple(sorted(arms, key=self._groups.__getitem__))


class TopMSpec(Spec):
    """Any `m` of the arms."""

    kind: Literal["top_m"]
    m: int = Field(ge=1)

    def build(self, arms: Sequence[Arm]) -> Groups:
        if self.m > len(arms):
            raise InvalidInput(f"m is {self.m}, but there are only {len(arms)} arms; lower m")
        return Groups(np.zeros(len(arms), dtype=np.intp), np.array([self.m]))


class SlotsSpec(Spec):
    """One arm from each slot, or as many as `picks` says."""

    kind: Literal["slots"]
    picks: dict[Name, Annotated[int, Field(ge=1)]] = Field(default_factory=dict, fail_fast=True)

    def build(self, arms: Sequence[Arm]) -> Groups:
        if missing := [arm.name for arm in arms if arm.slot is None]:
            raise InvalidInput(f"slots needs a slot on every arm: {quoted(missing)}")
        slots: dict[str, int] = {}
        group_of = np.array([slots.setdefault(str(arm.slot), len(slots)) for arm in arms])
        sizes = np.bincount(group_of)
        for slot, count in self.picks.items():
            if slot not in slots:
                raise InvalidInput(f"picks names the slot {slot!r}, which no arm has")
            if count > int(sizes[slots[slot]]):
                raise InvalidInput(
                    f"picks asks for {count} arms of slot {slot!r}, which has {sizes[slots[slot]]}"
                )
        return Groups(group_of, np.array([self.picks.get(slot, 1) for slot in slots]))
