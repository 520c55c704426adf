"""Array types, and the two forms of an action: a mask over the arms, or a tuple of indices."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Action = tuple[int, ...]
_Item = TypeVar("_Item", bound=np.generic)

CANCELLATION = 1e-13  # relative; what rounding can leave of a difference of sums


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


def padded(values: NDArray[_Item], size: int) -> NDArray[_Item]:
    """Shape (..., K) to (..., size), with zeros for the arms that were added."""
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, size - values.shape[-1])])


def padded_square(matrix: Floats, size: int) -> Floats:
    """Like `padded`, from shape (K, K) to (size, size)."""
    return np.pad(matrix, (0, size - len(matrix)))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Elementwise quotient, zero where nothing was counted."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def less(total: Floats | float, part: Floats | float) -> Floats:
    """`total - part`, and exactly zero where only rounding would be left."""
    return np.where(np.abs(total - part) > CANCELLATION * np.abs(total), total - part, 0.0)


def times_each(arms: Iterable[int], size: int) -> Floats:
    """Shape (size,). How often each arm occurs in `arms`."""
    return np.bincount(np.fromiter(arms, dtype=np.intp), minlength=size).astype(float)


def plays_of(actions: Sequence[Action], times: Ints | Floats, size: int) -> Floats:
    """Shape (size,). How often each arm is played, if `actions[i]` is played `times[i]` times."""
    arms = np.array([arm for action in actions for arm in action], dtype=np.intp)
    weights = times.repeat([len(action) for action in actions])
    return np.bincount(arms, weights, size).astype(float, copy=False)
