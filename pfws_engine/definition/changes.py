"""Changes to a definition's arms, tolerance or baseline, and the definition that they lead to.

Arms are only ever appended, and a retired one keeps its place. So a position means the same arm
for as long as the experiment lasts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from pfws_engine.core import limits
from pfws_engine.core.errors import InvalidInput, RetiredArm, quoted
from pfws_engine.core.fields import Arm, Name, Spec, require_unique
from pfws_engine.definition.question import Definition, NamedArm, Question
from pfws_engine.structures.base import Structure
from pfws_engine.structures.explicit import ExplicitSpec, NamedAction
from pfws_engine.structures.oracle import Oracle


class Buildable(Protocol):
    def build(self, arms: Sequence[Arm]) -> Structure: ...


class Change(Spec):
    """An addition, a retirement, a return of retired arms, or else new terms for the same arms."""

    add: list[NamedArm] = Field(default=[], max_length=limits.MAX_ARMS, fail_fast=True)
    retire: list[Name] = Field(default=[], max_length=limits.MAX_ARMS, fail_fast=True)
    restore: list[Name] = Field(default=[], max_length=limits.MAX_ARMS, fail_fast=True)
    actions: list[NamedAction] = Field(default=[], fail_fast=True)
    exploration_actions: list[NamedAction] = Field(default=[], fail_fast=True)
    baseline: list[Name] | None = Field(default=None, max_length=limits.MAX_ARMS, fail_fast=True)
    epsilon: float | None = Field(default=None, ge=0, le=limits.MAX_MAGNITUDE)
    relative_epsilon: float | None = Field(default=None, gt=0, le=1)

    @property
    def is_addition(self) -> bool:
        """Whether it brings new actions to choose from."""
        return bool(self.add or self.actions)

    @property
    def widens_choice(self) -> bool:
        """Whether it brings actions that the last rounds could not draw: new ones, or restored."""
        return bool(self.is_addition or self.restore)

    @property
    def alters_arms(self) -> bool:
        return bool(self.widens_choice or self.retire)

    @property
    def sets_tolerance(self) -> bool:
        return (self.epsilon, self.relative_epsilon) != (None, None)


@dataclass(frozen=True, slots=True)
class Blueprint:
    """A definition whose structures are still to be built.

    Attributes:
        question: The plain fields. Its arms include the retired ones.
        structure: Builds the actions among which the experiment decides.
        exploration: Builds the actions that may be played, if they differ.
        retired: The retired arms, in the order of their retirement.
    """

    question: Question
    structure: Buildable
    exploration: Buildable | None
    retired: tuple[str, ...] = ()

    def after(self, change: Change) -> "Blueprint":
        """The definition with this change. It checks names, but not that any action is left."""
        arms = [*self.question.arms, *change.add]
        self._check_names(change, [arm.name for arm in arms])
        if change.add and any(isinstance(one, Oracle) for one in self._specs):
            raise InvalidInput("an Oracle has a fixed number of arms, so none can be added")
        if change.add and isinstance(self.structure, ExplicitSpec):
            listed = {name for action in change.actions for name in action}
            if idle := [arm.name for arm in change.add if arm.name not in listed]:
                raise InvalidInput(
                    f'the structure is explicit, so give the new "actions" that hold {quoted(idle)}'
                )
        structure = _extended(self.structure, change.actions, "actions")
        exploration = _extended(self.exploration, change.exploration_actions, "exploration_actions")
        assert structure is not None
        fields: dict[str, object] = {"arms": arms}
        if change.baseline is not None:
            fields["baseline"] = change.baseline
        if change.sets_tolerance:
            fields["epsilon"] = change.epsilon or 0.0
            fields["relative_epsilon"] = change.relative_epsilon
        if isinstance(self.question, Definition):
            specs = {"structure": structure, "exploration": exploration}
            fields |= {name: one for name, one in specs.items() if not isinstance(one, Oracle)}
        question = self.question.model_copy(update=fields)
        retired = (name for name in self.retired if name not in change.restore)
        return Blueprint(question, structure, exploration, (*retired, *change.retire))

    @property
    def _specs(self) -> tuple[Buildable, Buildable | None]:
        return self.structure, self.exploration

    def _check_names(self, change: Change, names: list[str]) -> None:
        if change.is_addition and change.retire:
            raise InvalidInput("a change must either add arms or actions, or retire arms")
        if len(names) > limits.MAX_ARMS:
            raise InvalidInput(f"arms: there may be {limits.MAX_ARMS:,}, retired ones included")
        require_unique(names, "arms")
        require_unique(change.retire, "arms")
        if unknown := sorted(set(change.retire) - set(names)):
            raise InvalidInput(f"arms: unknown arm {quoted(unknown)}")
        named = set(change.retire).union(*change.actions, *change.exploration_actions)
        if gone := [name for name in self.retired if name in named.difference(change.restore)]:
            raise RetiredArm(f"{quoted(gone)} is retired, and that is final")


def _extended(spec: Buildable | None, actions: list[list[str]], field: str) -> Buildable | None:
    if not actions:
        return spec
    if not isinstance(spec, ExplicitSpec):
        raise InvalidInput(f"{field}: only an explicit list takes new actions; leave this out")
    if len(spec.actions) + len(actions) > limits.MAX_LISTED_ACTIONS:
        raise InvalidInput(f"{field}: a list may have {limits.MAX_LISTED_ACTIONS:,} actions in all")
    return spec.model_copy(update={"actions": [*spec.actions, *actions]})
