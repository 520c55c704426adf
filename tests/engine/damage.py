"""Saved states with one field spoilt, and what becomes of using them."""

import json
from contextlib import suppress
from dataclasses import asdict
from functools import reduce
from operator import getitem

import numpy as np

from pfws_engine import InvalidInput, State, assess, assign, diagnose, estimates, observe
from pfws_engine.core.saving import packed, unpacked


def changed(data, path, value):
    """A copy with this value at this path. With `...`, the field is gone."""
    data = json.loads(json.dumps(data))
    holder = reduce(getitem, path[:-1], data)
    if value is ...:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return data


def _places(data, path=()):
    """The path to every field, and to the last item of every list."""
    keys = data if isinstance(data, dict) else [-1] if isinstance(data, list) and data else []
    for key in keys:
        yield (*path, key), data[key]
        yield from _places(data[key], (*path, key))


def _replacements(value):
    """Values of other types, which are mostly refused at once, and then some of its own."""
    yield from (..., None, "x")
    if isinstance(value, str):
        with suppress(InvalidInput):
            numbers = unpacked(value)
            yield from map(packed, (numbers[1:], 0 * numbers, numbers - 1e99, numbers + 1e99))
    elif isinstance(value, list):
        yield from ([], [value], value * 2)
    elif not isinstance(value, dict):
        yield from (0, -1, 2**61, 1e300)


def damaged(data):
    """Each copy comes with a description of its damage."""
    for path, value in _places(data):
        for number, other in enumerate(_replacements(value)):
            if other != value:
                yield (*path, number, str(other)[:24]), changed(data, path, other)


def use(problem, data, feedback=()):
    """Says "used", "refused", or what else was raised."""
    try:
        state = observe(problem, State.from_dict(data), feedback)
        _, state = assign(problem, state, np.random.default_rng(0), 20)
        assessment = assess(problem, state)
        diagnose(problem, state, assessment)
        json.dumps(list(map(asdict, [assessment, *estimates(problem, state)])), allow_nan=False)
    except InvalidInput:
        return "refused"
    except Exception as error:
        return repr(error)
    return "used"
