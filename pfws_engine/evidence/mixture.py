"""The e-value E: the average of the bets' e-values, over F families and L scales."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.evidence.bets import Bets
from pfws_engine.structures.challengers import Challengers

# For two arms with like counts, a proven e-value has ln E ≈ gap²/(2·variance) - 3.1.
# This only steers sampling and searching; no stop rests on it.
MIXING_OVERHEAD = 3.1
CHUNK = 20_000  # entries evaluated at once, to bound memory


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation:
    """A mixture's evidence against C challengers.

    Attributes:
        log_evidence: Shape (C,). ln E.
        shares: Shape (F, L, C). Each bet's share of E.
        etas: Shape (F, L, C). Each bet's multiplier η.
    """

    log_evidence: Floats
    shares: Floats
    etas: Floats

    @property
    def slope(self) -> Floats:
        """Shape (C,). The derivative of ln E in the slack: Σ share·η."""
        return np.asarray((self.shares * self.etas).sum(axis=(0, 1)))


@dataclass(frozen=True, slots=True, eq=False)
class Mixture:
    """An average of e-values, which is an e-value too.

    Attributes:
        families: The F families of bets.
        overhead: Roughly how far ln E falls short of gap²/(2·variance).
    """

    families: Sequence[Bets]
    overhead: float = MIXING_OVERHEAD

    def evaluate(self, sets: Challengers, slack: Floats | float) -> Evaluation:
        """The evidence against "the challenger wins by `slack` or more", for each of C sets.

        ln E = ln mean exp(e), over the log-evidence e of every bet. `slack` is one number, or (C,).
        """
        results = np.array([family.maximise(sets, slack) for family in self.families])
        etas, logs = results[:, 0], results[:, 1]
        top = logs.max(axis=(0, 1))
        shares = np.exp(logs - top)
        total = shares.sum(axis=(0, 1))
        return Evaluation(top + np.log(total / _bet_count(logs)), shares / total, etas)

    def log_evidence(self, sets: Challengers, slack: Floats) -> Floats:
        """Shape (C,). Just the ln E of `evaluate`, in bounded memory."""
        if len(sets.arms) <= CHUNK:
            return self.evaluate(sets, slack).log_evidence
        parts = np.array_split(np.arange(len(sets)), min(len(sets.arms) // CHUNK + 1, len(sets)))
        return np.concatenate(
            [self.evaluate(sets.take(part), slack[part]).log_evidence for part in parts]
        )

    def slack_to_reach(self, sets: Challengers, goal: float, guess: Floats, steps: int) -> Floats:
        """Shape (C,). A slack at which ln E ≥ goal, by Newton's method from `guess`.

        ln E is convex in the slack, so every step lands at or above the least such slack. The
        result is infinite where `guess` is so low that ln E is flat.
        """
        slack, safe = guess, np.full(len(sets), np.inf)
        for _ in range(steps):
            at = self.evaluate(sets, slack)
            slope = at.slope
            rises = slope > 1e-100
            reached = slack + (goal - at.log_evidence) / np.where(rises, slope, 1)
            safe = np.minimum(safe, np.where(rises, reached, np.inf))
            slack = np.where(rises, reached, slack)
        return safe

    def linear_bounds(self, at: Evaluation, slack: float, size: int) -> tuple[Floats, Floats]:
        """For each evaluated set, c and g such that ln E(S) ≥ c + Σ_S g_k for every set S.

        By Jensen's inequality, ln mean exp(e) ≥ Σ p·e + entropy(p) - ln(F·L) for any shares p.
        If `at` was evaluated at this `slack`, each bound is exact for its own set.

        Returns:
            c with shape (C,), and g with shape (C, size).
        """
        count = len(at.log_evidence)
        arms = np.tile(np.arange(size), count)
        per_arm = np.zeros((count, size))
        for family, shares, etas in zip(self.families, at.shares, at.etas, strict=True):
            duals = family.dual(arms, etas.repeat(size, axis=-1)).reshape(-1, count, size)
            per_arm += np.einsum("lc,lck->ck", shares, duals)
        entropy = -(at.shares * np.log(np.maximum(at.shares, 1e-300))).sum(axis=(0, 1))
        return slack * at.slope + entropy - np.log(_bet_count(at.shares)), per_arm


def _bet_count(array: Floats) -> int:
    return int(array.shape[0] * array.shape[1])
