"""Structures whose arms have changed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Mask
from pfws_engine.core.errors import NoActionLeft
from pfws_engine.structures.base import Matroid, Structure, forcing_weight


@dataclass(frozen=True, slots=True)
class Lineage:
    """Where a changed experiment came from.

    Attributes:
        structure: The actions as first defined.
        additions: How many of the changes since have added arms or actions.
    """

    structure: Structure
    additions: int


class Restricted(Structure):
    """Any structure, less the actions that hold a retired arm.

    It asks the whole structure's oracle, with weights that rule those arms out.
    """

    def __init__(self, whole: Structure, retired: Mask) -> None:
        super().__init__(whole.size, whole)
        self._retired = retired

    def best(self, weights: Floats) -> Mask:
        weights = np.where(self._retired, 0, weights)
        return self.whole.best(weights - forcing_weight(weights) * self._retired)

    def log_count(self) -> float:
        return self.whole.log_count()

    @cached_property
    def listed(self) -> Mask | None:
        listed = self.whole.listed
        return None if listed is None else listed[~listed[:, self._retired].any(axis=1)]

    def serving_order(self, action: Action, rng: np.random.Generator | None = None) -> Action:
        return self.whole.serving_order(action, rng)


def without(whole: Structure, retired: Mask) -> Structure:
    """The actions that hold no retired arm. Arms keep their positions.

    Raises:
        NoActionLeft: If there are none.
    """
    if not retired.any():
        return whole
    if not whole.allows(retired):
        raise NoActionLeft("every action holds a retired arm; add a replacement first")
    return whole.without(retired) if isinstance(whole, Matroid) else Restricted(whole, retired)
