"""The part of an experiment that never changes."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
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
    salt: str | None = field(default_factory=lambda: secrets.token_hex(16))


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
        self.has_total_reward = definition.feedback == "total"
        self.any_reward = min(max(0.0, self.problem.model.low), self.problem.model.high)
        self.guardrails = {one.metric: one for one in definition.guardrails}
        self.guardrail_models = {one.metric: one.model() for one in definition.guardrails}
        self._payloads = {a.name: a.payload for a in definition.arms if a.payload is not None}
        self._rng = np.random.default_rng()

    @cached_property
    def assignment_bytes(self) -> int:
        """The size of the names and payloads in its largest action."""
        names = self.problem.names
        sizes = np.array([len(to_json([name, self.payloads([name])])) for name in names], float)
        return int(sizes @ self.problem.exploration.best(sizes))

    @cached_property
    def round_range(self) -> tuple[float, float]:
        """The least and the most that one round's rewards can add up to."""
        problem = self.problem
        low, high = problem.model.low, problem.model.high
        if self.has_total_reward:
            return low, high
        ones = np.ones(problem.size)
        arms = max(int(one.best(ones).sum()) for one in (problem.structure, problem.exploration))
        return min(low, arms * low), max(high, arms * high)

    def guardrail_range(self, metric: str) -> tuple[float, float]:
        return self.guardrail_models[metric].low, self.guardrail_models[metric].high

    def payloads(self, action: Iterable[str]) -> dict[str, JsonValue]:
        payloads = self._payloads
        return {name: payloads[name] for name in action if name in payloads} if payloads else {}

    def unit_key(self, unit: str) -> str:
        """Units are often people, so only this digest is stored."""
        if self.conventions.trims_units:
            unit = unit.strip()
        if self.conventions.salt is None:
            return hashlib.blake2b(f"{self.uid}:{unit}".encode(), digest_size=16).hexdigest()
        return hashlib.sha256(f"{self.conventions.salt}:{unit}".encode()).hexdigest()

    def place_in_traffic(self, unit: str | None) -> float:
        """A number from 0 to 1 that is fixed for a unit, and unrelated to its other experiments."""
        return self._rng.random() if unit is None else self._number_of(unit, "traffic") / 2**64

    def shuffled(self, action: tuple[str, ...], unit: str | None) -> tuple[str, ...]:
        """The action in an order like those that it was measured in. A unit's order is fixed."""
        if len(action) < 2:
            return action
        rng = self._rng if unit is None else np.random.default_rng(self._number_of(unit, "order"))
        return self.problem.served(self.problem.mask(action, "action"), rng)

    def rng(self, issued: int) -> np.random.Generator:
        """Random numbers for the draws that follow so many assignments."""
        seed = self.definition.seed
        if seed is None:
            return self._rng
        # With the seed alone, experiments that share it would give each visitor the same arms,
        # and one's effect would pass for the other's.
        return np.random.default_rng([seed, issued, *self.id.encode()])

    def _number_of(self, unit: str, purpose: str) -> int:
        seed = self.definition.seed
        text = f"{purpose}:{self.uid if seed is None else seed}:{self.id}:{unit.strip()}"
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
