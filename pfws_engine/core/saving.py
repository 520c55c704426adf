"""Types for the fields of a state. They say how each is saved, and checked when it is loaded.

A state is declared once, as dataclasses with these annotations. Pydantic does the rest.
"""

import binascii
import math
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, ValidationInfo

from pfws_engine.core.arrays import Action, Floats, Ints, Mask
from pfws_engine.core.errors import InvalidInput

LARGEST = 1e100  # no run gets near this, and its square is still finite
LARGEST_COUNT = 2.0**53  # past this, a double cannot count one more
LARGEST_MEAN = 1e20  # of rewards or of their residuals, which a page sums over its slots


def packed(values: Floats) -> str:
    """Little-endian doubles in Base64: exact, and far quicker to save than a list."""
    return b64encode(values.astype("<f8", copy=False).tobytes()).decode()


def unpacked(text: Any) -> Floats:
    """The inverse of `packed`, as one row."""
    try:
        values = np.frombuffer(b64decode(text, validate=True), dtype="<f8").astype(float)
    except (TypeError, ValueError, binascii.Error):
        raise InvalidInput("it is not doubles in Base64") from None
    if not np.abs(values).max(initial=0) <= LARGEST:
        raise InvalidInput("it holds a number that is not finite")
    return values


def packed_symmetric(matrix: Floats) -> str:
    """Like `packed`, for the upper triangle of a symmetric matrix."""
    return packed(matrix[_upper_triangle(len(matrix))])


def unpacked_symmetric(text: Any) -> Floats:
    values = unpacked(text)
    size = math.isqrt(2 * len(values))
    if size * (size + 1) != 2 * len(values):
        raise InvalidInput("it is not the triangle of a square matrix")
    matrix, upper = np.empty((size, size)), _upper_triangle(size)
    matrix[upper] = matrix.T[upper] = values
    return matrix


@cache
def _upper_triangle(size: int) -> Mask:
    return np.triu(np.ones((size, size), dtype=bool))


def _integers(values: Any) -> Ints:
    array = np.array(values)
    if array.ndim == 0 or (array.size and (array.dtype.kind != "i" or array.min() < 0)):
        raise InvalidInput("it is not a list of whole numbers from 0 up")
    return array.astype(np.intp)


def _not_negative(values: Floats) -> Floats:
    if values.min(initial=0) < 0:
        raise InvalidInput("it holds a negative amount")
    return values


def _within(limit: float) -> AfterValidator:
    def check(values: Floats | float) -> Floats | float:
        if np.abs(values).max(initial=0) > limit:
            raise InvalidInput(f"it holds a number beyond ±{limit:g}")
        return values

    return AfterValidator(check)


def _for_each_arm(values: Any, info: ValidationInfo) -> Any:
    """The first array that is loaded says how many arms there are, and the others must agree."""
    assert info.context is not None
    if isinstance(values, np.ndarray):
        size = info.context.setdefault("arms", values.shape[-1])
        if values.shape[-1] != size:
            raise InvalidInput(f"it has figures for {values.shape[-1]} arms, and not for {size}")
    return values


def _of_known_arms(action: Action, info: ValidationInfo) -> Action:
    assert info.context is not None
    if len(set(action)) < len(action):
        raise InvalidInput("an action holds an arm twice")
    size = info.context.get("arms", math.inf)  # unknown only if the state is refused anyway
    if not all(0 <= arm < size for arm in action):
        raise InvalidInput(f"an action holds an arm beyond the {size} that exist")
    return action


def with_own_size(value: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
    """A wrapping validator, for a part whose arrays are over something other than the arms."""
    assert info.context is not None
    outer = info.context.copy()
    info.context.clear()
    try:
        return validate(value)
    finally:
        info.context.clear()
        info.context.update(outer)


def _unpacked_or_zero(saved: Any) -> Floats | float:
    return 0.0 if saved is None else unpacked(saved)


def _packed_or_null(values: Floats | float) -> str | None:
    return packed(np.asarray(values)) if np.any(values) else None


_EACH_ARM = AfterValidator(_for_each_arm)


def unless(usual: float | None) -> Any:
    """Leave a field out of the saved state while it has its usual value, which is its default."""
    return Field(exclude_if=lambda value: value == usual)


Count = Annotated[int, Field(ge=0, lt=2**62)]
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Field(ge=0, le=LARGEST)]
Numbers = Annotated[Floats, PlainValidator(unpacked), PlainSerializer(packed)]
NumbersOrZero = Annotated[
    Floats | float, PlainValidator(_unpacked_or_zero), PlainSerializer(_packed_or_null)
]
Integers = Annotated[Ints, PlainValidator(_integers), PlainSerializer(lambda ints: ints.tolist())]
Actions = Annotated[
    tuple[Annotated[Action, AfterValidator(_of_known_arms)], ...], Field(fail_fast=True)
]

# The last axis of these is over the K arms.
PerArm = Annotated[Numbers, _EACH_ARM]
AmountPerArm = Annotated[PerArm, AfterValidator(_not_negative)]
CountPerArm = Annotated[AmountPerArm, _within(LARGEST_COUNT)]
MeanPerArm = Annotated[PerArm, _within(LARGEST_MEAN)]
IntegerPerArm = Annotated[Integers, _EACH_ARM]
PerArmOrZero = Annotated[NumbersOrZero, _EACH_ARM]
MeanPerArmOrZero = Annotated[PerArmOrZero, _within(LARGEST_MEAN)]
Symmetric = Annotated[
    Floats, PlainValidator(unpacked_symmetric), PlainSerializer(packed_symmetric), _EACH_ARM
]
SymmetricAmounts = Annotated[Symmetric, AfterValidator(_not_negative)]
