"""Scores, summed over strata in two ways. Both add up, so old epochs can be folded into them.

A swap weighs each stratum by how well it could compare the two arms. Any other comparison weighs
all strata alike, so that it stays linear in the arms and can be searched.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator

from pfws_engine.core.arrays import Floats, Ints, less, padded, padded_square, ratio
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.saving import (
    Amount,
    AmountPerArm,
    Integers,
    Number,
    Numbers,
    NumbersOrZero,
    PerArm,
    Symmetric,
)
from pfws_engine.methods.randomised.scores import Scores

CHUNK = 500_000  # pairs times strata that are summed at once, to bound memory


@dataclass(frozen=True, slots=True, eq=False)
class PairSums:
    """For ordered pairs of arms, the first arm's scores under the weight w = min(p, p′).

    That is the pair's precision within a factor of two, and keeps w·(u - m) within the rewards'
    range at any chances. It is 0 where either arm had no chance, and is multiplied by the epoch's
    `precision`. The arrays have the shape of the arms that it was made for, and the last three may
    be a plain 0.

    Attributes:
        weights: Σ w.
        totals: Σ w·u.
        squares: Σ w²(u - m)².
        unknown: Σ w/p over the first arm's unknown rewards.
        cross: What the squares of the two arms' difference have beyond their own, at most.
        offset_squares: Σ w²c².
    """

    weights: Numbers
    totals: Numbers
    squares: Numbers
    unknown: NumbersOrZero
    cross: NumbersOrZero
    offset_squares: NumbersOrZero = 0.0

    @classmethod
    def of(cls, scores: Scores, first: Ints, second: Ints, are_exclusive: bool) -> "PairSums":
        """If the pairs `are_exclusive`, no round plays both arms of one."""
        if len(scores.rounds) > 1 and first.size * len(scores.rounds) > CHUNK:
            older, newer = (cls.of(half, first, second, are_exclusive) for half in scores.halves())
            return older + newer
        weights = np.minimum(scores.chances[:, first], scores.chances[:, second])
        weights *= scores.precisions.reshape(-1, *[1] * first.ndim)
        twice = weights**2
        cross: Floats | float = 0.0
        unknown: Floats | float = 0.0
        if not are_exclusive:
            # Where the products are not known, Cauchy-Schwarz bounds them.
            loose = np.sqrt(scores.loose[:, first] * scores.loose[:, second])
            joint = twice[scores.with_products] * scores.products[:, first, second]
            cross = 2 * ((twice * loose).sum(axis=0) - joint.sum(axis=0))
        if scores.unknown.any():
            unknown = (weights * scores.unknown[:, first]).sum(axis=0)
        return cls(
            (weights.T @ scores.rounds[:, 0]).T,
            (weights * scores.totals[:, first]).sum(axis=0),
            (twice * scores.squares[:, first]).sum(axis=0),
            unknown,
            cross,
            (twice.T @ scores.offset_squares[:, 0]).T if scores.offset_squares.any() else 0.0,
        )

    def __add__(self, other: "PairSums") -> "PairSums":
        return PairSums(*map(operator.add, self.columns(), other.columns()))

    def __sub__(self, part: "PairSums") -> "PairSums":
        rest = map(less, self.columns(), part.columns())
        weights, totals, squares, *others = (column if column.ndim else 0.0 for column in rest)
        return PairSums(*map(np.asarray, (weights, totals, np.maximum(squares, 0))), *others)

    def mapped(self, change: Callable[[Floats], Floats]) -> "PairSums":
        """With each of its arrays changed in one way."""
        others = (one if isinstance(one, float) else change(one) for one in self.columns()[3:])
        return PairSums(change(self.weights), change(self.totals), change(self.squares), *others)

    def columns(self) -> tuple[Any, ...]:
        return (
            self.weights,
            self.totals,
            self.squares,
            self.unknown,
            self.cross,
            self.offset_squares,
        )


@dataclass(frozen=True, eq=False)
class PairTable:
    """The `sums` of every ordered pair within a group, by the first arm and then the second.

    `group_of` has each arm's group. It lacks any arms that were added since the last fold.
    """

    group_of: Integers
    sums: PairSums

    @classmethod
    def of(
        cls, group_of: Ints, earlier: "PairTable | None", scores: Scores, are_exclusive: bool
    ) -> Self:
        members, sizes = group_of.argsort(kind="stable"), np.bincount(group_of)
        counts, group_starts = sizes[group_of], (sizes.cumsum() - sizes)[group_of]
        first = np.arange(len(group_of)).repeat(counts)
        second = members[np.arange(len(first)) + (group_starts - counts.cumsum() + counts)[first]]
        sums = PairSums.of(scores, first, second, are_exclusive)
        return cls(group_of, sums if earlier is None else sums + earlier.take(first, second))

    def take(self, first: Ints, second: Ints) -> PairSums:
        """The sums of these pairs, which are 0 for those that it lacks."""
        (row_starts, ranks), size = self._layout, len(self.group_of)
        if max(first.max(initial=0), second.max(initial=0)) >= size:
            is_known = np.maximum(first, second) < size
            known = self.take(first * is_known, second * is_known)
            return known.mapped(lambda column: column * is_known)
        places = row_starts[first] + ranks[second]
        return self.sums.mapped(lambda column: column[places])

    @cached_property
    def _layout(self) -> tuple[Ints, Ints]:
        """Where each arm's pairs start, and its place within its group."""
        members, sizes = self.group_of.argsort(kind="stable"), np.bincount(self.group_of)
        ranks = members.argsort() - (sizes.cumsum() - sizes)[self.group_of]
        return sizes[self.group_of].cumsum() - sizes[self.group_of], ranks


