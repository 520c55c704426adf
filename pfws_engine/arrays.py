"""Array types, and the two forms of an action: a mask over the arms, or a tuple of indices."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Action = tuple[int, ...]


def as_mask(action: Iterable[int], size: int) -> Mask:
    """Shape (size,). True at the action's arms."""
    mask = np.zeros(size, dtype=bool)
    mask[list(action)] = True
    return mask


def as_action(mask: Mask) -> Action:
    """The indices of the mask's arms, in rising order."""
    return tuple(mask.nonzero()[0].tolist())


def lowest(values: Floats, count: int) -> Ints:
    """Indices of the `count` lowest values, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, count)[:count]
