"""The null hypotheses that a stop must reject: "this challenger beats the leader by ε or more"."""

from dataclasses import dataclass

from pfws_engine.arrays import Floats, Mask
from pfws_engine.estimation.moments import Moments
from pfws_engine.evidence.mixture import Mixture
from pfws_engine.rewards.base import Fit
from pfws_engine.stopping.base import Comparisons
from pfws_engine.stopping.pooled.boundaries import Threshold
from pfws_engine.structures.base import Structure
from pfws_engine.structures.challengers import Challengers


@dataclass(frozen=True, slots=True, eq=False)
class Hypotheses:
    """One hypothesis for each challenger of one leader, with the data to test any of them.

    Attributes:
        structure: The actions.
        fit: The reward model's estimates.
        scores: Shape (K,). The means, negated when minimising, so that more is better.
        leader: Shape (K,). The action with the greatest total score.
        signs: Shape (K,). +1 where a higher mean helps the leader, and otherwise -1.
        epsilon: How much better than the leader a challenger may be.
        mixture: Gives the log-evidence ln E against a hypothesis.
        threshold: What ln E must reach.
        pairs: The differences of rewards that came together, if the rule keeps them.
    """

    structure: Structure
    fit: Fit
    scores: Floats
    leader: Mask
    signs: Floats
    epsilon: float
    mixture: Mixture
    threshold: Threshold
    pairs: Moments | None = None

    def gaps(self, sets: Challengers) -> Floats:
        """Shape (C,). The leader's estimated advantage: Σ sign·mean over the arms that differ."""
        return sets.total(self.signs * self.fit.mean)

    def variances(self, sets: Challengers) -> Floats:
        """Shape (C,). Each gap's variance: Σ σ²/N over the arms that differ."""
        return sets.total(self.fit.variance_of_mean)

    def approximate_evidence(self, sets: Challengers) -> Floats:
        """Shape (C,). (gap + ε)²/(2·variance) - n·per_arm, to rank challengers cheaply."""
        statistics = (self.gaps(sets) + self.epsilon) ** 2 / (2 * self.variances(sets))
        return statistics - self.threshold.per_arm * sets.sizes

    def comparisons(
        self,
        sets: Challengers,
        effective_gaps: Floats,
        thresholds: Floats,
        closest: int,
        statistic: float,
    ) -> Comparisons:
        """A test's results, with the information fraction that they imply.

        ln E is about gap²/(2·variance) - overhead, and the variance falls as 1/rounds. So the
        fraction is gap²/(2·variance·(threshold + overhead)).
        """
        variance = self.fit.variance_of_mean[sets.differences(closest)].sum()
        needed = 2 * variance * (thresholds[closest] + self.mixture.overhead)
        fraction = float(effective_gaps[closest] ** 2 / needed)
        return Comparisons(sets, effective_gaps, thresholds, closest, statistic, fraction)
