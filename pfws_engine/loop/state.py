"""All that an experiment remembers.

To change what is saved, raise `upgrade.FORMAT`, and add the step from the last format there.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, ValidationError

from pfws_engine.core.errors import InvalidInput, describe_errors, quoted
from pfws_engine.core.saving import Actions, Count
from pfws_engine.loop import upgrade
from pfws_engine.loop.arrivals import CheckedArrivalMonitor
from pfws_engine.loop.copies import CopyMonitor
from pfws_engine.methods.base import HoldCode, Method
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.pooled.pairs import pair_count
from pfws_engine.methods.pooled.state import PooledState
from pfws_engine.methods.randomised.state import CheckedRandomisedState

Names = Annotated[tuple[str, ...], Field(fail_fast=True)]


@dataclass(frozen=True, slots=True)
class Move:
    """Why, and after how many rounds, an experiment left the pooled rule for the randomised."""

    causes: tuple[HoldCode, ...]
    rounds: Count


@dataclass(frozen=True, slots=True, eq=False)
class State:
    """An experiment so far. It is never changed in place, and does not grow with the rounds.

    Get one from `start`, and keep it with `to_dict` and `from_dict`. Of its attributes, only
    `rounds` is a stable interface.

    Attributes:
        arms: The definition's arms, in order. Empty if they were saved without their names.
        form: The `Measurement.form`, which says what the K arms of every array here are.
        changes: How often its definition has been changed.
        retired: The arms that those changes retired.
        revision: It rises with every change that could alter an assessment.
        counts: The plain sums.
        pooled: The pooled rule's own, while that rule judges.
        randomised: The randomised rule's own, while that rule draws. It judges too, but for the
            time in which outside data are judged as a log.
        move: Set once the pooled rule has seen its assumptions fail, and given way.
        candidates: If the actions are too many to list: the last leader, then its closest known
            challengers.
        arrivals: Watches for an arm whose rewards go missing.
        copies: Watches for one outcome that is copied to every arm of a round.
    """

    arms: Names
    form: str
    changes: Count
    retired: Names
    revision: Count
    counts: Counts
    pooled: PooledState | None
    randomised: CheckedRandomisedState | None
    move: Move | None
    candidates: Actions
    arrivals: CheckedArrivalMonitor
    copies: CopyMonitor

    @property
    def rounds(self) -> int:
        """The rounds with at least one counted reward."""
        return self.counts.rounds

    @property
    def assigned(self) -> int:
        """The assignments ever made."""
        return self.counts.assigned

    @property
    def method(self) -> Method:
        """The rule that judges."""
        return "randomised" if self.pooled is None else "pooled"

    @property
    def outside_rewards(self) -> int:
        """How many of the rewards had no assignment."""
        return 0 if self.counts.outside is None else round(self.counts.outside.count.sum())

    @property
    def rounds_in_evidence(self) -> int:
        """About how many rounds its rule has had to go by."""
        if self.pooled is not None:
            return self.rounds
        return min(self.rounds - (0 if self.move is None else self.move.rounds), self.assigned)

    @property
    def remaining(self) -> int:
        """The assignments until the sampler should choose again."""
        if self.randomised is not None:
            return self.randomised.remaining
        assert self.pooled is not None
        return self.pooled.deck.remaining

    @property
    def needs_step(self) -> bool:
        return self.remaining <= 0

    def require_arms(self, names: tuple[str, ...]) -> None:
        """Raise `InvalidInput` if the state has other arms, or has them in another order."""
        if not self.arms or self.arms == names:
            return
        own, wanted = set(self.arms), set(names)
        if extra := [name for name in self.arms if name not in wanted]:
            cause = f"the problem lacks its arm {quoted(extra)}"
        elif missing := [name for name in names if name not in own]:
            cause = f"it lacks the problem's arm {quoted(missing)}"
        else:
            mine, theirs = next(
                pair for pair in zip(self.arms, names, strict=False) if pair[0] != pair[1]
            )
            cause = f"its arms are in another order, with {mine!r} where the problem has {theirs!r}"
        raise InvalidInput(
            f"the state does not belong to this problem: {cause}; use the definition that it was"
            " started with, or start a new state"
        )

    def to_dict(self) -> dict[str, Any]:
        """Save the state.

        Returns:
            Plain data, ready for JSON, with a `format` number. It does not hold the definition.
        """
        return {"format": upgrade.FORMAT, **_adapter().dump_python(self, mode="json")}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Load a saved state.

        Args:
            data: What `to_dict` returned, in this version of pfws or an earlier one.

        Returns:
            A state that goes on exactly as the saved one would have, if this version saved it.

        Raises:
            InvalidInput: If the data is malformed, or was saved by a newer pfws.
        """
        data = upgrade.to_present_format(data)
        try:
            state: Self = _adapter().validate_python(data, context={})
        except ValidationError as error:
            raise upgrade.malformed(describe_errors(error.errors())) from None
        if state.pooled is None and state.randomised is None:
            raise upgrade.malformed("it has the sums of neither rule")
        if len(set(state.arms)) < len(state.arms):
            raise upgrade.malformed("it names an arm twice")
        pairs = state.pooled and state.pooled.pairs
        if pairs and len(pairs.count) != pair_count(len(state.counts.pending)):
            raise upgrade.malformed("it does not have figures for each pair of arms")
        if state.randomised and state.randomised.ledger.epochs[-1].end != state.assigned:
            raise upgrade.malformed("its counts and its epochs differ in the assignments made")
        return state


@cache
def _adapter() -> TypeAdapter[Any]:
    return TypeAdapter(State)
