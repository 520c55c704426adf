"""The test for independent arms: each challenger against the product of its arms' e-values."""

import numpy as np

from pfws_engine.arrays import Floats, lowest
from pfws_engine.stopping.contest import Contest
from pfws_engine.stopping.findings import Verdict
from pfws_engine.structures.base import Matroid
from pfws_engine.structures.challengers import Challengers

SHORTLIST = 128  # tested exactly on every look; the rest only once these are all beaten
REFINEMENTS = 2


def judge(contest: Contest, sets: Challengers) -> Verdict:
    gaps, variances = contest.gaps(sets), contest.variances(sets)
    slack = np.full(len(sets), contest.epsilon)
    if contest.epsilon > 0 and isinstance(contest.structure, Matroid):
        slack = _share_epsilon(contest, sets, gaps, variances)
    thresholds = contest.bar + contest.bar_per_arm * sets.sizes
    statistics = (gaps + slack) ** 2 / (2 * variances)

    tested = lowest(statistics - thresholds, SHORTLIST)
    shortlist = sets if len(tested) == len(sets) else sets.take(tested)
    exact = contest.mixture.log_evidence(shortlist, slack[tested])
    thresholds[tested[exact.argmin()]] -= contest.relief
    if len(tested) < len(sets) and (exact >= thresholds[tested]).all():
        tested, exact = np.arange(len(sets)), contest.mixture.log_evidence(sets, slack)

    worst = (exact - thresholds[tested]).argmin()
    statistics[tested] = np.minimum(statistics[tested], exact + contest.mixture.overhead)
    margins = np.sqrt(2 * variances * np.maximum(statistics, 0))
    return Verdict(sets, margins, thresholds, int(tested[worst]), float(exact[worst]))


def _share_epsilon(contest: Contest, swaps: Challengers, gaps: Floats, variances: Floats) -> Floats:
    """Each swap's part of ε. Testing every swap with all of it is invalid: small gains add up.

    The best action is reached by swaps that drop distinct arms and add distinct arms. So any split
    of ε among the dropped arms, or among the added ones, is valid; this one follows their needs.
    """
    needed = np.sqrt(2 * (contest.bar + contest.mixture.overhead) * variances) - gaps
    neediest = lowest(-needed, SHORTLIST)
    refined = contest.mixture.slack_to_reach(
        swaps.take(neediest), contest.bar, needed[neediest], REFINEMENTS
    )
    needed[neediest] = np.where(np.isfinite(refined), refined, needed[neediest])

    options = []
    for owners in (swaps.arms[::2], swaps.arms[1::2]):
        # Where nothing is needed, the tiny equal start splits ε evenly.
        needs = np.zeros(len(contest.leader))
        needs[owners] = 1e-9 * contest.epsilon + 1e-100
        np.maximum.at(needs, owners, needed)
        options.append((float(needs.sum()), needs[owners]))
    total, parts = min(options, key=lambda option: option[0])
    return contest.epsilon * (parts / total)
