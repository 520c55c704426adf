"""The differences between two surfaces that could break a program written against the older.

An `input` section must accept all that it did. An `output` section must give all that it did, with
the same types. In any other section, every trait must stay.
"""

import json
import re

from tests.released.schemas import LOWER_LIMITS, TYPES, UPPER_LIMITS, type_of


def breaks(released, today):
    """One line for each break."""
    found = []
    for section, items in released.items():
        if section not in today:
            found.append(f"[{section}] is gone")
            continue
        rule = {"input": _input_breaks, "output": _output_breaks}.get(section.split(":")[0], _lost)
        found += [f"[{section}] {fault}" for fault in rule(items, today[section])]
    return found


def _lost(released, today):
    for item, traits in released.items():
        if item not in today:
            yield f"{item} is gone"
        else:
            yield from (f"{item} has lost {trait}" for trait in sorted(traits - today[item]))


def _input_breaks(released, today):
    for item, traits in released.items():
        if item not in today:
            yield f"{item} is gone"
            continue
        for trait in sorted(traits):
            if not _still_accepts(trait, today[item]):
                yield f"{item} has lost {trait}"

    known_parents = {"", *released, *map(_parent, released)}
    for item, traits in today.items():
        if "required" in traits - released.get(item, set()) and _parent(item) in known_parents:
            yield f"{item} is newly required"


def _still_accepts(trait, today):
    name, _, value = trait.partition(" ")
    if name in LOWER_LIMITS + UPPER_LIMITS:
        limits = [float(other.split()[1]) for other in today if other.startswith(f"{name} ")]
        outward = 1 if name in UPPER_LIMITS else -1
        return all(outward * limit >= outward * float(value) for limit in limits)
    wider = {trait}
    if name == "=":
        wider |= {type_of(json.loads(value)), "any"}
    elif name in TYPES:
        wider |= {"any", "number"} if name == "integer" else {"any"}
    return trait == "required" or bool(wider & today)


def _output_breaks(released, today):
    for item, traits in released.items():
        if item not in today:
            has_become_typed = item.endswith(".*") and _parent(item) in map(_parent, today)
            if not has_become_typed:
                yield f"{item} is gone"
            continue
        before, now = _types(traits), _types(today[item])
        if before != now and before != {"any"}:
            yield f"{item} was {' or '.join(sorted(before))}, and is {' or '.join(sorted(now))}"
        if "always" in traits - today[item]:
            yield f"{item} may now be absent"
        if _values(today[item]):
            lost = _values(traits) - today[item]
            yield from (f"{item} has lost {value}" for value in sorted(lost))


def _values(traits):
    return {trait for trait in traits if trait.startswith("= ")}


def _types(traits):
    named = traits - _values(traits) - {"always"}
    return named | {type_of(json.loads(value[2:])) for value in _values(traits)}


def _parent(item):
    """What holds a field: `a.b` for `a.b.c`, and "" for `a`."""
    return re.sub(r"\.?[^.]*$", "", item, count=1)
