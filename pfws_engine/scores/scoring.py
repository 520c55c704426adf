"""How a round's rewards become a score u for every arm, played or not.

For the difference y of two actions, y·u has the expectation of their true difference at that
moment. These are augmented inverse-probability scores. See "Scores" in docs/stopping.md.
"""

import math
from dataclasses import replace

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.estimation.moments import Moments, ratio
from pfws_engine.scores.guesses import shrunk
from pfws_engine.scores.rounds import Rounds
from pfws_engine.scores.variation import Variation
from pfws_engine.structures.base import Structure
from pfws_engine.structures.groups import Groups

MOST_JOINT_ARMS = 200  # past this, Q's cross terms would make the state too large to save often
SPARE_PASSES = 2  # beyond ln K passes through the cover, the pilot misses an arm once in e² runs
SHORTEST_PILOT = 32  # rounds


class Scoring:
    """For a reward r_k from each played arm: u_k = m_k + [k played]·(r_k - m_k)/p_k.

    Attributes:
        size: The number of arms, K.
        used: Shape (K,). The arms that may be played.
        first_weights: Shape (K,). 1/p under the first deck.
        pilot: How many rounds serve only to make the first guess.
        largest_action: The most arms that one round can play.
        has_cross_terms: Whether all of Q is kept.
        level_share: κ, the share of a round's residual that every arm's score loses.
    """

    level_share = 0.0

    def __init__(self, exploration: Structure, first_weights: Floats) -> None:
        self.size, self.used = exploration.size, exploration.used
        self.first_weights = first_weights
        passes = math.ceil(math.log(self.size) + SPARE_PASSES)
        self.pilot = max(passes * len(exploration.cover), SHORTEST_PILOT)
        self.largest_action = int(exploration.best(np.ones(self.size)).sum())
        self.has_cross_terms = self.largest_action > 1 and self.size <= MOST_JOINT_ARMS

    def rough_means(self, plain: Moments) -> Floats:
        """Shape (K,). Means that sum to an action's value, to show until there are scores."""
        return plain.mean

    def guess(self, plain: Moments, scored: tuple[Floats, Floats] | None = None) -> Floats:
        """Shape (K,). A guess m, from the rewards' moments.

        `scored` is each arm's mean score and its variance, if most of the rewards have scores.
        """
        seen, rewards = plain.count > 0, plain.count.sum()
        if not rewards:
            return np.zeros(self.size)
        guess = np.full(self.size, plain.mean[seen].mean())
        noise = plain.squares.sum() / max(rewards - seen.sum(), 1) / plain.count[seen]
        guess[seen] += shrunk(plain.mean[seen] - guess[seen], noise)
        return guess

    def predicted(self, guess: Floats) -> tuple[Floats, Floats]:
        """Each with shape (K,). The least and greatest reward that `guess` expects of each arm."""
        return guess, guess

    def residuals(self, rounds: Rounds, guessed: Floats) -> Floats:
        """Shape (E,). Each reward less its prediction. `guessed` is m for each entry's arm."""
        return rounds.rewards - guessed

    def sums(self, rounds: Rounds, residuals: Floats, cohorts: Ints, count: int) -> Floats:
        """Shape (count, K). Σ (u - m) in each cohort, where row i is in `cohorts[i]`."""
        cells = rounds.expand(cohorts * self.size) + rounds.arms
        terms = rounds.expand(rounds.times) * rounds.weights * residuals
        return np.bincount(cells, terms, count * self.size).astype(float).reshape(count, -1)

    def variation(self, rounds: Rounds, residuals: Floats) -> Variation:
        """Σ (u - m)(u - m)ᵀ. Parts of rounds lack the rewards that their cross terms need."""
        whole = (rounds.parts == 1) & self.has_cross_terms
        if whole.all():
            cubes = self._per_arm(rounds, residuals, power=3)
            return Variation(self._joint(rounds, residuals), np.zeros(self.size), cubes)
        entries = rounds.expand(whole)
        loose = self.loose(rounds.only(~whole), residuals[~entries])
        if not whole.any():
            return loose
        return self.variation(rounds.only(whole), residuals[entries]) + loose

    def loose(self, rounds: Rounds, residuals: Floats) -> Variation:
        """Like `variation`, without any cross terms."""
        squares, cubes = (self._per_arm(rounds, residuals, power) for power in (2, 3))
        return Variation(None, squares, cubes)

    def _per_arm(self, rounds: Rounds, residuals: Floats, power: int) -> Floats:
        terms = rounds.weights**power * squared_residuals(rounds, residuals)
        return np.bincount(rounds.arms, terms, self.size).astype(float)

    def _joint(self, rounds: Rounds, residuals: Floats) -> Floats:
        rows = rounds.table(rounds.weights * residuals, self.size) * np.sqrt(rounds.times)[:, None]
        within = np.bincount(rounds.arms, rounds.weights**2 * rounds.squares, self.size)
        return np.asarray(rows.T @ rows + np.diag(within))