def _has_every_pair(table: PairTable) -> PairTable:
    if table.group_of.ndim > 1 or table.group_of.max(initial=0) >= len(table.group_of):
        raise InvalidInput("its groups are not numbered in turn")
    pairs = (np.bincount(table.group_of) ** 2).sum()
    if any(np.shape(column) not in ((), (pairs,)) for column in table.sums.columns()):
        raise InvalidInput("it does not have sums for each pair")
    return table


@dataclass(frozen=True, slots=True, eq=False)
class Level:
    """Where a page has one reward: its residual e, which each of its arms' scores holds in full.

    Attributes:
        total: Σ e.
        squares: Σ e².
        unknown: The pages whose reward is unknown.
        products: Shape (K,). Σ e·(u - m).
    """

    total: Number
    squares: Amount
    unknown: Amount
    products: PerArm

    @classmethod
    def of(cls, scores: Scores, slots: int) -> Self:
        chances = scores.chances * ~scores.is_restricted
        return cls(
            float((scores.residuals * chances).sum()) / slots,
            float((scores.squares * chances**2).sum()) / slots,
            float((scores.unknown * chances).sum()) / slots,
            (scores.kept * scores.squares * chances).sum(axis=0),
        )

    def __add__(self, other: "Level") -> "Level":
        return Level(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(Level)))

    def __sub__(self, part: "Level") -> "Level":
        squares, unknown = max(self.squares - part.squares, 0), max(self.unknown - part.unknown, 0)
        return Level(self.total - part.total, squares, unknown, self.products - part.products)


