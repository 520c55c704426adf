"""What rewards cost, where arms have a `cost`. See "Costs" in docs/internals/method.md."""

from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.definition.measurement import Measurement
from pfws_engine.definition.question import Question
from pfws_engine.structures.base import Structure

MOST_RATIO_STEPS = 8


@dataclass(frozen=True, slots=True, eq=False)
class Costs:
    """An action costs the sum of its arms' costs.

    Attributes:
        by_name: The cost of each of the definition's own arms.
        measured: Shape (K,). The cost of each measured arm.
        dearest: The cost of the dearest action that may be played.
    """

    by_name: dict[str, float]
    measured: Floats
    dearest: float

    def of(self, action: tuple[str, ...]) -> float:
        return sum(self.by_name[name] for name in action)

    def rounds_within(self, amount: float) -> int:
        """How many rounds `amount` surely pays for.

        A budget must not depend on the action that was drawn, or it would select among the draws.
        """
        return max(int(amount / self.dearest * (1 + 1e-12)), 0)


def costs_of(question: Question, measured: Measurement) -> Costs | None:
    """None if no arm has a cost. If only some have, it raises `InvalidInput`."""
    by_name = {arm.name: arm.cost for arm in question.arms if arm.cost is not None}
    if not by_name:
        return None
    if missing := [arm.name for arm in question.arms if arm.cost is None]:
        raise InvalidInput(f"arms: give every arm a cost, or none: {quoted(missing)}")
    holders, held = measured.memberships()
    own = np.array(list(by_name.values()))
    costs = np.asarray(np.bincount(holders, own[held], measured.size), dtype=float)
    # A baseline is handed out too, and need not be among the actions that are explored.
    played = [measured.exploration, *[measured.structure] * (question.baseline is not None)]
    return Costs(by_name, costs, max(float(costs @ one.best(costs)) for one in played))


def best_for_its_cost(structure: Structure, gains: Floats, costs: Floats | None) -> Mask:
    """The action with the greatest Σ gain / Σ cost, by Dinkelbach's method. Gains are ≥ 0."""
    action = structure.best(gains)
    if costs is None:
        return action
    for _ in range(MOST_RATIO_STEPS):
        if not action.any():
            break
        surplus = gains - (gains @ action) / (costs @ action) * costs
        other = structure.best(surplus)
        if surplus @ other <= 1e-6 * (gains @ other):
            break
        action = other
    return action
