"""What the pooled rule remembers, besides the plain counts that it judges by."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import WrapValidator

from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import with_own_size
from pfws_engine.error_budget.parts import Role
from pfws_engine.methods.base import HoldCode
from pfws_engine.methods.pooled.correlation import CorrelationMonitor
from pfws_engine.methods.pooled.deck import CheckedDeck
from pfws_engine.methods.pooled.drift import DriftMonitor

PairMoments = Annotated[Moments, WrapValidator(with_own_size)]


@dataclass(frozen=True, slots=True, eq=False)
class PooledState:
    """The pooled rule's part of a state.

    Attributes:
        role: Which part of δ the rule has.
        deck: The actions to assign next.
        pairs: Where the rule pairs rewards, the moments of each two arms' differences.
        drift: Watches for means that move.
        correlation: Watches for rewards that move together.
        removed_pairs: What removed rounds have taken out of `pairs`.
    """

    role: Role
    deck: CheckedDeck
    pairs: PairMoments | None
    drift: DriftMonitor
    correlation: CorrelationMonitor
    removed_pairs: PairMoments | None = None

    def with_removed_kept(self) -> "PooledState":
        if self.pairs is None or self.removed_pairs is None:
            return self
        return replace(self, pairs=self.pairs + self.removed_pairs, removed_pairs=None)

    @property
    def broken_assumptions(self) -> tuple[HoldCode, ...]:
        seen: dict[HoldCode, bool] = {
            "drift": self.drift.misleads,
            "correlation": self.correlation.seen,
        }
        return tuple(code for code, is_seen in seen.items() if is_seen)
