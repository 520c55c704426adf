"""What a definition fixes of the randomised rule's sums: which it keeps, and how much of each."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Ints
from pfws_engine.definition.measurement import Factorial, Measurement
from pfws_engine.methods.randomised.epochs import ARRAYS_IN_STRATUM
from pfws_engine.structures.base import Matroid
from pfws_engine.structures.groups import Groups

SPARE_PASSES = 2  # beyond ln K passes through the cover, the pilot misses an arm once in e² runs
SHORTEST_PILOT = 32  # rounds
MOST_OPEN_EPOCHS, FEWEST_OPEN_EPOCHS = 20, 4


@dataclass(frozen=True, slots=True, eq=False)
class Design:
    """The form of the sums.

    Attributes:
        size: The number of arms, K.
        action_size: The typical number of arms in a played action.
        largest_action: The most that one can have.
        group_of: Shape (K,). Where the rule tests swaps, the groups within which they lie.
        are_exclusive: Whether no round plays two arms of one group.
        page_slots: The number of slots, where a page has one reward.
        keeps_products: Whether it keeps the products of two arms' residuals.
        folds: Whether old epochs are folded together. With too many pairs for a table, they are
            kept apart, and the chances change seldom enough to bound their number.
        pilot: The fewest rounds that serve only to make the first guess, and to aim the bets.
        most_open: The most epochs that may wait for rewards.
    """

    size: int
    action_size: float
    largest_action: int
    group_of: Ints | None
    are_exclusive: bool
    page_slots: int | None
    keeps_products: bool
    folds: bool
    pilot: int
    most_open: int

    @classmethod
    def of(cls, measured: Measurement) -> Self:
        structure, exploration, size = measured.structure, measured.exploration, measured.size
        largest = exploration.whole.largest_action
        is_one_of_each = isinstance(structure, Groups) and structure.has_one_pick
        pairs = structure.exchangeable_pairs if isinstance(structure, Matroid) else 0
        passes = math.ceil(math.log(size) + SPARE_PASSES)
        room = limits.MAX_EPOCH_CELLS // (4 * ARRAYS_IN_STRATUM * size)
        return cls(
            size=size,
            action_size=exploration.action_size,
            largest_action=largest,
            group_of=structure.group_of if isinstance(structure, Matroid) else None,
            are_exclusive=largest == 1 or (is_one_of_each and exploration is structure),
            page_slots=largest if isinstance(measured, Factorial) else None,
            keeps_products=largest > 1 and size <= limits.MAX_JOINT_ARMS,
            folds=pairs <= limits.MAX_TABULATED_PAIRS,
            pilot=max(passes * len(exploration.cover), SHORTEST_PILOT),
            most_open=int(np.clip(room, FEWEST_OPEN_EPOCHS, MOST_OPEN_EPOCHS)),
        )

    @property
    def work_of_folding(self) -> int:
        """Roughly how many array entries it takes to sum an epoch."""
        pairs = 0 if self.group_of is None else int((np.bincount(self.group_of) ** 2).sum())
        return min(pairs, limits.MAX_TABULATED_PAIRS) + self.keeps_products * self.size**2

    @property
    def tests_swaps(self) -> bool:
        return self.group_of is not None

    @property
    def is_page(self) -> bool:
        return self.page_slots is not None
