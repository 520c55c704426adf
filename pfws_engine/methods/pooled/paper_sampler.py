"""The `pfws_paper` sampler. docs/internals/method.md lists where it departs from the paper."""

import math

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Action, Floats, as_action
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.errors import InvalidInput
from pfws_engine.methods.base import Look
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.horizon import Horizon
from pfws_engine.methods.pooled.deck import Deck
from pfws_engine.methods.pooled.sampler import Sampler
from pfws_engine.structures.base import Structure

OPENING_PASSES = 4
MOST_PICKS = 32  # every round needs a gradient of its own, so a deck must be short


class PaperSampler(Sampler):
    """Algorithm 2 of the paper (P-FWS), with the schedule of its Theorem 4."""

    relative_cost = 30

    def __init__(self, structure: Structure, exploration: Structure) -> None:
        if structure.size > limits.MAX_PAPER_ARMS:
            raise InvalidInput(f"pfws_paper takes at most {limits.MAX_PAPER_ARMS} arms; use pfws")
        super().__init__(structure, exploration)

    def first_deck(self) -> Deck:
        return Deck.of(self.exploration.unit_cover, OPENING_PASSES)

    def next_deck(self, so_far: Counts, look: Look, demand: int, rng: np.random.Generator) -> Deck:
        horizon = Horizon.of(self.exploration, so_far, demand)
        if look.comparisons is None:
            return Deck.covering(horizon)
        sets, cover = look.comparisons.challengers, self.exploration.unit_cover
        gaps = sets.total(np.where(look.leader, look.scores, -look.scores)) + look.epsilon

        # Forced exploration: whenever issued/|X₀| reaches a square, and for as long as
        # max(1/smallest gap, largest mean) exceeds √t.
        next_square = math.isqrt(so_far.assigned // len(cover)) + 1
        until_forced = next_square**2 * len(cover) - 1 - so_far.assigned
        root = math.sqrt(horizon.rounds)
        if until_forced == 0 or gaps.min() * root < 1 or np.abs(look.scores).max() > root:
            return Deck.of(cover)

        actions: list[Action] = []
        counts, first = look.counts + so_far.pending, horizon.rounds + 1
        for t in range(first, first + min(horizon.length, until_forced, MOST_PICKS)):
            allocations = _perturbed(counts / (t - 1), t, len(cover), rng)
            action = self.exploration.best(
                _smoothed_gradient(sets, gaps, look.reward_variances, allocations)
            )
            counts = counts + action
            actions.append(as_action(action))
        return Deck.of(actions)


def _perturbed(allocation: Floats, t: int, cover_size: int, rng: np.random.Generator) -> Floats:
    """Shape (nₜ, K). Uniform draws from the ball of radius ηₜ around ω (equation 10)."""
    radius, draws, size = 1 / (4 * math.sqrt(t * cover_size)), math.ceil(t**0.25), len(allocation)
    # A point on a sphere two dimensions higher, projected down, is uniform in the ball.
    points = rng.standard_normal((draws, size + 2))
    in_ball = points[:, :size] / np.sqrt((points**2).sum(axis=1, keepdims=True))
    # Lost feedback can leave an allocation below the radius, which the paper rules out.
    return np.asarray(np.maximum(allocation + radius * in_ball, allocation / 2))


def _smoothed_gradient(
    sets: Challengers, gaps: Floats, reward_variances: Floats, allocations: Floats
) -> Floats:
    """Shape (K,). The gradient of the closest challenger's f, averaged over `allocations`.

    With V = Σ σ²/ω and f = gap²/(2V), ∂f/∂ω = (gap/V)²·σ²/(2ω²) on the challenger's arms
    (equation 6).
    """
    variances = sets.total(reward_variances / allocations)
    gradient = np.zeros(len(reward_variances))
    for draw, closest in enumerate((gaps**2 / variances).argmin(axis=1).tolist()):
        arms = sets.differences(closest)
        alpha = gaps[closest] / variances[draw, closest]
        gradient[arms] += (alpha / allocations[draw, arms]) ** 2
    return gradient * reward_variances / (2 * len(allocations))
