"""A family known only through the user's own solver."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pfws_engine.core.arrays import Floats, Mask, as_mask
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.fields import Arm
from pfws_engine.structures.base import Structure


@dataclass(frozen=True)
class Oracle:
    """Your own structure, to give as a definition's `structure` or `exploration`.

    Attributes:
        best: Takes an array with one weight for each arm, of any sign, and returns the action with
            the greatest total: a boolean mask, or the indices of its arms. It must be exact, or
            the guarantee is void.
        action_count: Any upper bound on the number of actions. It saves rounds.

    Raises:
        InvalidInput: From `Problem` if `action_count` is below 2, and from any function that calls
            `best` if that returns neither a mask nor distinct indices.
    """

    best: Callable[[Floats], ArrayLike]
    action_count: int | None = None

    def build(self, arms: Sequence[Arm]) -> Structure:
        if self.action_count is not None and self.action_count < 2:
            raise InvalidInput("action_count must be at least 2")
        return _Custom(self, len(arms))


class _Custom(Structure):
    def __init__(self, oracle: Oracle, size: int) -> None:
        super().__init__(size)
        self._oracle = oracle

    def best(self, weights: Floats) -> Mask:
        answer = np.array(self._oracle.best(weights.copy()))
        if answer.dtype == bool and answer.shape == (self.size,):
            return answer
        arms = answer.ravel().tolist()
        if len(set(arms)) == len(arms) and all(type(a) is int and 0 <= a < self.size for a in arms):
            return as_mask(arms, self.size)
        raise InvalidInput(
            f"the oracle must return {self.size} booleans or distinct arm indices, not {answer!r}"
        )

    def log_count(self) -> float:
        count = self._oracle.action_count
        return super().log_count() if count is None else math.log(count)
