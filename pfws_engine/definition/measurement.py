"""What the statistics take for an arm, and how that maps to the caller's own arms.

Samplers, rules and the state know only *measured* arms. Those are the definition's own, unless
actions are listed: then each action is one measured arm, and the best action is the best of those.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Action, Floats, Ints, Mask, as_action, as_mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.errors import InvalidInput, combined, in_words, quoted
from pfws_engine.core.fields import Arm
from pfws_engine.definition.question import Question
from pfws_engine.structures.base import Structure
from pfws_engine.structures.groups import Groups
from pfws_engine.structures.restricted import Lineage, without

MOST_LISTED_PAGES = 16  # up to here, effects need not add up for little more than twice the rounds


class Measurement:
    """Each arm has its own reward.

    Attributes:
        form: Names this way of measuring in a saved state.
        arms: The measured arms, for the reward model.
        size: Their number, K.
        structure: The actions among which the experiment decides, over the measured arms.
        exploration: The actions that may be played, likewise.
        lineage: Over the measured arms too. None unless the arms have changed.
    """

    form = "arms"

    def __init__(
        self,
        question: Question,
        structure: Structure,
        exploration: Structure,
        lineage: Lineage | None,
    ) -> None:
        self.arms: Sequence[Arm] = question.arms
        self.structure, self.exploration, self.lineage = structure, exploration, lineage
        self.size = structure.size
        self._names = tuple(arm.name for arm in question.arms)

    @property
    def has_changed(self) -> bool:
        """Whether a change has brought tests that the first definition did not have."""
        return self.lineage is not None

    def has(self, own: Action) -> bool:
        """Whether these own arms are an action, or were until one of them was retired."""
        return self.structure.whole.contains(as_mask(own, self.size))

    def of(self, own: Action) -> Action:
        """The measured arms that a round of these own arms plays, in the same order."""
        return own

    def own(self, action: Mask) -> Mask:
        """The own arms of an action of `structure`."""
        return action

    def shown(self, action: Action, rng: np.random.Generator) -> tuple[Action, Action]:
        """A dealt action's measured arms and its own arms, each in serving order."""
        order = self.exploration.serving_order(action, rng)
        return order, order

    def memberships(self) -> tuple[Ints, Ints]:
        """Two arrays of one shape: measured arms, and the own arms that each of them plays."""
        return np.arange(self.size), np.arange(self.size)

    def per_own_arm(self, amounts: Floats) -> Floats:
        """For each own arm, the sum of `amounts`, which has shape (K,), over where it is played."""
        return amounts

    def holding(self, own: Mask) -> Mask:
        """The measured arms that play any of these own arms."""
        measured, played = self.memberships()
        return as_mask(measured[own[played]], self.size)

    def arm_values(self, means: Floats, scores: Floats) -> tuple[Floats, Challengers | None]:
        """The value to show for each own arm, and the measured arms whose `means` sum to it.

        Those are the arm itself, or else the action that holds it and has the greatest total of
        `scores`. They are None if they would take too much room.
        """
        return means, Challengers.singles(np.arange(self.size))

    def described(self, arms: Mask) -> str:
        """Some measured arms, for a message."""
        return quoted(self._names[arm] for arm in as_action(arms))


class Factorial(Measurement):
    """A page of slots has one reward, which every variant on it is credited with."""

    form = "factorial"

    def __init__(self, question: Question, slots: Groups, lineage: Lineage | None) -> None:
        super().__init__(question, slots, slots, lineage)
        self.slots = slots

    def arm_values(self, means: Floats, scores: Floats) -> tuple[Floats, Challengers | None]:
        best, slot_of = self.slots.best(scores).nonzero()[0], self.slots.group_of
        best = best[slot_of[best].argsort()]
        values = means[best].sum() + (means - means[best][slot_of])
        if self.size * len(best) > limits.MAX_LISTED_CELLS:
            return values, None
        pages = np.tile(best, (self.size, 1))
        pages[np.arange(self.size), slot_of] = np.arange(self.size)
        return values, Challengers.of(pages.ravel(), np.full(self.size, len(best)))


