"""Checked building blocks of a saved state."""

import binascii
from base64 import b64decode
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainValidator

from pfws_engine.arrays import Floats, upper_triangle
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.moments import Moments

LARGEST = 1e100  # no run gets near this, and its square is still finite


def _unpacked(text: Any) -> Floats:
    """The inverse of `packed`, as one row."""
    try:
        values = np.frombuffer(b64decode(text, validate=True), dtype="<f8").astype(float)
    except (TypeError, ValueError, binascii.Error):
        raise InvalidInput("it is not doubles in Base64") from None
    if not (np.abs(values) <= LARGEST).all():
        raise InvalidInput("it holds a number that is not finite")
    return values


Count = Annotated[int, Field(ge=0, le=int(LARGEST))]
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Field(ge=0, le=LARGEST)]
Numbers = Annotated[list[Number], Field(fail_fast=True)]
Amounts = Annotated[list[Amount], Field(fail_fast=True)]
Integers = Annotated[list[Annotated[int, Field(gt=-(2**62), lt=2**62)]], Field(fail_fast=True)]
SavedMoments = tuple[Amounts, Numbers, Amounts, Numbers]  # count, mean, squares, residue
Packed = Annotated[Floats, PlainValidator(_unpacked)]


class Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


def load_moments(rows: SavedMoments) -> Moments:
    """The inverse of `Moments.to_rows`."""
    return Moments(*np.array(rows, dtype=float))


def load_symmetric(values: Floats, size: int) -> Floats:
    """The inverse of `packed_symmetric`, from the unpacked values."""
    matrix, upper = np.empty((size, size)), upper_triangle(size)
    matrix[upper] = matrix.T[upper] = values
    return matrix
