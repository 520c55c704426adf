"""What the sums say of a comparison: its estimate, and what bounds the error of that.

A comparison is a signed set y of arms. A round adds the term X = w·y·(u - m) to it, whose
expectation is w times the true difference at that moment, less the guessed one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pfws_engine.bets.bernstein import Spread, SumTest
from pfws_engine.core.arrays import Floats, Ints, Mask, ratio
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.randomised.design import Design
from pfws_engine.methods.randomised.scores import Scores
from pfws_engine.methods.randomised.sums import Folded, PairSums, Totals

ROUNDING = 2e-14  # relative, of a total over all the epochs; a last digit is no evidence
LARGEST_RADIUS = 1e100


@dataclass(frozen=True, slots=True, eq=False)
class Reach:
    """How far a reward can be from its prediction. The arrays have shape (K,).

    Attributes:
        below: The most that it can be below. With no range, by the rewards that have been seen.
        above: Likewise, above.
        sigmas: None if there is a range. Else the rewards' spread, which stands in for one where
            it limits the bets. That rules out a stop on a handful of rounds.
        offset: The largest size of any round's offset.
        precision: The greatest of any epoch. A swap's terms reach that many times as far.
    """

    below: Floats
    above: Floats
    sigmas: Floats | None
    offset: float = 0.0
    precision: float = 1.0

    def against(self, signs: Floats) -> Floats:
        """The most that a reward can lower its arm's signed score, before any weight."""
        return np.where(signs > 0, self.below, self.above)

    @property
    def widest(self) -> Floats:
        return np.maximum(self.below, self.above)


@dataclass(frozen=True, slots=True)
class Units:
    """The scale of the bets, for a pair's own weights and for equal ones."""

    of_swaps: float
    of_sets: float


@dataclass(frozen=True, eq=False)
class Contrasts:
    """C comparisons. Every array has shape (C,).

    Attributes:
        weights: Σ w. It is 0 for a comparison that no round can speak to.
        estimates: The weighted average of y·u.
        totals: Σ w·y·u, with every unknown reward at the value that lowers it most.
        spread: Of the terms.
    """

    weights: Floats
    estimates: Floats
    totals: Floats
    spread: Spread

    @cached_property
    def gaps(self) -> Floats:
        """`estimates`, less the charge for unknown rewards."""
        return ratio(self.totals, self.weights)

    @cached_property
    def variances(self) -> Floats:
        """Roughly, that of each estimate. One largest term keeps zeros from looking exact."""
        squares = self.spread.squares + self.spread.drop**2
        variances = np.maximum(ratio(squares, self.weights**2), LARGEST_RADIUS**-2)
        return np.where(self.weights > 0, variances, LARGEST_RADIUS)

    def excess(self, slack: Floats | float) -> Floats:
        """How far the totals are above what they would average, if the true gap were -slack."""
        return self.totals + slack * self.weights

    def radii(self, deviations: Floats) -> Floats:
        """Deviations of the totals, as those of the averages."""
        radii = np.maximum(ratio(deviations, self.weights), 1 / LARGEST_RADIUS)
        return np.where(self.weights > 0, radii, LARGEST_RADIUS)

    def lower_limits(self, test: SumTest, threshold: float) -> Floats:
        radii = self.radii(test.deviation(self.spread, np.full(len(self.weights), threshold)))
        return np.where(self.weights > 0, self.gaps - radii, -np.inf)


