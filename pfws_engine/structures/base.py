"""What the engine needs from a family of actions, and what follows from its oracle alone."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Action, Floats, Ints, Mask, as_action, as_mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.core.fields import Arm

# Up to here, testing every action is quicker than searching, and exact.
LISTABLE_ACTIONS = 1_000
LISTABLE_CELLS = 50_000


class Structure(ABC):
    """A family of actions over K = `size` arms.

    A subclass needs only `best`. The other methods follow from it, and may be overridden with
    quicker or tighter ones.
    """

    def __init__(self, size: int, whole: "Structure | None" = None) -> None:
        self.size, self._whole = size, whole

    @property
    def whole(self) -> "Structure":
        """This family as it would be if no arm were retired."""
        return self._whole or self

    @abstractmethod
    def best(self, weights: Floats) -> Mask:
        """The oracle: the action with the greatest total weight. Both arrays have shape (K,)."""

    def log_count(self) -> float:
        """An upper bound on ln(number of actions)."""
        return self.size * math.log(2)

    def log_mass(self, discounts: Floats) -> Floats:
        """For each q in `discounts`, an upper bound on ln G(q), where G(q) ≥ Σ q^|x xor y|.

        The sum is over all actions x ≠ y, and the bound must hold for every action y. This one
        counts every non-empty set of the n contested arms: G = (1 + q)ⁿ - 1.
        """
        exponent = self.contested.sum() * np.log1p(discounts)
        return np.asarray(exponent + np.log(-np.expm1(-exponent)))

    def challengers(self, leader: Mask) -> Challengers | None:
        """All the challengers that a stop must beat, or None if they have to be searched."""
        return None if self.listed is None else Challengers.against(leader, self.listed)

    @property
    def is_searched(self) -> bool:
        """Whether the challengers are too many to test one by one."""
        return math.isinf(self.step_work)

    @property
    def step_work(self) -> float:
        """Roughly how many array entries a step touches; infinite if it searches."""
        return math.inf if self.listed is None else self.listed.size

    def serving_order(self, action: Action, rng: np.random.Generator | None = None) -> Action:
        """The order in which to show the arms. With `rng`, interchangeable places are shuffled."""
        return tuple(sorted(action))

    @cached_property
    def cover(self) -> tuple[Action, ...]:
        """A few actions that between them hold every usable arm, found greedily."""
        actions: list[Action] = []
        unseen, cells = np.ones(self.size), 0
        while unseen[action := self.best(unseen)].any():
            unseen[action] = 0
            actions.append(as_action(action))
            cells += len(actions[-1])
            if cells > limits.MAX_COVER_CELLS:
                raise InvalidInput(
                    f"trying every arm once takes more than {limits.MAX_COVER_CELLS:,} rewards;"
                    " split the experiment"
                )
        return tuple(actions)

    @cached_property
    def action_size(self) -> float:
        """The typical number of arms in an action: the average over the cover."""
        return sum(map(len, self.cover)) / len(self.cover)

    @cached_property
    def largest_action(self) -> int:
        """The most arms that an action has."""
        return int(self.best(np.ones(self.size)).sum())

    @cached_property
    def unit_cover(self) -> tuple[Action, ...]:
        """The paper's X₀: the best action for each arm's unit vector."""
        units = (as_mask([arm], self.size).astype(float) for arm in as_action(self.used))
        return tuple(dict.fromkeys(as_action(self.best(unit)) for unit in units))

    @cached_property
    def used(self) -> Mask:
        """Arms that are in some action."""
        return as_mask((arm for action in self.cover for arm in action), self.size)

    @cached_property
    def contested(self) -> Mask:
        """Arms that are in some actions but not in all: only these bear on the answer."""
        always = self.used.copy()
        while (always & ~(action := self.best(np.where(always, -1.0, 0.0)))).any():
            always &= action
        return self.used & ~always

    @cached_property
    def listed(self) -> Mask | None:
        """Every action, one a row, if there are few."""
        most = min(LISTABLE_ACTIONS, LISTABLE_CELLS / self.contested.sum())
        if self.log_count() > math.log(most):
            return None
        weights = np.zeros(self.size)
        found = [(np.zeros(self.size), self.best(weights))]
        for forced, action in found:
            found.extend(self.alternatives(action, weights, forced))
        return np.array([action for _, action in found])

    def every_action(self) -> Iterator[Action]:
        """The actions, one at a time, each with its arms in rising order.

        Raises:
            InvalidInput: If they are too many to list, or take too many oracle calls.
        """
        weights, count, work = np.zeros(self.size), 0, 0
        parts = [iter([(np.zeros(self.size), self.best(weights))])]
        while parts:
            if (part := next(parts[-1], None)) is None:
                parts.pop()
                continue
            forced, action = part
            count += 1
            work += self.size * (1 + int(np.count_nonzero(action & (forced == 0))))
            if count > limits.MAX_LISTED_ACTIONS:
                raise too_many_actions()
            if work > limits.MAX_LISTING_WORK:
                raise InvalidInput("they are too many, or too large, to list")
            yield as_action(action)
            parts.append(self.alternatives(action, weights, forced))

    def in_order_of_addition(self, actions: Iterable[Action]) -> list[Action]:
        """Actions that came with added arms, in an order that further additions only extend."""
        return sorted(actions, key=lambda action: (max(action), action))

    def contains(self, action: Mask) -> bool:
        """Whether this mask is one of the actions."""
        return bool((self.best(np.where(action, 1.0, -1.0)) == action).all())

    def best_given(self, weights: Floats, forced: Floats) -> Mask | None:
        """The best action with the arms forced in (+1) and out (-1), or None if there is none."""
        action = self.best(weights + forcing_weight(weights) * forced)
        return None if (np.where(action, forced, -forced) < 0).any() else action

    def best_without(self, weights: Floats, barred: Mask) -> Mask | None:
        """The best action that holds no barred arm, or None if there is none."""
        return self.best_given(weights, np.where(barred, -1.0, 0.0))

    def allows(self, barred: Mask) -> bool:
        """Whether some action holds no barred arm."""
        return self.best_without(np.zeros(self.size), barred) is not None

    def alternatives(
        self, action: Mask, weights: Floats, forced: Floats | None = None
    ) -> Iterator[tuple[Floats, Mask]]:
        """Split the actions other than `action` into disjoint parts, as in the paper's Lemma 2.

        Part i agrees with `action` on the first i - 1 arms, and differs on the i-th. The paper
        assumes that no action contains another; here supersets get parts too.

        Args:
            action: Shape (K,). The action to leave out.
            weights: Shape (K,). They rank the actions within each part.
            forced: Shape (K,). Consider only actions with these arms in (+1) and out (-1).

        Yields:
            For each part that is not empty, its forced arms and its best action.
        """
        agreed = np.zeros(self.size) if forced is None else forced.copy()
        for side, arms in ((1, action), (-1, ~action)):
            if side < 0 and not self._has_superset(action, agreed):
                return
            for arm in (arms & self.contested & (agreed == 0)).nonzero()[0]:
                agreed[arm] = -side
                if (other := self.best_given(weights, agreed)) is not None:
                    yield agreed.copy(), other
                agreed[arm] = side

    def _has_superset(self, action: Mask, forced: Floats) -> bool:
        largest = self.best_given(np.ones(self.size), forced)
        return largest is not None and largest.sum() > action.sum()


class Matroid(Structure):
    """A family whose closest challenger is always one swap away from the leader."""

    @abstractmethod
    def challengers(self, leader: Mask) -> Challengers:
        """The leader's feasible swaps."""

    @abstractmethod
    def without(self, retired: Mask) -> "Matroid":
        """The actions that hold no retired arm. There must be one."""

    @property
    def exchangeable_pairs(self) -> int:
        """How many ordered pairs of its arms could ever be a swap, whatever is added or retired."""
        sizes = np.bincount(self.group_of)
        return int(sizes @ (sizes - 1))

    @property
    def group_of(self) -> Ints:
        """Shape (K,). Each arm's group. Two arms could be a swap only if they are in one."""
        return np.zeros(self.size, dtype=np.intp)

    @property
    @abstractmethod
    def blocks(self) -> list[tuple[int, int]]:
        """How many arms are chosen and unchosen in each block. No swap crosses between blocks."""

    @property
    @abstractmethod
    def swap_count(self) -> int:
        """How many (chosen, unchosen) pairs of arms could be exchanged, at most."""

    @property
    @abstractmethod
    def witness_count(self) -> int:
        """The length of a list of swaps, fixed by the true means, that catches every wrong leader.

        Each wrong leader must have a swap in the list that does not make it worse. At ε = 0, δ is
        shared among only these. See "The union bound" in docs/internals/stopping.md.
        """

    @property
    def step_work(self) -> float:
        return self.swap_count + 10 * self.size

    def require_few_swaps(self) -> None:
        if self.swap_count > limits.MAX_SWAPS:
            raise InvalidInput(
                f"chosen times unchosen arms is {self.swap_count:,}, and the limit is"
                f" {limits.MAX_SWAPS:,}; use fewer arms or split the experiment"
            )


def too_many_actions() -> InvalidInput:
    return InvalidInput(f"there are more than {limits.MAX_LISTED_ACTIONS:,} of them")


def forcing_weight(weights: Floats) -> float:
    """A weight that outweighs all the others together."""
    return 2 * float(np.abs(weights).sum()) or 1.0


def edges_of(arms: Sequence[Arm], kind: str) -> list[tuple[str, str]]:
    """Each arm's source and target. An arm that lacks one raises `InvalidInput`."""
    missing = [arm.name for arm in arms if arm.source is None or arm.target is None]
    if missing:
        raise InvalidInput(f"{kind} needs a source and a target on every arm: {quoted(missing)}")
    return [(str(arm.source), str(arm.target)) for arm in arms]


def require_searchable(arms: Sequence[Arm], kind: str) -> None:
    if len(arms) > limits.MAX_SEARCHED_ARMS:
        raise InvalidInput(f"{kind} takes at most {limits.MAX_SEARCHED_ARMS:,} arms")
