"""An epoch is a stretch of assignments with the same chances and guess, fixed before it starts.

It needs only sums, which add up in any order. Each set of exclusions has a stratum of its own.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from pfws_engine.core.arrays import Floats, Mask, less, padded, padded_square
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds
from pfws_engine.core.saving import (
    Amount,
    AmountPerArm,
    Count,
    MeanPerArm,
    Number,
    Symmetric,
    unless,
)

SLIVER = 1e-6  # of a reward; noiseless simulations play fractions, whose sums are rounded
ARRAYS_IN_STRATUM = 7  # of K numbers each, with its epoch's guess


@dataclass(frozen=True, slots=True, eq=False)
class Stratum:
    """The rounds of one epoch that were drawn with one set of exclusions.

    A residual is a reward less its round's offset, and less what the guess predicted, if any.

    Attributes:
        exclusion: As in an `Assignment`.
        chances: Shape (K,). Each arm's chance in a draw. An arm with 0 is compared with none here.
        rounds: How many were assigned, but for the void ones.
        played: Shape (K,). How many of them held each arm.
        missing: Shape (K,). How many of those rewards were given up on.
        count: Shape (K,). How many have come.
        mean: Shape (K,). The mean of their residuals.
        squares: Shape (K,). The centred sum of squares of those.
        products: Shape (K, K). The sum of the products of two arms' residuals, over the rounds
            whose rewards came together. None if there were none, or products are not kept.
        offsets: The sum of its rounds' offsets, answered or not.
        offset_squares: The sum of their squares.
        removed: The part of all that which has since been removed.
    """

    exclusion: Count | None
    chances: AmountPerArm
    rounds: Amount
    played: AmountPerArm
    missing: AmountPerArm
    count: AmountPerArm
    mean: MeanPerArm
    squares: AmountPerArm
    products: Symmetric | None = None
    offsets: Annotated[Number, unless(0)] = 0.0
    offset_squares: Annotated[Amount, unless(0)] = 0.0
    removed: Annotated["Stratum | None", unless(None)] = None

    @classmethod
    def empty(cls, exclusion: int | None, chances: Floats) -> Self:
        return cls(exclusion, chances, 0.0, *np.zeros((5, len(chances))))

    @property
    def residuals(self) -> Moments:
        return Moments(self.count, self.mean, self.squares)

    @property
    def awaited(self) -> Floats:
        """Shape (K,). The rewards that have neither come nor been given up on."""
        awaited = self.played - self.missing - self.count
        return np.where(awaited > SLIVER, awaited, 0)

    @property
    def lacking(self) -> Floats:
        """Shape (K,). The rewards that are missing or were removed."""
        return self.missing if self.removed is None else self.missing + self.removed.count

    @property
    def rest(self) -> "Stratum":
        """As if its removed rounds had never been assigned."""
        if (gone := self.removed) is None:
            return self
        residuals, products = self.residuals.without(gone.residuals), self.products
        if products is not None and gone.products is not None:
            products = less(products, gone.products)
        played = np.maximum(self.played - gone.played, residuals.count)
        return Stratum(
            self.exclusion,
            self.chances,
            max(self.rounds - gone.rounds, 0.0),
            played,
            (self.missing - gone.missing).clip(0, played - residuals.count),
            *(residuals.count, residuals.mean, residuals.squares, products),
            self.offsets - gone.offsets,
            max(self.offset_squares - gone.offset_squares, 0.0),
        )

    @property
    def cells(self) -> int:
        """How many numbers it holds."""
        products = 0 if self.products is None else self.products.size // 2
        return ARRAYS_IN_STRATUM * len(self.chances) + products

    def with_offsets(self, offsets: Floats, sign: float = 1.0) -> "Stratum":
        """After rounds with these offsets. A `sign` of -1 takes void rounds away."""
        squares = max(self.offset_squares + sign * float(offsets @ offsets), 0.0)
        total = self.offsets + sign * float(offsets.sum())
        return replace(self, offsets=total, offset_squares=squares)

    def with_removed(self, rounds: "Stratum | None") -> "Stratum":
        if rounds is None:
            return self
        return replace(self, removed=rounds if self.removed is None else self.removed + rounds)

    def with_guess(self, is_usable: Mask, predicted: Floats) -> "Stratum":
        return replace(
            self,
            chances=self.chances * is_usable,
            mean=(self.mean - predicted) * (self.count > 0),
            removed=self.removed and self.removed.with_guess(is_usable, predicted),
        )

    def with_draws(self, rounds: float, plays: Floats) -> "Stratum":
        """After so many more rounds. Negative amounts take void rounds away."""
        played = np.maximum(self.played + plays, self.count + self.missing)
        return replace(self, rounds=max(self.rounds + rounds, 0.0), played=played)

    def with_missing(self, rewards: Floats) -> "Stratum":
        """After giving up on so many rewards of each arm. Negative amounts have come after all."""
        missing = (self.missing + rewards).clip(0, np.maximum(self.played - self.count, 0))
        return replace(self, missing=missing)

    def with_residuals(self, residuals: Moments, products: Floats | None) -> "Stratum":
        total = self.residuals + residuals
        if self.products is not None:
            products = self.products if products is None else self.products + products
        return replace(
            self,
            missing=np.minimum(self.missing, np.maximum(self.played - total.count, 0)),
            count=total.count,
            mean=total.mean,
            squares=total.squares,
            products=products,
        )

    def __add__(self, other: "Stratum") -> "Stratum":
        """For two with the same chances and guess."""
        counts = ("rounds", "played", "missing", "offsets", "offset_squares")
        both = replace(
            self, **{name: getattr(self, name) + getattr(other, name) for name in counts}
        )
        return both.with_residuals(other.residuals, other.products).with_removed(other.removed)

    def padded(self, size: int, keeps_products: bool) -> "Stratum":
        """The same, for `size` arms. The added ones had no chance."""
        rows = self.chances, self.played, self.missing, self.count, self.mean, self.squares
        chances, played, missing, count, mean, squares = padded(np.array(rows), size)
        products = None
        if keeps_products and self.products is not None:
            products = padded_square(self.products, size)
        return Stratum(
            *(self.exclusion, chances, self.rounds, played, missing, count, mean, squares),
            *(products, self.offsets, self.offset_squares),
            self.removed and self.removed.padded(size, keeps_products),
        )


@dataclass(frozen=True, slots=True, eq=False)
class Guess:
    """What the rewards of an epoch are expected to be. Any guess is valid; a good one cuts noise.

    Attributes:
        means: Shape (K,). Each arm's mean. For a page with one reward, they sum to the page's.
        is_usable: Shape (K,). False for an arm that is to be left out, for want of a guess.
    """

    means: Floats
    is_usable: Mask


@dataclass(frozen=True, slots=True, eq=False)
class Epoch:
    """The assignments from `start` to below `end`.

    Attributes:
        guess: Shape (K,). None if it began before the pilot had ended, and until it does.
        strata: The first is of the rounds with no exclusions.
        is_crowded: Whether some rounds' exclusions found no room for a stratum. It must then gain
            none, which would take those rounds' rewards without having counted their draws.
        precision: A factor on the weights of its swaps, for the noise that offsets take out.
    """

    start: Count
    end: Count
    guess: MeanPerArm | None
    strata: tuple[Stratum, ...]
    is_crowded: Annotated[bool, unless(False)] = False
    precision: Annotated[Amount, unless(1)] = 1.0

    @classmethod
    def opening(cls, start: int, chances: Floats) -> Self:
        return cls(start, start, None, (Stratum.empty(None, chances),))

    @property
    def played(self) -> float:
        """How many rewards its rounds should bring. The next three are parts of that."""
        return sum(float(stratum.played.sum()) for stratum in self.strata)

    @property
    def answered(self) -> float:
        return sum(float(stratum.count.sum()) for stratum in self.strata)

    @property
    def missing(self) -> float:
        return sum(float(stratum.missing.sum()) for stratum in self.strata)

    @property
    def awaited(self) -> float:
        return sum(float(stratum.awaited.sum()) for stratum in self.strata)

    @property
    def has_removed(self) -> bool:
        return any(stratum.removed is not None for stratum in self.strata)

    def place_of(self, exclusion: int | None) -> int | None:
        """The index of the stratum for these exclusions, if it has one."""
        places = (at for at, stratum in enumerate(self.strata) if stratum.exclusion == exclusion)
        return next(places, None)

    def with_stratum(self, place: int, stratum: Stratum) -> "Epoch":
        strata = (*self.strata[:place], stratum, *self.strata[place + 1 :])
        return Epoch(self.start, self.end, self.guess, strata, self.is_crowded, self.precision)

    def with_guess(self, guess: Guess, predicted: Floats) -> "Epoch":
        """For one that has had none. `predicted` is the reward that it expects with each arm."""
        strata = tuple(stratum.with_guess(guess.is_usable, predicted) for stratum in self.strata)
        return replace(self, guess=guess.means, strata=strata)

    def given_up(self) -> "Epoch":
        """With every reward that is still awaited taken for missing."""
        return replace(self, strata=tuple(one.with_missing(one.awaited) for one in self.strata))

    def sequel(self) -> "Epoch":
        """An empty epoch that goes straight on from this one, and can be joined to it."""
        kept = self.strata if self.is_crowded else self.strata[:1]
        strata = tuple(Stratum.empty(stratum.exclusion, stratum.chances) for stratum in kept)
        return replace(self, start=self.end, strata=strata)

    def can_join(self, later: "Epoch") -> bool:
        """Whether `later` goes straight on from this one, with the same chances and guess."""
        if (self.end, self.precision) != (later.start, later.precision):
            return False
        if (self.guess is None) != (later.guess is None):
            return False
        same_guess = self.guess is None or np.array_equal(self.guess, np.asarray(later.guess))
        return same_guess and self._can_take(later.strata) and later._can_take(self.strata)

    def _can_take(self, strata: tuple[Stratum, ...]) -> bool:
        own = {stratum.exclusion: stratum.chances for stratum in self.strata}
        return all(
            np.array_equal(own[other.exclusion], other.chances)
            if other.exclusion in own
            else not self.is_crowded
            for other in strata
        )

    def joined(self, later: "Epoch") -> "Epoch":
        strata = {stratum.exclusion: stratum for stratum in self.strata}
        for stratum in later.strata:
            known = strata.get(stratum.exclusion)
            strata[stratum.exclusion] = stratum if known is None else known + stratum
        is_crowded = self.is_crowded or later.is_crowded
        return replace(self, end=later.end, strata=tuple(strata.values()), is_crowded=is_crowded)

    def padded(self, size: int, keeps_products: bool) -> "Epoch":
        guess = None if self.guess is None else padded(self.guess, size)
        strata = tuple(stratum.padded(size, keeps_products) for stratum in self.strata)
        return replace(self, guess=guess, strata=strata)


def residuals_of(rounds: Rounds, guess: Floats | None, is_page: bool) -> Rounds:
    """`rounds`, with each reward less its prediction. A page's is the sum of its arms' guesses."""
    if guess is None:
        return rounds
    predicted = guess[rounds.arms]
    if is_page:
        predicted = rounds.expand(rounds.collect(predicted))
    return replace(rounds, rewards=rounds.rewards - predicted)


def products_of(residuals: Rounds, size: int, is_page: bool) -> Floats | None:
    """Shape (size, size). See `Stratum.products`. Parts of rounds lack what it needs."""
    whole = residuals.only(residuals.are_whole)
    if not len(whole):
        return None
    times = whole.expand(whole.times)
    if is_page:  # all of a page's arms have the same residual
        rows = whole.table(np.sqrt(times * whole.rewards**2 + whole.squares), size)
        return np.asarray(rows.T @ rows)
    rows = whole.table(np.sqrt(times) * whole.rewards, size)
    return np.asarray(rows.T @ rows + np.diag(np.bincount(whole.arms, whole.squares, size)))
