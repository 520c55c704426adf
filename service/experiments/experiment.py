"""The part of an experiment that never changes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import JsonValue
from pydantic_core import to_json

from service.experiments.definition import ExperimentDefinition, prepare

LIGHT_WORK = 25_000  # array entries: a step of about a millisecond, which may run under the lock


@dataclass(frozen=True, slots=True)
class Conventions:
    """How an experiment treats its input. They differ by its age, and last as long as it does."""

    trims_units: bool = True


class Experiment:
    """A definition, prepared for use. Making one can take seconds, and raise `InvalidInput`."""

    def __init__(
        self, uid: str, definition: ExperimentDefinition, conventions: Conventions
    ) -> None:
        self.uid, self.id = uid, str(definition.id)
        self.conventions = conventions
        self.definition, self.problem = definition, prepare(definition)
        # A light experiment is assessed within its requests, and any other in the background.
        self.is_light = self.problem.step_work <= LIGHT_WORK
        window = definition.window
        self.assignment_seconds = window.seconds if window else definition.assignment_ttl_seconds
        self.blank_reward = window.default_reward if window else 0.0
        self._payloads = {a.name: a.payload for a in definition.arms if a.payload is not None}
        self._rng = np.random.default_rng()

    @cached_property
    def assignment_bytes(self) -> int:
        """The size of the names and payloads in its largest action."""
        names = self.problem.names
        sizes = np.array([len(to_json([name, self.payloads([name])])) for name in names], float)
        return int(sizes @ self.problem.exploration.best(sizes))

    def payloads(self, action: Iterable[str]) -> dict[str, JsonValue]:
        payloads = self._payloads
        return {name: payloads[name] for name in action if name in payloads} if payloads else {}

    def unit_key(self, unit: str) -> str:
        """Units are often people, so only this digest is stored."""
        if self.conventions.trims_units:
            unit = unit.strip()
        return hashlib.blake2b(f"{self.uid}:{unit}".encode(), digest_size=16).hexdigest()

    def shuffled(self, action: tuple[str, ...], unit: str | None) -> tuple[str, ...]:
        """The action in an order like those that it was measured in. A unit's order is fixed."""
        if len(action) < 2:
            return action
        rng = self._rng if unit is None else np.random.default_rng(int(self.unit_key(unit), 16))
        return self.problem.served(self.problem.mask(action, "action"), rng)

    def rng(self, issued: int) -> np.random.Generator:
        """Random numbers for the draws that follow so many assignments."""
        seed = self.definition.seed
        if seed is None:
            return self._rng
        # With the seed alone, experiments that share it would give each visitor the same arms,
        # and one's effect would pass for the other's.
        return np.random.default_rng([seed, issued, *self.id.encode()])
