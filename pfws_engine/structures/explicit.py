"""A list of actions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pfws_engine.core import limits
from pfws_engine.core.arrays import Action, Floats, Mask, as_mask
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.core.fields import Arm, Name, Spec, require_unique
from pfws_engine.structures.base import Structure

NamedAction = Annotated[list[Name], Field(min_length=1, fail_fast=True)]


class Explicit(Structure):
    def __init__(self, actions: Sequence[Action], size: int) -> None:
        super().__init__(size)
        self._as_listed = {frozenset(action): action for action in actions}
        self._masks = np.array([as_mask(action, size) for action in actions])
        self._arms = np.concatenate(actions)
        self._starts = np.cumsum([0] + [len(action) for action in actions[:-1]])

    def best(self, weights: Floats) -> Mask:
        values = np.add.reduceat(weights[self._arms], self._starts)
        return np.array(self._masks[values.argmax()])

    @cached_property
    def listed(self) -> Mask:
        return self._masks

    def every_action(self) -> Iterator[Action]:
        return (tuple(sorted(action)) for action in self._as_listed)

    def in_order_of_addition(self, actions: Iterable[Action]) -> list[Action]:
        wanted = set(actions)
        return [action for action in self.every_action() if action in wanted]

    def serving_order(self, action: Action, rng: np.random.Generator | None = None) -> Action:
        if (listed := self._as_listed.get(frozenset(action))) is None:
            raise InvalidInput(
                "the state holds an action that is not one of the listed actions; use the"
                " definition that it was started with, or start a new state"
            )
        return listed


class ExplicitSpec(Spec):
    """Exactly these actions, each served in the order given."""

    kind: Literal["explicit"]
    actions: list[NamedAction] = Field(
        min_length=1, max_length=limits.MAX_LISTED_ACTIONS, fail_fast=True
    )

    def build(self, arms: Sequence[Arm]) -> Explicit:
        if len(self.actions) * len(arms) > limits.MAX_LISTED_CELLS:
            raise InvalidInput(f"actions times arms may be at most {limits.MAX_LISTED_CELLS:,}")
        index = {arm.name: position for position, arm in enumerate(arms)}
        first_seen: dict[frozenset[str], int] = {}
        for position, names in enumerate(self.actions):
            where = f"actions[{position}]"
            require_unique(names, where)
            if unknown := [name for name in names if name not in index]:
                raise InvalidInput(f"{where} names unknown arms: {quoted(unknown)}")
            if (first := first_seen.setdefault(frozenset(names), position)) != position:
                raise InvalidInput(f"{where} has the same arms as actions[{first}]; remove one")
        return Explicit([tuple(index[name] for name in names) for names in self.actions], len(arms))