@dataclass(frozen=True, slots=True, eq=False)
class Totals:
    """Each arm's scores over the strata that could draw it. The arrays have shape (K,).

    Rounds with exclusions are left out, so that all the arms are measured on the same visitors.

    Attributes:
        rounds: Those strata's rounds.
        absences: How many strata could not draw it.
        totals: Σ u.
        squares: Σ (u - m)².
        loose: The part of `squares` that is not in `products`.
        unknown: Σ 1/p over the unknown rewards.
        heaviest: The greatest 1/p in any draw, played or not.
        products: Shape (K, K). Σ (u - m)(u - m)ᵀ over the whole rounds, where it is kept.
        level: Where a page has one reward.
        offset_squares: Σ c², over all the strata.
    """

    rounds: AmountPerArm
    absences: AmountPerArm
    totals: PerArm
    squares: AmountPerArm
    loose: AmountPerArm
    unknown: AmountPerArm
    heaviest: AmountPerArm
    products: Symmetric | None
    level: Level | None
    offset_squares: Amount = 0.0

    @classmethod
    def of(cls, scores: Scores, page_slots: int | None) -> Self:
        """`page_slots` is the number of slots, where a page has one reward."""
        kept = scores.common_weights
        is_drawn = kept * scores.chances > 0
        products = None
        if len(scores.with_products):
            products = np.tensordot(kept[scores.with_products, 0] ** 2, scores.products, axes=1)
        return cls(
            rounds=(kept * scores.rounds * is_drawn).sum(axis=0),
            absences=(is_drawn.any(axis=1, keepdims=True) & ~is_drawn).sum(axis=0, dtype=float),
            totals=(kept * scores.totals).sum(axis=0),
            squares=(kept**2 * scores.squares).sum(axis=0),
            loose=(kept**2 * scores.loose).sum(axis=0),
            unknown=(kept * scores.unknown).sum(axis=0),
            heaviest=ratio(kept, scores.chances).max(axis=0, initial=0),
            products=products,
            level=None if page_slots is None else Level.of(scores, page_slots),
            offset_squares=float((kept**2 * scores.offset_squares).sum()),
        )

    def __add__(self, other: "Totals") -> "Totals":
        products = other.products if self.products is None else self.products
        if self.products is not None and other.products is not None:
            products = self.products + other.products
        return Totals(
            self.rounds + other.rounds,
            self.absences + other.absences,
            self.totals + other.totals,
            self.squares + other.squares,
            self.loose + other.loose,
            self.unknown + other.unknown,
            np.maximum(self.heaviest, other.heaviest),
            products,
            self.level and other.level and self.level + other.level,
            self.offset_squares + other.offset_squares,
        )

    def __sub__(self, part: "Totals") -> "Totals":
        amounts: dict[str, Any] = {
            name: np.maximum(less(getattr(self, name), getattr(part, name)), 0)
            for name in ("rounds", "squares", "loose", "unknown")
        }
        products = self.products
        if products is not None and part.products is not None:
            products = less(products, part.products)
        return replace(
            self,
            **amounts,
            totals=self.totals - part.totals,
            products=products,
            level=self.level and part.level and self.level - part.level,
            offset_squares=max(self.offset_squares - part.offset_squares, 0),
        )

    def padded(self, size: int, keeps_products: bool) -> "Totals":
        """The same, for `size` arms. The added ones were absent so far."""
        products, loose = None, self.squares
        if keeps_products and self.products is not None:
            products, loose = padded_square(self.products, size), self.loose
        added = np.full(size - len(loose), float(self.rounds.any()))
        return Totals(
            padded(self.rounds, size),
            np.append(self.absences, added),
            padded(self.totals, size),
            padded(self.squares, size),
            padded(loose, size),
            padded(self.unknown, size),
            heaviest=padded(self.heaviest, size),
            products=products,
            level=self.level and replace(self.level, products=padded(self.level.products, size)),
            offset_squares=self.offset_squares,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Folded:
    """The epochs that are no longer kept apart. `pairs` is None where no swaps are tested."""

    totals: Totals
    pairs: Annotated[PairTable, AfterValidator(_has_every_pair)] | None

    def __sub__(self, part: "Folded") -> "Folded":
        """For two with the same arms."""
        pairs = self.pairs
        if pairs is not None and part.pairs is not None:
            pairs = replace(pairs, sums=pairs.sums - part.pairs.sums)
        return Folded(self.totals - part.totals, pairs)

    @property
    def has_rounds(self) -> bool:
        return bool((self.totals.rounds if self.pairs is None else self.pairs.sums.weights).any())
