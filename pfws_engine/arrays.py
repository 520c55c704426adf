"""Array types, and the two forms of an action: a mask over the arms, or a tuple of indices."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache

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


def packed(values: Floats) -> str:
    """The values as little-endian doubles in Base64: exact, and far quicker to save than a list."""
    return b64encode(values.astype("<f8", copy=False).tobytes()).decode()


def packed_symmetric(matrix: Floats) -> str:
    """Like `packed`, for the upper triangle of a symmetric matrix."""
    return packed(matrix[upper_triangle(len(matrix))])


@cache
def upper_triangle(size: int) -> Mask:
    """Shape (size, size). True on and above the diagonal."""
    return np.triu(np.ones((size, size), dtype=bool))
