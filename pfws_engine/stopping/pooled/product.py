"""The rule for independent arms. See "The test" in docs/stopping.md."""

import math

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action, lowest
from pfws_engine.stopping.base import Comparisons, Look
from pfws_engine.stopping.pooled.epsilon import share_epsilon
from pfws_engine.stopping.pooled.hypotheses import Hypotheses
from pfws_engine.stopping.pooled.rule import PooledRule, look_at
from pfws_engine.stopping.pooled.search import search
from pfws_engine.structures.base import Matroid, Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.shares import PooledShares
from pfws_engine.structures.union import UnionBound

SHORTLIST = 128  # tested exactly on every look; the rest only once these are all beaten


class ProductRule(PooledRule):
    """Tests each challenger with the product of the e-values of the arms on which it differs."""

    allows_correlation = False

    @staticmethod
    def union_bound(structure: Structure, epsilon: float) -> UnionBound:
        union = structure.union_bound(with_epsilon=epsilon > 0)
        if epsilon == 0 and union == UnionBound(0.0):
            # Of two actions that tie, either could be named by chance, so each gets half of δ.
            return UnionBound(math.log(2))
        return union

    @staticmethod
    def union_after_changes(shares: PooledShares) -> UnionBound:
        return shares.of_challengers()

    def _test(
        self, hypotheses: Hypotheses, sets: Challengers, candidates: tuple[Action, ...], budget: int
    ) -> Look:
        if self.epsilon > 0 and isinstance(self.structure, Matroid):
            terms = share_epsilon(hypotheses, sets)
            comparisons = _compare(hypotheses, sets, terms.slack, terms.relief)
            stop = terms.suffice and comparisons.all_beaten
            return look_at(hypotheses, comparisons, (), stop=stop)
        comparisons = _compare(hypotheses, sets, self.epsilon)
        if not candidates:
            return look_at(hypotheses, comparisons, candidates, stop=comparisons.all_beaten)
        if not comparisons.all_beaten or budget == 0:
            return look_at(hypotheses, comparisons, candidates)

        # The candidates are all beaten. Only the search's lower bound speaks for the other actions.
        bounds = search(hypotheses, budget, target=hypotheses.threshold.base)
        stop = bounds.lower >= hypotheses.threshold.base
        candidates = tuple(dict.fromkeys([*candidates, as_action(bounds.challenger)]))
        sets = Challengers.of_actions(hypotheses.leader, candidates)
        comparisons = _compare(hypotheses, sets, self.epsilon)
        unfinished = comparisons.all_beaten and not stop
        return look_at(hypotheses, comparisons, candidates, stop=stop, search_unfinished=unfinished)


def _compare(
    hypotheses: Hypotheses, sets: Challengers, slack: Floats | float, relief: Floats | float = 0.0
) -> Comparisons:
    """Rank the challengers by a normal approximation, and test the closest of them exactly.

    At ε = 0 the threshold's relief goes to the one with least evidence. Otherwise `relief` says.
    """
    mixture, threshold = hypotheses.mixture, hypotheses.threshold
    gaps, variances = hypotheses.gaps(sets), hypotheses.variances(sets)
    slack = np.broadcast_to(slack, len(sets))
    thresholds = threshold.base + threshold.per_arm * sets.sizes - relief
    statistics = (gaps + slack) ** 2 / (2 * variances)

    tested = lowest(statistics - thresholds, SHORTLIST)
    shortlist = sets if len(tested) == len(sets) else sets.take(tested)
    exact = mixture.log_evidence(shortlist, slack[tested])
    if hypotheses.epsilon == 0:
        thresholds[tested[exact.argmin()]] -= threshold.relief
    if len(tested) < len(sets) and (exact >= thresholds[tested]).all():
        tested, exact = np.arange(len(sets)), mixture.log_evidence(sets, slack)

    worst = (exact - thresholds[tested]).argmin()
    statistics[tested] = np.minimum(statistics[tested], exact + mixture.overhead)
    effective_gaps = np.sqrt(2 * variances * np.maximum(statistics, 0))
    return hypotheses.comparisons(
        sets, effective_gaps, thresholds, int(tested[worst]), float(exact[worst])
    )
