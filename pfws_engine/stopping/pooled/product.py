"""The rule for independent arms. See "The test" in docs/stopping.md."""

import math

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action, lowest
from pfws_engine.stopping.base import Comparisons, Look
from pfws_engine.stopping.pooled.hypotheses import Hypotheses
from pfws_engine.stopping.pooled.rule import PooledRule, look_at
from pfws_engine.stopping.pooled.search import search
from pfws_engine.structures.base import Matroid, Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.shares import PooledShares
from pfws_engine.structures.union import UnionBound

SHORTLIST = 128  # tested exactly on every look; the rest only once these are all beaten
NEWTON_STEPS = 2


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
        comparisons = _compare(hypotheses, sets)
        if not candidates:
            return look_at(hypotheses, comparisons, candidates, stop=comparisons.all_beaten)
        if not comparisons.all_beaten or budget == 0:
            return look_at(hypotheses, comparisons, candidates)

        # The candidates are all beaten. Only the search's lower bound speaks for the other actions.
        bounds = search(hypotheses, budget, target=hypotheses.threshold.base)
        stop = bounds.lower >= hypotheses.threshold.base
        candidates = tuple(dict.fromkeys([*candidates, as_action(bounds.challenger)]))
        comparisons = _compare(hypotheses, Challengers.of_actions(hypotheses.leader, candidates))
        unfinished = comparisons.all_beaten and not stop
        return look_at(hypotheses, comparisons, candidates, stop=stop, search_unfinished=unfinished)


def _compare(hypotheses: Hypotheses, sets: Challengers) -> Comparisons:
    """Rank the challengers by a normal approximation, and test the closest of them exactly."""
    mixture, threshold = hypotheses.mixture, hypotheses.threshold
    gaps, variances = hypotheses.gaps(sets), hypotheses.variances(sets)
    slack = np.full(len(sets), hypotheses.epsilon)
    if hypotheses.epsilon > 0 and isinstance(hypotheses.structure, Matroid):
        slack = _split_epsilon(hypotheses, sets, gaps, variances)
    thresholds = threshold.base + threshold.per_arm * sets.sizes
    statistics = (gaps + slack) ** 2 / (2 * variances)

    tested = lowest(statistics - thresholds, SHORTLIST)
    shortlist = sets if len(tested) == len(sets) else sets.take(tested)
    exact = mixture.log_evidence(shortlist, slack[tested])
    thresholds[tested[exact.argmin()]] -= threshold.relief
    if len(tested) < len(sets) and (exact >= thresholds[tested]).all():
        tested, exact = np.arange(len(sets)), mixture.log_evidence(sets, slack)

    worst = (exact - thresholds[tested]).argmin()
    statistics[tested] = np.minimum(statistics[tested], exact + mixture.overhead)
    effective_gaps = np.sqrt(2 * variances * np.maximum(statistics, 0))
    return hypotheses.comparisons(
        sets, effective_gaps, thresholds, int(tested[worst]), float(exact[worst])
    )


def _split_epsilon(
    hypotheses: Hypotheses, swaps: Challengers, gaps: Floats, variances: Floats
) -> Floats:
    """Each swap's part of ε, with shape (C,).

    Giving every swap all of ε is invalid, since small gains add up: ten slots could each lose
    0.9ε. The best action is reached by swaps that drop distinct arms and add distinct arms. So any
    split of ε among the dropped arms, or among the added ones, is valid. This one is in proportion
    to the slack that each arm's hardest swap still needs.
    """
    mixture, threshold = hypotheses.mixture, hypotheses.threshold.base
    needed = np.sqrt(2 * (threshold + mixture.overhead) * variances) - gaps
    hardest = lowest(-needed, SHORTLIST)
    refined = mixture.slack_to_reach(swaps.take(hardest), threshold, needed[hardest], NEWTON_STEPS)
    needed[hardest] = np.where(np.isfinite(refined), refined, needed[hardest])

    splits = []
    for arms in (swaps.arms[::2], swaps.arms[1::2]):  # the dropped arms, then the added ones
        # Where nothing is needed, the tiny equal start splits ε evenly.
        needs = np.zeros(len(hypotheses.leader))
        needs[arms] = 1e-9 * hypotheses.epsilon + 1e-100
        np.maximum.at(needs, arms, needed)
        splits.append((float(needs.sum()), needs[arms]))
    total, parts = min(splits, key=lambda split: split[0])
    return hypotheses.epsilon * (parts / total)