class Listing(Measurement):
    """An action has one reward, and is measured on its own. It is retired with any of its arms."""

    def __init__(self, question: Question, own: Structure, lineage: Lineage | None) -> None:
        actions = _listed(own.whole)
        if lineage is not None:
            first = _listed(lineage.structure) if lineage.additions else actions
            actions = first + own.whole.in_order_of_addition({*actions} - {*first})
            lineage = Lineage(_one_of(len(first)), lineage.additions)
        used = own.used.tolist()
        retired = np.array([not all(used[arm] for arm in action) for action in actions])
        one_of = without(_one_of(len(actions)), retired)
        super().__init__(question, one_of, one_of, lineage)
        self.arms = question.arms[:1] * len(actions)
        self.form = f"listed {zlib.crc32(repr(actions).encode()):08x}"
        self._own, self._actions = own, actions
        self._index = {action: position for position, action in enumerate(actions)}
        self._memberships = (
            np.arange(len(actions)).repeat([len(action) for action in actions]),
            np.fromiter(chain(*actions), dtype=np.intp),
        )

    def has(self, own: Action) -> bool:
        return tuple(sorted(own)) in self._index

    def of(self, own: Action) -> Action:
        if (position := self._index.get(tuple(sorted(own)))) is None:
            raise InvalidInput(f"{self._combined(own)} is not an action of the structure")
        return (position,)

    def own(self, action: Mask) -> Mask:
        return as_mask(self._actions[action.argmax()], self._own.size)

    def shown(self, action: Action, rng: np.random.Generator) -> tuple[Action, Action]:
        return action, self._own.serving_order(self._actions[action[0]], rng)

    def memberships(self) -> tuple[Ints, Ints]:
        return self._memberships

    def per_own_arm(self, amounts: Floats) -> Floats:
        listed, own = self._memberships
        return np.bincount(own, amounts[listed], self._own.size).astype(float, copy=False)

    def arm_values(self, means: Floats, scores: Floats) -> tuple[Floats, Challengers | None]:
        (listed, own), best = self._memberships, np.zeros(self._own.size, dtype=np.intp)
        ranked = np.lexsort((-scores[listed], ~self.structure.used[listed]))
        arms, firsts = np.unique(own[ranked], return_index=True)
        best[arms] = listed[ranked[firsts]]
        return means[best], Challengers.singles(best)

    def described(self, arms: Mask) -> str:
        return in_words(self._combined(self._actions[one]) for one in as_action(arms))

    def _combined(self, own: Iterable[int]) -> str:
        return combined(self._names[arm] for arm in own)


def choose_measurement(
    question: Question,
    structure: Structure,
    exploration: Structure,
    is_slots: bool,
    lineage: Lineage | None,
) -> Measurement:
    """The one place where `feedback` and `interactions` choose what is measured.

    Raises:
        InvalidInput: If other fields do not go with them, or the actions are too many to list.
    """
    if question.feedback == "arms":
        if question.interactions:
            raise InvalidInput(
                'interactions needs one reward for the action: add feedback: "total"'
            )
        return Measurement(question, structure, exploration, lineage)
    if exploration is not structure:
        raise InvalidInput(
            "exploration: with feedback total, only an action itself shows its value"
        )
    if named := [arm.name for arm in question.arms if arm.sigma is not None]:
        raise InvalidInput(
            f"with feedback total, only the reward has a sigma: remove it from {quoted(named)}"
        )
    if lineage and not structure.whole.contains(
        as_mask(lineage.structure.cover[0], structure.size)
    ):
        raise InvalidInput(
            "arms: they would make every action larger, and with feedback total the rewards so far"
            " say nothing of those; start a new experiment"
        )
    can_be_factorial = is_slots and isinstance(structure, Groups) and structure.has_one_pick
    if (
        isinstance(structure, Groups)
        and can_be_factorial
        and not _lists(question, structure, lineage)
    ):
        return Factorial(question, structure, lineage)
    try:
        return Listing(question, structure, lineage)
    except InvalidInput as error:
        remedy = "set interactions to false" if can_be_factorial else "report a reward for each arm"
        raise InvalidInput(
            f"structure: with feedback total actions are measured one by one, but {error}; use"
            f" fewer arms, or {remedy}"
        ) from None


def _lists(question: Question, slots: Groups, lineage: Lineage | None) -> bool:
    """Whether pages are measured one by one. No change of arms alters that."""
    if question.interactions is not None:
        return question.interactions
    first = slots if lineage is None else lineage.structure
    return first.log_count() <= math.log(MOST_LISTED_PAGES + 0.5)


def _one_of(size: int) -> Groups:
    return Groups(np.zeros(size, dtype=np.intp), np.ones(1, dtype=np.intp))


def _listed(structure: Structure) -> list[Action]:
    """Sorted, so that a saved state's order does not depend on how they were found."""
    actions, cells = [], 0
    for action in structure.every_action():
        actions.append(action)
        if (cells := cells + len(action)) > limits.MAX_LISTED_CELLS:
            raise InvalidInput(f"they hold more than {limits.MAX_LISTED_CELLS:,} arms in all")
    return sorted(actions)
