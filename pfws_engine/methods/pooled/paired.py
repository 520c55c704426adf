"""The box, with a second test of swaps whose arms were played together.

Rounds are independent, and an action is chosen before its rewards are drawn. So one pair's
differences are independent draws with the mean μᵢ - μⱼ, within plus or minus the range, and get a
bound as one bounded arm would. No two pairs' evidence is multiplied.

The pairs take δ/4, which leaves the box the threshold ln(K/(¾δ)). Only the swaps of an arm outside
the best action with one inside it can mislead, so they share it: Σ dr over groups or blocks with d
chosen and r unchosen arms, or K²/4 for listed actions. Each swap's gain is then at most the lesser
of its two bounds, and ε is split as usual. Challengers that are not swaps, and structures that are
searched, have only the box. So do Gaussian rewards, since the difference of two dependent Gaussians
need not be Gaussian.
"""

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Action, Floats, Ints, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.base import Verdict
from pfws_engine.methods.pooled.box import Margins, box_margins, known_challengers, verdict_on
from pfws_engine.methods.pooled.epsilon import split_epsilon
from pfws_engine.methods.pooled.hypotheses import PooledHypotheses
from pfws_engine.methods.pooled.intervals import confidence_bounds
from pfws_engine.methods.pooled.pairs import pair_index
from pfws_engine.rewards.base import RewardModel
from pfws_engine.rewards.bounded import Bounded, BoundedSpec
from pfws_engine.structures.base import Matroid, Structure

NEWTON_STEPS = 2


def can_pair(structure: Structure, model: RewardModel) -> bool:
    """Whether the differences have a range, fit in the state, and have swaps to test."""
    is_small = structure.size <= limits.MAX_PAIRED_ARMS
    is_listed = is_small and (isinstance(structure, Matroid) or structure.listed is not None)
    return is_listed and model.has_range


def paired_test(
    hypotheses: PooledHypotheses, candidates: tuple[Action, ...], budget: int
) -> Verdict:
    """Bound each swap's gain by the box, or by the differences of its two arms if that is less."""
    margins = _margins(hypotheses, known_challengers(hypotheses, candidates))
    return verdict_on(margins, hypotheses, candidates)


def _margins(hypotheses: PooledHypotheses, sets: Challengers) -> Margins:
    boxed = box_margins(hypotheses, sets)
    # The box's worst case, if it has one, comes after `sets`.
    gaps, radii = boxed.gaps[: len(sets)].copy(), boxed.radii[: len(sets)].copy()
    swaps, paired_gaps, paired_radii = _paired(hypotheses, sets, radii > gaps)
    tighter = paired_radii - paired_gaps < (radii - gaps)[swaps]
    if not tighter.any():
        return boxed
    gaps[swaps[tighter]], radii[swaps[tighter]] = paired_gaps[tighter], paired_radii[tighter]
    if not isinstance(hypotheses.structure, Matroid):
        return Margins(sets, gaps, radii, hypotheses.epsilon)
    slack, gain = split_epsilon(hypotheses, sets, radii - gaps)
    is_tighter = gain < (boxed.radii - boxed.gaps).max()
    return Margins(sets, gaps, radii, slack) if is_tighter else boxed


def _paired(
    hypotheses: PooledHypotheses, sets: Challengers, wanted: Mask
) -> tuple[Ints, Floats, Floats]:
    """The `wanted` sets that are swaps with paired rewards, and their gaps and radii."""
    pairs, threshold = hypotheses.pairs, hypotheses.threshold.second
    if pairs is None or threshold is None:
        return np.zeros(0, dtype=np.intp), np.zeros(0), np.zeros(0)
    swaps = (wanted & (sets.sizes == 2) & (sets.total(hypotheses.signs) == 0)).nonzero()[0]
    arms = sets.arms[sets.starts[swaps] + [[0], [1]]]
    index, signs = pair_index(*arms), hypotheses.signs[arms.max(axis=0)]
    seen = pairs.count[index] > 0
    swaps, index, signs = swaps[seen], index[seen], signs[seen]
    if not len(swaps):
        return swaps, np.zeros(0), np.zeros(0)
    width = hypotheses.fit.model.high - hypotheses.fit.model.low
    model = Bounded(BoundedSpec.model_construct(model="bounded", low=-width, high=width))
    fit = model.fit(pairs.take(index), sigma_threshold=0.0)
    bounds = confidence_bounds(fit, fit.mixture(signs), signs, threshold.base, NEWTON_STEPS)
    return swaps, signs * fit.mean, np.maximum(signs * (fit.mean - bounds), 1e-100)
