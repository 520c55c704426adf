"""Reading a definition and its changes from plain data, and building its structures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError

from pfws_engine.core.arrays import Mask
from pfws_engine.core.errors import (
    InvalidInput,
    NoActionLeft,
    describe_errors,
)
from pfws_engine.core.fields import Arm
from pfws_engine.definition.changes import Blueprint, Buildable, Change
from pfws_engine.definition.question import Definition
from pfws_engine.structures.base import Structure
from pfws_engine.structures.groups import Groups
from pfws_engine.structures.oracle import Oracle
from pfws_engine.structures.restricted import without

STRUCTURE_FIELDS = ("structure", "exploration")


def parse_definition(definition: Definition | Mapping[str, Any]) -> Blueprint:
    """Check a definition against its schema. Raises `InvalidInput`."""
    if isinstance(definition, Definition):
        return Blueprint(definition, definition.structure, definition.exploration)
    oracles = {
        field: definition[field]
        for field in STRUCTURE_FIELDS
        if isinstance(definition.get(field), Oracle)
    }
    # The schema knows no oracles, so a valid structure takes their place while it checks the rest.
    stand_ins = {field: {"kind": "slots"} for field in oracles}
    try:
        parsed = Definition.model_validate({**definition, **stand_ins})
    except ValidationError as error:
        raise InvalidInput(describe_errors(error.errors())) from None
    return Blueprint(
        parsed,
        oracles.get("structure", parsed.structure),
        oracles.get("exploration", parsed.exploration),
    )


def parse_change(change: Change | Mapping[str, Any]) -> Change:
    try:
        return Change.model_validate(change)
    except ValidationError as error:
        raise InvalidInput(describe_errors(error.errors())) from None


def build_structures(blueprint: Blueprint, retired: Mask) -> tuple[Structure, Structure]:
    """The blueprint's `structure` and its `exploration`, without the `retired` arms."""
    arms = blueprint.question.arms
    structure = _build(blueprint.structure, arms, retired, "structure")
    if blueprint.exploration is None:
        return structure, structure
    return structure, _build(blueprint.exploration, arms, retired, "exploration")


def _build(spec: Buildable, arms: Sequence[Arm], retired: Mask, field: str) -> Structure:
    try:
        whole = spec.build(arms)
        if field == "exploration" and isinstance(whole, Groups) and retired.any():
            # Rounds that play all the arms go on with all that are left.
            if not np.bincount(whole.group_of, ~retired).all():
                raise NoActionLeft("a slot would have no arm; add a replacement first")
            structure: Structure = whole.without(retired)
        else:
            structure = without(whole, retired)
        structure.cover  # noqa: B018 - refuses a cover past the limit here, under the field's name
    except InvalidInput as error:
        raise type(error)(f"{field}: {error}") from None
    return structure
