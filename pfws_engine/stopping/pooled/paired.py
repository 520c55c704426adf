"""The box, with a second test of swaps whose arms were played together.

See "Correlated arms" in docs/stopping.md.
"""

import math
from dataclasses import replace

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask
from pfws_engine.definition import limits
from pfws_engine.estimation.intervals import confidence_bounds
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.pairs import PairedTally, pair_index
from pfws_engine.estimation.tally import Tally
from pfws_engine.rewards.base import RewardModel
from pfws_engine.rewards.bounded import Bounded, BoundedSpec
from pfws_engine.state import State
from pfws_engine.stopping.pooled.box import BoxRule, Margins
from pfws_engine.stopping.pooled.epsilon import split_epsilon
from pfws_engine.stopping.pooled.hypotheses import Hypotheses
from pfws_engine.structures.base import Matroid, Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.shares import PooledShares
from pfws_engine.structures.union import UnionBound

# Of δ. Where arms do come in pairs, their test is the quicker even with the smaller share.
PAIRED_SHARE = 0.25
NEWTON_STEPS = 2


class PairedRule(BoxRule):
    """Bounds each swap's gain by the box, or by the differences of its two arms if that is less."""

    @staticmethod
    def serves(structure: Structure, model: RewardModel) -> bool:
        """Whether the differences have a range, fit in the state, and have swaps to test."""
        is_small = structure.size <= limits.MAX_PAIRED_ARMS
        is_listed = is_small and (isinstance(structure, Matroid) or structure.listed is not None)
        return is_listed and math.isfinite(model.high)

    @staticmethod
    def union_bound(structure: Structure, epsilon: float) -> UnionBound:
        """One more bound for each swap of an arm outside the best action with one inside it."""
        swaps = int(structure.contested.sum()) ** 2 // 4
        if isinstance(structure, Matroid):
            swaps = structure.swap_count
        paired = UnionBound(math.log(max(swaps, 1)))
        return BoxRule.union_bound(structure, epsilon).sharing(PAIRED_SHARE, paired)

    @staticmethod
    def union_after_changes(shares: PooledShares) -> UnionBound:
        paired = UnionBound(shares.of_swap())
        return BoxRule.union_after_changes(shares).sharing(PAIRED_SHARE, paired)

    def after_change(self, tally: Tally, issued: int, is_addition: bool, patient: bool) -> Tally:
        """The pairs grow as the square of the arms, so past the limit they are dropped."""
        kept = tally if self.tally_type is PairedTally else Tally(tally.plain)
        return kept.padded(self.structure.size)

    def hypotheses(self, state: State) -> Hypotheses:
        hypotheses, tally = super().hypotheses(state), state.tally
        # An addition can make the actions too many to list, which leaves only the box.
        if isinstance(tally, PairedTally) and self.serves(self.structure, self.model):
            return replace(hypotheses, pairs=tally.pairs)
        return hypotheses

    def _margins(self, hypotheses: Hypotheses, sets: Challengers) -> Margins:
        boxed = super()._margins(hypotheses, sets)
        # The box's worst case, if it has one, comes after `sets`.
        gaps, radii = boxed.gaps[: len(sets)].copy(), boxed.radii[: len(sets)].copy()
        swaps, paired_gaps, paired_radii = self._paired(hypotheses, sets, radii > gaps)
        tighter = paired_radii - paired_gaps < (radii - gaps)[swaps]
        if not tighter.any():
            return boxed
        gaps[swaps[tighter]], radii[swaps[tighter]] = paired_gaps[tighter], paired_radii[tighter]
        if not isinstance(self.structure, Matroid):
            return Margins(sets, gaps, radii, self.epsilon)
        slack, gain = split_epsilon(hypotheses, sets, radii - gaps)
        is_tighter = gain < (boxed.radii - boxed.gaps).max()
        return Margins(sets, gaps, radii, slack) if is_tighter else boxed

    def _paired(
        self, hypotheses: Hypotheses, sets: Challengers, wanted: Mask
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
        width = self.model.high - self.model.low
        model = Bounded(BoundedSpec.model_construct(model="bounded", low=-width, high=width))
        fit = model.fit(Moments(pairs.count[index], pairs.mean[index], pairs.squares[index]))
        bounds = confidence_bounds(fit, fit.mixture(signs), signs, threshold.base, NEWTON_STEPS)
        return swaps, signs * fit.mean, np.maximum(signs * (fit.mean - bounds), 1e-100)
