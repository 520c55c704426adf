"""The e-value E: the weighted average of the bets' e-values, over their L priors."""

from dataclasses import dataclass

import numpy as np

from pfws_engine.bets.base import Bets
from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.core.challengers import Challengers

CHUNK = 20_000  # entries evaluated at once, to bound memory
SETTLED = 0.01  # in ln E; Newton's step from there is all but exact


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation:
    """A mixture's evidence against C challengers.

    Attributes:
        log_evidence: Shape (C,). ln E.
        priors: Shape (M, C), or (M, 1). The priors that it counts.
        shares: Shape (M, C). Each prior's share of E.
        etas: Shape (M, C). Each prior's multiplier η.
    """

    log_evidence: Floats
    priors: Ints
    shares: Floats
    etas: Floats

    @property
    def slope(self) -> Floats:
        """Shape (C,). The derivative of ln E in the slack: Σ share·η."""
        return np.asarray((self.shares * self.etas).sum(axis=0))


@dataclass(frozen=True, slots=True, eq=False)
class Mixture:
    """An average of e-values, which is an e-value too."""

    bets: Bets

    @property
    def overhead(self) -> float:
        """Roughly how far ln E falls short of gap²/(2·variance)."""
        return self.bets.overhead

    def evaluate(self, sets: Challengers, slack: Floats | float) -> Evaluation:
        """The evidence against "the challenger wins by `slack` or more", for each of C sets.

        E = Σ weight·exp(e), over the log-evidence e of every prior. `slack` is one number, or (C,).
        """
        priors, etas, logs = self.bets.maximise(sets, slack)
        logs = logs + self.bets.log_weights[priors]
        top = logs.max(axis=0)
        shares = np.exp(logs - top)
        total = shares.sum(axis=0)
        return Evaluation(top + np.log(total), priors, shares / total, etas)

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

        At fixed multipliers ln E is convex in the slack, so every step lands on such a slack. The
        result is infinite where `guess` is so low that ln E is flat.
        """
        slack, safe = self.bets.tamed(sets, guess), np.full(len(sets), np.inf)
        for _ in range(steps):
            at = self.evaluate(sets, slack)
            slope = at.slope
            rises = slope > 1e-100
            reached = slack + (goal - at.log_evidence) / np.where(rises, slope, 1)
            safe = np.minimum(safe, np.where(rises, reached, np.inf))
            if (np.abs(goal - at.log_evidence) < SETTLED).all():
                break
            slack = np.where(rises, reached, slack)
        return safe

    def linear_bounds(self, at: Evaluation, slack: float) -> tuple[Floats, Floats]:
        """For each evaluated set, c and g such that ln E(S) ≥ c + Σ_S g_k for every set S.

        By Jensen's inequality, ln E ≥ Σ p·(e + ln(weight/p)) for any shares p.
        If `at` was evaluated at this `slack`, each bound is exact for its own set.

        Returns:
            c with shape (C,), and g with shape (C, K).
        """
        duals = self.bets.duals(at.priors, at.etas)
        log_odds = self.bets.log_weights[at.priors] - np.log(np.maximum(at.shares, 1e-300))
        constants = slack * at.slope + (at.shares * log_odds).sum(axis=0)
        return constants, np.einsum("lc,lck->ck", at.shares, duals)
