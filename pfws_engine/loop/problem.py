"""A definition, checked and prepared for use."""

import copy
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from pfws_engine.core.arrays import Action, Floats, Mask, as_action, as_mask
from pfws_engine.core.errors import (
    InvalidInput,
    NoActionLeft,
    RetiredArm,
    combined,
    describe_errors,
    quoted,
)
from pfws_engine.core.fields import Arm, require_unique
from pfws_engine.definition.changes import Blueprint, Buildable, Change
from pfws_engine.definition.costs import costs_of
from pfws_engine.definition.measurement import Factorial, choose_measurement
from pfws_engine.definition.question import Definition
from pfws_engine.definition.tolerance import Tolerance
from pfws_engine.loop.state import State
from pfws_engine.methods.base import Method
from pfws_engine.methods.pooled.rule import PooledRule
from pfws_engine.methods.randomised.rule import RandomisedRule
from pfws_engine.structures.base import Matroid, Structure
from pfws_engine.structures.groups import Groups, SlotsSpec
from pfws_engine.structures.oracle import Oracle
from pfws_engine.structures.restricted import Lineage, without

STRUCTURE_FIELDS = ("structure", "exploration")
CONTROL = "control"  # the arm that is the baseline, unless the definition says otherwise


class Problem:
    """An experiment's definition, checked and prepared. It holds no data, and never changes.

    Build it once, and pass it to the other functions with the `State` that `start` made for it.
    Of its attributes, only `changes` is a stable interface.

    Args:
        definition: The engine's fields of a `POST /experiments` body: `arms`, and optionally
            `structure`, `reward`, `exploration`, `goal`, `delta`, `epsilon`, `relative_epsilon`,
            `ties`, `sampler`, `threshold`, `seasonal`, `feedback`, `interactions`, `baseline` and
            `attributes`. `structure` and `exploration` may also be an `Oracle`.
        changes: To rebuild a problem that has been changed: its `changes`, with the definition
            as it first was.

    Attributes:
        question: The definition's fields as they now are, but for the two structures.
        history: The changes to its arms, tolerance and baseline, in order.
        retired: The retired arms' names. They stay in `names`, and are in no action.
        names: The arms' names. Every array over the definition's own arms is in this order.
        size: The number of those arms.
        index: Each name's position in `names`.
        direction: +1 to maximise, or -1 to minimise.
        model: The reward model.
        structure: The actions among which the experiment decides.
        exploration: The actions that may be played. Usually the same.
        action_size: The typical number of arms in a played action.
        has_slots: Whether the structure's kind is `slots`.
        measured: What the model, the sampler, the rule and the state take for an arm.
        costs: What the arms cost, if they have costs.
        first_method: The rule that a new experiment starts under.
        baseline: The action to compare with, in serving order, if there is one.
        tolerance: How near the best its answer must be.

    Raises:
        InvalidInput: If the definition is malformed, allows only one action, or is past a size
            limit. The message names the field.
    """

    def __init__(
        self,
        definition: Definition | Mapping[str, Any] | Blueprint,
        changes: Iterable[Change | Mapping[str, Any]] = (),
    ) -> None:
        self._first = definition if isinstance(definition, Blueprint) else _parse(definition)
        self.history = tuple(map(_parse_change, changes))
        present = reduce(Blueprint.after, self.history, self._first)
        self.question, self.retired = present.question, present.retired
        arms = self.question.arms
        self.names = tuple(arm.name for arm in arms)
        require_unique(self.names, "arms")
        self.size = len(arms)
        self.index = {name: position for position, name in enumerate(self.names)}
        self.direction = self.question.direction
        self.structure, self.exploration = _structures(present, self.mask(self.retired, "retired"))
        self._check_structures()
        self.action_size = self.exploration.action_size
        self.has_slots = isinstance(present.structure, SlotsSpec)
        if self._has_control_for_baseline():
            self.question = self.question.model_copy(update={"baseline": [CONTROL]})
        self.measured = choose_measurement(
            self.question, self.structure, self.exploration, self.has_slots, self._lineage()
        )
        self.model = self.question.reward.build(self.measured.arms)
        self.costs = costs_of(self.question, self.measured)
        self.first_method = self._first_method()
        baseline = self.question.baseline
        self.baseline = None if baseline is None else self.action(baseline, "baseline")
        self.tolerance = self._tolerance()
        if self.first_method == "pooled":
            self.pooled  # noqa: B018 - refuses a definition that its sampler cannot serve

    def _tolerance(self) -> Tolerance:
        question, baseline = self.question, self.baseline
        if question.epsilon and question.relative_epsilon:
            raise InvalidInput("give epsilon or relative_epsilon, and not both")
        if question.relative_epsilon and baseline is None:
            raise InvalidInput("relative_epsilon needs a baseline, whose value it is a share of")
        if question.ties == "change" and baseline is None:
            raise InvalidInput("ties needs a baseline, which is what a change replaces")
        mask = None if baseline is None else self.measured_mask(baseline, "baseline")
        first = self._first.question
        return Tolerance(question, first, first.has_tolerance or self._got_tolerance, mask)

    @property
    def _got_tolerance(self) -> bool:
        return any(change.epsilon or change.relative_epsilon for change in self.history)

    def _first_method(self) -> Method:
        """The pooled rule is for those who have stated the paper's model."""
        question, is_factorial = self.question, self.is_factorial
        if question.sampler == "pfws_paper":
            if question.seasonal or is_factorial:
                kind = "seasonal" if question.seasonal else "a factorial test"
                raise InvalidInput(f"{kind} needs the pfws or the uniform sampler, not pfws_paper")
            return "pooled"
        seasonal = question.seasonal
        if seasonal is None:
            seasonal = self.model.declared_variance is None or bool(question.attributes)
        return "randomised" if seasonal or is_factorial else "pooled"

    def _has_control_for_baseline(self) -> bool:
        is_one_pick = isinstance(self.structure, Groups) and self.structure.largest_action == 1
        is_left_out = "baseline" not in self.question.model_fields_set
        from_the_start = (arm.name for arm in self._first.question.arms)
        return (
            is_one_pick
            and is_left_out
            and CONTROL in from_the_start
            and CONTROL not in self.retired
        )

    def _check_structures(self) -> None:
        whole = self.structure.whole
        if not whole.contested.any():
            raise InvalidInput(
                "structure: it allows only one action, so there is nothing to decide;"
                " add arms, or choose fewer of them (m must be less than the number of arms)"
            )
        if missed := self.named(self.structure.used & ~self.exploration.used):
            raise InvalidInput(f"exploration: no action plays {quoted(missed)}; add one that does")
        # That is most likely a misspelling, and it could not be undone.
        newest = self.mask((arm.name for one in self.history[-1:] for arm in one.add), "arms")
        if fixed := self.named(newest & whole.used & ~whole.contested):
            raise InvalidInput(
                f"arms: {quoted(fixed)} would be in every action, so it could be neither tested nor"
                " retired; check its slot or its nodes, or add an alternative with it"
            )

    def _lineage(self) -> Lineage | None:
        """None while its tests are those of its first definition, whatever their slack."""
        has_changed = any(one.alters_arms or one.baseline is not None for one in self.history)
        if not (has_changed or self._has_new_tests):
            return None
        if additions := sum(change.widens_choice for change in self.history):
            none = np.zeros(len(self._first.question.arms), dtype=bool)
            return Lineage(_structures(self._first, none)[0], additions)
        return Lineage(self.structure.whole, 0)

    @property
    def _has_new_tests(self) -> bool:
        """A first tolerance changes which tests share δ, unless there is little to choose from."""
        if self._first.question.has_tolerance or not self._got_tolerance:
            return False
        structure = self.structure
        if isinstance(structure, Matroid) or self.question.feedback == "total":
            return not (structure.largest_action == 1 and structure.contested.sum() == 2)
        return self.question.baseline is not None

    @cached_property
    def pooled(self) -> PooledRule:
        return PooledRule(self.question, self.measured, self.model, self.costs, self.tolerance)

    @cached_property
    def randomised(self) -> RandomisedRule:
        return RandomisedRule(self.question, self.measured, self.model, self.costs, self.tolerance)

    @property
    def is_factorial(self) -> bool:
        """Whether a page's one reward is taken for the sum of its variants' effects."""
        return isinstance(self.measured, Factorial)

    @property
    def takes_offsets(self) -> bool:
        """Whether a visitor's own level cancels in every comparison, so that predicting it pays."""
        return self.first_method == "randomised" and self.randomised.design.tests_swaps

    @property
    def changes(self) -> list[dict[str, Any]]:
        """Its changes, as plain data. Save them beside the first definition."""
        return [change.model_dump(mode="json", exclude_defaults=True) for change in self.history]

    def with_change(self, change: Change | Mapping[str, Any]) -> "Problem":
        """The problem after one more change. `carry_over` takes a state to it."""
        return Problem(self._first, [*self.history, change])

    @property
    def step_work(self) -> float:
        """Roughly how many array entries one step touches; infinite if it must search."""
        work = self.measured.structure.step_work
        if self.first_method == "pooled":
            return self.pooled.sampler.relative_cost * work
        return work + self.randomised.design.work_of_folding

    @cached_property
    def unused_arms(self) -> tuple[str, ...]:
        """Arms in no action, though they are not retired. They are never played."""
        return self.named(~self.exploration.used & ~self.mask(self.retired, "retired"))

    def as_started(self, state: State) -> "Problem":
        """This problem, once `state` is known to belong to it.

        If `interactions` is left out, it has the form of page that the state was started with.

        Raises:
            InvalidInput: If the state has other arms, has them in another order, has been through
                other changes, or lacks the sums that the definition's rule needs.
        """
        state.require_arms(self.names)
        if (state.changes, state.retired) != (len(self.history), self.retired):
            raise InvalidInput(
                "the state does not belong to this problem: their arms have been through different"
                " changes; use the problem and the state that the last change returned"
            )
        problem = self
        if state.form != self.measured.form and self._leaves_form_open and state.form != "arms":
            problem = self._with_other_form
        measured, needs_draws = problem.measured, self.question.seasonal
        if state.form != measured.form or len(state.counts.pending) != measured.size:
            cause = "it measures other things, as when feedback or interactions is changed midway"
        elif state.randomised is None and (needs_draws or isinstance(measured, Factorial)):
            cause = "it lacks the randomised rule's sums, as when seasonal is switched on midway"
        elif state.randomised is not None and not problem.randomised.has_form_of(state.randomised):
            cause = "its draws and sums are by other groups, as when structure is changed midway"
        else:
            return problem
        raise InvalidInput(
            f"the state does not belong to this problem: {cause}; use the definition that it was"
            " started with, or start a new state"
        )

    @property
    def _leaves_form_open(self) -> bool:
        return self.question.feedback == "total" and self.question.interactions is None

    @cached_property
    def _with_other_form(self) -> "Problem":
        interactions = isinstance(self.measured, Factorial)
        question = self._first.question.model_copy(update={"interactions": interactions})
        return Problem(replace(self._first, question=question), self.history)

    def named(self, arms: Mask) -> tuple[str, ...]:
        """The names of the arms in a mask, in the definition's order."""
        return tuple(self.names[arm] for arm in as_action(arms))

    def served(self, action: Mask, rng: np.random.Generator | None = None) -> tuple[str, ...]:
        """The names of an answer's arms, in serving order. `rng` shuffles places that are alike."""
        order = self.structure.serving_order(as_action(action), rng)
        return tuple(self.names[arm] for arm in order)

    def positions(self, names: Iterable[str], where: str) -> Action:
        """The named arms' indices. An unknown name raises `InvalidInput`, starting with `where`."""
        names = list(names)
        if unknown := [name for name in names if name not in self.index]:
            raise InvalidInput(f"{where}: unknown arm {quoted(unknown)}")
        return tuple(self.index[name] for name in names)

    def mask(self, names: Iterable[str], where: str) -> Mask:
        """Like `positions`, as a mask over the arms."""
        return as_mask(self.positions(names, where), self.size)

    def answer(self, action: Mask) -> tuple[str, ...]:
        """Like `served`, for an action over the measured arms."""
        return self.served(self.measured.own(action))

    def measured_mask(self, names: Iterable[str], where: str) -> Mask:
        """Like `mask`, over the measured arms."""
        return as_mask(self.measured.of(self.positions(names, where)), self.measured.size)

    def action_mask(self, names: Sequence[str], where: str) -> Mask:
        """Like `measured_mask`, and it raises `InvalidInput` unless the arms are an action."""
        require_unique(names, where)
        if not self.measured.has(self.positions(names, where)):
            raise InvalidInput(f"{where}: {combined(names)} is not an action of the structure")
        return self.measured_mask(names, where)

    def admit_total(self, reward: float) -> float:
        """A whole action's reward as it will count, or `InvalidInput`."""
        if self.question.feedback != "total":
            raise InvalidInput(
                'this experiment takes a reward for each arm: give "rewards":'
                f" {{{json.dumps(self.names[0], ensure_ascii=False)}: 1, ...}} in place of"
                ' "reward". One reward for the whole action needs "feedback": "total" at creation'
            )
        try:
            return self.model.admit(reward)
        except InvalidInput as error:
            raise InvalidInput(f"reward: {error}") from None

    def admit(self, rewards: Mapping[str, float]) -> dict[str, float]:
        """The rewards as they will count, or `InvalidInput` naming the arm at fault."""
        if rewards and self.question.feedback == "total":
            raise InvalidInput(
                'this experiment takes one reward for the whole action: give "reward": 1 in place'
                ' of "rewards"'
            )
        admitted = {}
        for name, reward in rewards.items():
            if name not in self.index:
                raise InvalidInput(f"unknown arm {name!r}; the arms are {quoted(self.names)}")
            try:
                admitted[name] = self.model.admit(reward)
            except InvalidInput as error:
                raise InvalidInput(f"reward for arm {name!r}: {error}") from None
        return admitted

    def per_arm(self, values: Mapping[str, float], where: str) -> Floats:
        """An array over the arms, NaN where `values` has none."""
        array = np.full(self.size, np.nan)
        array[list(self.positions(values, where))] = list(values.values())
        return array

    def with_sampler(self, sampler: str) -> Self:
        """The same problem with another value of `sampler`. The structures are not built again."""
        variant = copy.copy(self)
        variant.question = self.question.model_copy(update={"sampler": sampler})
        variant._first = replace(
            self._first, question=self._first.question.model_copy(update={"sampler": sampler})
        )
        for built in ("pooled", "randomised", "_with_other_form"):
            vars(variant).pop(built, None)
        return variant

    def action(self, names: Sequence[str], where: str) -> tuple[str, ...]:
        """The names in serving order, or `InvalidInput` if they are no action to serve."""
        action = self.answer(self.action_mask(names, where))
        if gone := [name for name in self.retired if name in action]:
            raise RetiredArm(
                f"{where} would serve the retired arm {quoted(gone)}; name an action without it"
            )
        return action


