"""The test for correlated arms: the leader must hold with every arm at its least helpful limit."""

import numpy as np

from pfws_engine.estimation.intervals import limits
from pfws_engine.stopping.contest import Contest
from pfws_engine.stopping.findings import Verdict
from pfws_engine.structures.challengers import Challengers


def judge(contest: Contest, known: Challengers, direction: float) -> Verdict:
    """One oracle call finds the worst case among all actions, which joins the `known` ones."""
    edges = limits(contest.fit, contest.mixture, contest.signs, contest.bar)
    radii = np.where(contest.structure.contested, contest.signs * (contest.fit.mean - edges), 0)
    radii = np.clip(radii, 1e-100, 1e100)
    # A huge mean that all actions share would round the others away.
    scores = contest.scores * contest.structure.contested
    worst = contest.structure.best(scores - direction * contest.signs * radii)
    sets = known + Challengers.against(contest.leader, worst[None])
    # The square of this ratio grows like the number of rounds, and reaches 1 at the stop.
    cleared = np.maximum(contest.gaps(sets) + contest.epsilon, 0) / sets.total(radii)
    closest = int(cleared.argmin())
    scale = np.sqrt(2 * (contest.bar + contest.mixture.overhead) * contest.variances(sets))
    statistic = contest.bar * min(float(cleared[closest]), 1e6) ** 2
    margins = np.minimum(cleared, 1e6) * scale
    return Verdict(sets, margins, np.full(len(sets), contest.bar), closest, statistic)
