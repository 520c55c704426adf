"""The test for independent arms.

Let S be the arms on which a challenger differs from the leader. Give each a sign s: +1 if a high
mean helps the leader, else -1. Minimising reverses the signs and leaves the rewards alone.

Each arm has a process M(μ): the wealth of a bet that its rewards overshoot μ in the direction s,
averaged over a prior on the bet's size. At the true mean, each new reward multiplies a bet's wealth
by at most 1 on average, whatever made the sampler choose that arm. So M is a supermartingale that
starts at 1. So is the product over S, and so is a weighted average of such products over a fixed
list of priors. By Ville's inequality, that average ever reaches m/δ with probability at most δ/m.

The true means are unknown. So each product is taken at its least, over all means by which the
challenger would win by ε. Lagrange duality bounds that from below:

    e = max over η ≥ 0 of  ηε + Σ_S g(η)          E = Σ over the priors of weight·exp(e)

Here η is the multiplier, and g is an arm's dual function: any lower bound on ln M(μ) + sημ over all
μ.

The stop needs E ≥ m/δ for every challenger. Any η is valid, so an inexact maximum only delays it,
as does leaving out the priors that add little. Here m is the length of the list of tests that share
δ.
"""

from functools import partial

import numpy as np

from pfws_engine.core.arrays import Action, Floats, lowest
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.base import Comparisons, Verdict
from pfws_engine.methods.pooled.epsilon import share_epsilon
from pfws_engine.methods.pooled.hypotheses import PooledHypotheses
from pfws_engine.methods.search import beats_every_action
from pfws_engine.structures.base import Matroid

SHORTLIST = 128  # tested exactly on every look; the rest only once these are all beaten


def product_test(
    hypotheses: PooledHypotheses, candidates: tuple[Action, ...], budget: int
) -> Verdict:
    """Test each challenger with the product of the e-values of the arms on which it differs."""
    compare = partial(_compare, hypotheses, slack=hypotheses.epsilon)
    if (sets := hypotheses.structure.challengers(hypotheses.leader)) is None:
        return beats_every_action(hypotheses, compare, candidates, budget)
    if hypotheses.epsilon > 0 and isinstance(hypotheses.structure, Matroid):
        terms = share_epsilon(hypotheses, sets)
        comparisons = _compare(hypotheses, sets, terms.slack)
        return Verdict(comparisons, terms.suffice and comparisons.all_beaten)
    comparisons = compare(sets)
    return Verdict(comparisons, comparisons.all_beaten)


def _compare(hypotheses: PooledHypotheses, sets: Challengers, slack: Floats | float) -> Comparisons:
    """Rank the challengers by a normal approximation, and test the closest of them exactly.

    The threshold's relief goes to the one with the least evidence.
    """
    mixture, threshold = hypotheses.mixture, hypotheses.threshold
    gaps, variances = hypotheses.gaps(sets), hypotheses.variances(sets)
    slack = np.broadcast_to(slack, len(sets))
    thresholds = threshold.base + threshold.per_arm * sets.sizes
    statistics = np.maximum(gaps + slack, 0) ** 2 / (2 * variances)

    tested = lowest(statistics - thresholds, SHORTLIST)
    shortlist = sets if len(tested) == len(sets) else sets.take(tested)
    exact = mixture.log_evidence(shortlist, slack[tested])
    thresholds[tested[exact.argmin()]] -= threshold.relief
    if len(tested) < len(sets) and (exact >= thresholds[tested]).all():
        tested, exact = np.arange(len(sets)), mixture.log_evidence(sets, slack)

    worst = (exact - thresholds[tested]).argmin()
    statistics[tested] = np.minimum(statistics[tested], exact + mixture.overhead)
    return hypotheses.comparisons(
        sets, np.maximum(statistics, 0), thresholds, int(tested[worst]), float(exact[worst])
    )
