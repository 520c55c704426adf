"""What the randomised rule remembers."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AfterValidator

from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import Count, Number
from pfws_engine.error_budget.parts import Role
from pfws_engine.methods.randomised.guesses import Predictions
from pfws_engine.methods.randomised.interactions import InteractionMonitor
from pfws_engine.methods.randomised.ledger import Ledger
from pfws_engine.methods.randomised.lottery import CheckedLottery
from pfws_engine.methods.randomised.offsets import Offsets
from pfws_engine.methods.randomised.pilot import Aim


@dataclass(frozen=True, slots=True, eq=False)
class RandomisedState:
    """The randomised rule's part of a state.

    Attributes:
        role: Which part of δ the rule has.
        lottery: What assignments are drawn from.
        lottery_since: The first assignment that it drew.
        remaining: The assignments until a new one is due. It goes below zero if dealing goes on.
        ledger: The sums.
        pilot: The rewards of the pilot, until it ends.
        aim: The bets, from then on.
        predictions: The range of the guesses, from then on.
        extremes: The least and the greatest reward, once there is one.
        interactions: For a factorial test that is not too large.
        has_recovered: Whether any reward has come after it was given up on.
        has_unknown_losses: Whether its sums lack rewards that cannot be charged.
        offsets: What its visitors' offsets have been.
    """

    role: Role
    lottery: CheckedLottery
    lottery_since: Count
    remaining: int
    ledger: Ledger
    pilot: Moments | None
    aim: Aim | None
    predictions: Predictions | None
    extremes: tuple[Number, Number] | None
    interactions: InteractionMonitor | None
    has_recovered: bool = False
    has_unknown_losses: bool = False
    offsets: Offsets = field(default_factory=Offsets)


def _has_parts_that_fit(state: RandomisedState) -> RandomisedState:
    epochs = state.ledger.epochs
    edges = [edge for epoch in epochs for edge in (epoch.start, epoch.end)]
    if not epochs or edges != sorted(edges) or not all(epoch.strata for epoch in epochs):
        raise InvalidInput("its epochs are missing, empty or out of order")
    set_by_pilot = (state.aim, state.predictions, *(epoch.guess for epoch in epochs))
    if any((part is None) == (state.pilot is None) for part in set_by_pilot):
        raise InvalidInput(
            "its bets and guesses must be there once its pilot has ended, and only then"
        )
    if state.pilot is None and state.extremes is None:
        raise InvalidInput("its pilot has ended with no reward")
    return state


CheckedRandomisedState = Annotated[RandomisedState, AfterValidator(_has_parts_that_fit)]