class Evidence:
    """The counted epochs, in one view: those that are `folded`, and the `scores` of the others."""

    def __init__(
        self, design: Design, folded: Folded | None, scores: Scores, reach: Reach, units: Units
    ) -> None:
        self.design, self.reach, self._units = design, reach, units
        self._folded, self._scores = folded, scores

    @property
    def strata_apart(self) -> int:
        """How many strata each swap has to be summed over."""
        return len(self._scores.rounds)

    @cached_property
    def totals(self) -> Totals:
        totals = Totals.of(self._scores, self.design.page_slots)
        return totals if self._folded is None else self._folded.totals + totals

    def means(self, otherwise: Floats) -> Floats:
        """Shape (K,). Each arm's mean score, if it has one. An action's sum to its value."""
        totals = self.totals
        means = ratio(totals.totals, totals.rounds)
        if totals.level is not None and totals.rounds.any():
            means -= self._level_share * totals.level.total / totals.rounds.max()
        return np.where(totals.rounds > 0, means, otherwise)

    @property
    def is_throughout(self) -> Mask:
        """Shape (K,). The arms that every stratum of the totals could draw."""
        return np.asarray((self.totals.rounds > 0) & (self.totals.absences == 0))

    def of_swaps(self, raised: Ints, lowered: Ints) -> Contrasts:
        """The mean of each `raised` arm less its `lowered` one's, by the pair's own weights."""
        arms = np.array([raised, lowered])
        sums = self._pair_sums(arms, arms[::-1])  # a row for each side
        harms = np.array([self.reach.below[raised], self.reach.above[lowered]])
        charge, harms = (sums.unknown * harms).sum(axis=0), self.reach.precision * harms
        below, above = harms
        squares = np.maximum((sums.squares + sums.cross / 2).sum(axis=0), 0)
        if self.design.are_exclusive:
            drop = np.maximum(below, above)
            squares += drop * charge
            cubes = (harms * sums.squares).sum(axis=0) + drop**2 * charge
        else:
            drop, widest = below + above, self.reach.precision * self.reach.widest
            squares += 2 * (widest[raised] + widest[lowered]) * charge
            cubes = drop * squares
        spread = Spread(squares, cubes, drop, self._units.of_swaps)
        if (sigmas := self.reach.sigmas) is not None:
            larger = np.maximum(sigmas[raised], sigmas[lowered])
            spread = _without_range(spread, self.reach.precision * larger)
        weights, total = sums.weights[0], sums.totals[0] - sums.totals[1]
        charge += ROUNDING * np.abs(sums.totals).sum(axis=0)
        return Contrasts(weights, ratio(total, weights), total - charge, spread)

    def of_one_side(self, arms: Ints, partners: Ints, sign: float) -> Contrasts:
        """`sign` times each arm's own mean, by the weights of its swap with its partner."""
        own = self._pair_sums(arms, partners)
        harm = (self.reach.below if sign > 0 else self.reach.above)[arms]
        drop = self.reach.precision * np.maximum(harm, self.reach.offset)
        squares = _with_offsets(own.squares + own.unknown * harm * drop, own.offset_squares)
        spread = Spread(squares, drop * squares, drop, self._units.of_swaps)
        if (sigmas := self.reach.sigmas) is not None:
            spread = _without_range(spread, self.reach.precision * sigmas[arms])
        charge = own.unknown * harm + ROUNDING * np.abs(own.totals)
        total = sign * own.totals
        return Contrasts(own.weights, ratio(total, own.weights), total - charge, spread)

    def of_sets(self, sets: Challengers, signs: Floats) -> Contrasts:
        """Σ sign·mean over each set, with all rounds weighted alike.

        In slots with one pick, a set must be an action, the difference of two, or one arm.
        """
        totals, reach = self.totals, self.reach
        weights = totals.rounds[sets.arms[sets.starts]]
        if totals.absences.any():
            is_uneven = (sets.total(totals.absences) > 0) & (sets.sizes > 1)
            weights = np.where(is_uneven, 0, weights)
        total, charge = sets.total(signs * totals.totals), sets.total(self.charges(signs))
        squares = self.squares_along(sets, signs)
        harm = totals.heaviest * reach.against(signs)
        fall, rise = (sets.total(harm * side) for side in (signs > 0, signs < 0))
        widest = sets.total(totals.heaviest * reach.widest)
        if (level := totals.level) is not None:
            # Each of the d arms of a page holds its residual, and the page's value needs it once.
            surplus, most = self._level_share * sets.total(signs), reach.widest.max()
            total -= surplus * level.total
            shared = sets.total(signs * level.products)
            squares = np.maximum(squares + surplus * (surplus * level.squares - 2 * shared), 0)
            charge += np.abs(surplus) * level.unknown * most
            fall += np.maximum(-surplus, 0) * most
            rise += np.maximum(surplus, 0) * most
        has_one_residual = level is not None or self.design.largest_action == 1
        drop = np.maximum(fall, rise) if has_one_residual else fall + rise
        squares += 2 * widest * charge
        if totals.offset_squares:  # they stay in a set that has more arms on one side
            unmatched = np.abs(sets.total(signs))
            squares = _with_offsets(squares, unmatched**2 * totals.offset_squares)
            drop = drop + unmatched * reach.offset / (self.design.page_slots or 1)
        spread = self.spread_of_sets(squares, drop, sets.greatest(self.stand_in_drops))
        charge += ROUNDING * sets.total(np.abs(totals.totals))
        return Contrasts(weights, ratio(total, weights), total - charge, spread)

    def charges(self, signs: Floats) -> Floats:
        """Shape (K,). The most that each arm's unknown rewards could lower its signed total."""
        return self.totals.unknown * self.reach.against(signs)

    @property
    def stand_in_drops(self) -> Floats:
        """Shape (K,). With no range, what each arm's largest term is taken to be. Else 0."""
        return self.totals.heaviest * (0.0 if self.reach.sigmas is None else self.reach.sigmas)

    def spread_of_sets(self, squares: Floats, drop: Floats, stand_in_drop: Floats) -> Spread:
        spread = Spread(squares, drop * squares, drop, self._units.of_sets)
        return spread if self.reach.sigmas is None else _without_range(spread, stand_in_drop)

    def squares_along(self, sets: Challengers, signs: Floats) -> Floats:
        """Shape (C,). An upper bound on Σ (y·(u - m))² for each signed set y.

        Where products are not known, Cauchy-Schwarz gives both (Σ √Q_kk)² and overlap·Σ Q_kk, where
        the overlap is the most arms of y that one round can play.
        """
        loose, products = self.totals.loose, self.totals.products
        squares = np.zeros(len(sets))
        if loose.any():
            overlap = np.minimum(sets.sizes, self.design.largest_action).astype(float)
            if self.design.are_exclusive:
                raised = sets.total((signs > 0).astype(float))
                overlap = np.minimum(overlap, np.maximum(raised, sets.sizes - raised))
            squares += np.minimum(sets.total(np.sqrt(loose)) ** 2, overlap * sets.total(loose))
        if products is not None:
            rows = sets.as_rows(signs)
            squares += np.maximum((rows @ products * rows).sum(axis=1), 0)
        return squares

    @property
    def _level_share(self) -> float:
        slots = self.design.page_slots or 1
        return (slots - 1) / slots

    def _pair_sums(self, first: Ints, second: Ints) -> PairSums:
        sums = PairSums.of(self._scores, first, second, self.design.are_exclusive)
        table = None if self._folded is None else self._folded.pairs
        return sums if table is None else sums + table.take(first, second)


def _with_offsets(squares: Floats, offset_squares: Floats | float) -> Floats:
    """Σ (a + b)², at most, from Σ a² and Σ b²."""
    if not np.any(offset_squares):
        return squares
    return np.asarray((np.sqrt(squares) + np.sqrt(np.maximum(offset_squares, 0))) ** 2)


def _without_range(spread: Spread, drop: Floats) -> Spread:
    """The bound then needs no cubes if the errors are symmetric, and is asymptotic if not."""
    return Spread(spread.squares + drop**2, np.zeros(len(drop)), drop, spread.scale)


def largest_correlation(products: Floats) -> float:
    """λ, such that yᵀQy ≤ λ·Σ y²·Q_kk: the greatest eigenvalue of Q's correlation matrix."""
    scales = ratio(np.ones(len(products)), np.sqrt(products.diagonal()))
    return float(np.linalg.eigvalsh(products * scales * scales[:, None])[-1]) * (1 + 1e-9)