def _parse(definition: Definition | Mapping[str, Any]) -> Blueprint:
    if isinstance(definition, Definition):
        return Blueprint(definition, definition.structure, definition.exploration)
    oracles = {
        field: definition[field]
        for field in STRUCTURE_FIELDS
        if isinstance(definition.get(field), Oracle)
    }
    # The schema knows no oracles, so a valid structure takes their place while it checks the rest.
    stand_ins = {field: {"kind": "slots"} for field in oracles}
    try:
        parsed = Definition.model_validate({**definition, **stand_ins})
    except ValidationError as error:
        raise InvalidInput(describe_errors(error.errors())) from None
    return Blueprint(
        parsed,
        oracles.get("structure", parsed.structure),
        oracles.get("exploration", parsed.exploration),
    )


def _parse_change(change: Change | Mapping[str, Any]) -> Change:
    try:
        return Change.model_validate(change)
    except ValidationError as error:
        raise InvalidInput(describe_errors(error.errors())) from None


def _structures(blueprint: Blueprint, retired: Mask) -> tuple[Structure, Structure]:
    """Its `structure` and its `exploration`."""
    arms = blueprint.question.arms
    structure = _build(blueprint.structure, arms, retired, "structure")
    if blueprint.exploration is None:
        return structure, structure
    return structure, _build(blueprint.exploration, arms, retired, "exploration")


def _build(spec: Buildable, arms: Sequence[Arm], retired: Mask, field: str) -> Structure:
    try:
        whole = spec.build(arms)
        if field == "exploration" and isinstance(whole, Groups) and retired.any():
            # Rounds that play all the arms go on with all that are left.
            if not np.bincount(whole.group_of, ~retired).all():
                raise NoActionLeft("a slot would have no arm; add a replacement first")
            structure: Structure = whole.without(retired)
        else:
            structure = without(whole, retired)
        structure.cover  # noqa: B018 - refuses a cover past the limit here, under the field's name
    except InvalidInput as error:
        raise type(error)(f"{field}: {error}") from None
    return structure
