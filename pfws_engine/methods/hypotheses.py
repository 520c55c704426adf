"""The null hypotheses that a stop must reject: "this challenger beats the leader by ε or more"."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.structures.base import Structure


@dataclass(frozen=True, slots=True, eq=False)
class LinearBounds:
    """For each of C sets, ln E(S) ≥ constant + Σ_S costs, which holds for every set S.

    Attributes:
        constants: Shape (C,).
        costs: Shape (C, K).
        can_tighten: Shape (C,). Whether a bound that is not `eased` would suit its own set better.
    """

    constants: Floats
    costs: Floats
    can_tighten: Mask


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Hypotheses(ABC):
    """One hypothesis for each challenger of one leader. `candidates` and `search` work on these.

    Attributes:
        structure: The actions.
        scores: Shape (K,). The means, negated when minimising, so that more is better.
        variance_of_means: Shape (K,). Roughly, their variances.
        leader: Shape (K,). The action under test.
        signs: Shape (K,). +1 where a higher mean helps the leader, and otherwise -1.
        epsilon: How much better than the leader a challenger may be.
        threshold: What the log-evidence ln E against a hypothesis must reach.
    """

    structure: Structure
    scores: Floats
    variance_of_means: Floats
    leader: Mask
    signs: Floats
    epsilon: float
    threshold: UnionBound

    @abstractmethod
    def log_evidence(self, sets: Challengers) -> Floats:
        """Shape (C,). ln E against each challenger."""

    @abstractmethod
    def linear_bounds(self, sets: Challengers, wanted: Floats, eased: Mask) -> LinearBounds:
        """Bounds that are tight near each of `sets`.

        One that is tight for a well-beaten challenger is poor for the others. So for the `eased`
        sets, it is taken where ln E would only just reach `wanted`. Both have shape (C,).
        """

    def gaps(self, sets: Challengers) -> Floats:
        """Shape (C,). The leader's estimated advantage."""
        return sets.total(self.scores * (2.0 * self.leader - 1))

    def variances(self, sets: Challengers) -> Floats:
        """Shape (C,). Each gap's variance, if the arms on which it differs are independent."""
        return sets.total(self.variance_of_means)

    def approximate_evidence(self, sets: Challengers) -> Floats:
        """Shape (C,). (gap + ε)²/(2·variance) - n·per_arm, to rank challengers cheaply."""
        statistics = np.maximum(self.gaps(sets) + self.epsilon, 0) ** 2 / (2 * self.variances(sets))
        return np.asarray(statistics - self.threshold.per_arm * sets.sizes)