class PageScoring(Scoring):
    """For one reward r from a page of d slots, each drawn on its own and with one pick.

        u_k = m_k + ([k played]/p_k - κ)·(r - Σ_page m), where κ = (d - 1)/d

    κ cancels in any difference. It makes a page's scores sum to its value, if effects add up.
    """

    def __init__(self, slots: Groups, first_weights: Floats) -> None:
        super().__init__(slots, first_weights)
        self.slots, self._count = slots, self.largest_action
        self.level_share = (self._count - 1) / self._count

    def rough_means(self, plain: Moments) -> Floats:
        return plain.mean - (self._count - 1) * self.guess(plain)

    def guess(self, plain: Moments, scored: tuple[Floats, Floats] | None = None) -> Floats:
        """A variant's plain mean mixes in what the other slots showed, so it gives only a level."""
        if scored is None:
            level = ratio(plain.count @ plain.mean, plain.count.sum())
            return np.full(self.size, level / self._count)
        (means, noise), slot_of = scored, self.slots.group_of
        levels = np.bincount(slot_of, means * self.slots.even_shares)[slot_of]
        return levels + shrunk(means - levels, noise)

    def predicted(self, guess: Floats) -> tuple[Floats, Floats]:
        lowest, highest = (guess[self.slots.best(side * guess)].sum() for side in (-1, 1))
        return np.full(self.size, lowest), np.full(self.size, highest)

    def residuals(self, rounds: Rounds, guessed: Floats) -> Floats:
        pages: Floats = guessed.reshape(-1, self._count).sum(axis=1)
        return rounds.rewards - pages.repeat(self._count)

    def sums(self, rounds: Rounds, residuals: Floats, cohorts: Ints, count: int) -> Floats:
        # Each of a round's d entries holds its residual.
        terms = rounds.expand(rounds.times) * residuals / self._count
        levels = np.bincount(rounds.expand(cohorts), terms, count)
        return super().sums(rounds, residuals, cohorts, count) - self.level_share * levels[:, None]

    def loose(self, rounds: Rounds, residuals: Floats) -> Variation:
        level = float(squared_residuals(rounds, residuals).sum()) / self._count
        return replace(super().loose(rounds, residuals), level=level)

    def _joint(self, rounds: Rounds, residuals: Floats) -> Floats:
        sizes = np.sqrt(squared_residuals(rounds, residuals)[:: self._count, None])
        rows = (rounds.table(rounds.weights, self.size) - self.level_share) * sizes
        return np.asarray(rows.T @ rows)


def squared_residuals(rounds: Rounds, residuals: Floats) -> Floats:
    """Shape (E,). Σ (reward - prediction)² over the rounds that each entry stands for."""
    return np.asarray(rounds.expand(rounds.times) * residuals**2 + rounds.squares)
