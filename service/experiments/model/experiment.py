"""The part of an experiment that is fixed, from one edit of its definition to the next."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import JsonValue
from pydantic_core import to_json

from pfws_engine.hosting import CONTROL, Pairing
from service.experiments.model import names
from service.experiments.model.conventions import Conventions, shared_unit_key
from service.experiments.model.definition import Edit, ExperimentDefinition, as_resolved, prepare
from service.experiments.model.metric import Metric, metrics_of
from service.experiments.model.visit import Visit

LIGHT_WORK = 25_000  # array entries: a step of about a millisecond, which may run under the lock
TICK = 1e-6  # seconds; two changes never have one time, since the time names the change


class Experiment:
    """A definition, prepared for use. Making one can take seconds, and raise `InvalidInput`."""

    def __init__(
        self,
        uid: str,
        definition: ExperimentDefinition,
        conventions: Conventions,
        changes: Sequence[tuple[Edit | Mapping[str, Any], float]] = (),
    ) -> None:
        """`definition` is as first given. Each of the `changes` has its time."""
        self.uid, self.id = uid, str(definition.id)
        self.conventions = conventions
        self.first_definition = definition
        self.edits = tuple(Edit.model_validate(edit) for edit, _ in changes)
        self.problem = prepare(definition, self.edits)
        metrics = [*definition.metrics, *(spec for edit in self.edits for spec in edit.metrics)]
        definition = as_resolved(self.problem).model_copy(update={"metrics": metrics})
        self.definition = definition
        self._set_times(tuple(at for _, at in changes))
        # A light experiment is assessed as it is folded, and any other in the background.
        self.is_light = self.problem.step_work <= LIGHT_WORK
        window = definition.window
        self.assignment_seconds = window.seconds if window else definition.assignment_ttl_seconds
        self.has_window = window is not None
        self.reward = Metric.of_reward(definition, self.problem.model)
        self.other_metrics = metrics_of(definition, self.reward)
        self.metrics = [self.reward, *self.other_metrics.values()]
        self.guardrails = [metric for metric in self.metrics if metric.tolerance is not None]
        self.closing_with_visit = [metric for metric in self.metrics if not metric.has_own_window]
        self.metrics_of_event: dict[str, list[Metric]] = {}
        for metric in self.metrics:
            for event in metric.events:
                self.metrics_of_event.setdefault(event, []).append(metric)
        self.categories = [
            name for name, kind in definition.attributes.items() if kind == "category"
        ]
        self.team = names.team_of(self.id)
        self._payloads = {a.name: a.payload for a in definition.arms if a.payload is not None}
        self._rng = np.random.default_rng()

    def _set_times(self, times: tuple[float, ...]) -> None:
        dated, retired = list(zip(self.edits, times, strict=True)), set(self.problem.retired)
        self.change_times, self.changed_at = times, times[-1] if times else None
        self.added_at = {arm.name: at for edit, at in dated for arm in edit.add}
        retirements = {name: (edit, at) for edit, at in dated for name in edit.retire}
        self.retired_at = {name: at for name, (_, at) in retirements.items() if name in retired}
        self.dropped = [name for name in self.retired_at if retirements[name][0].by_guardrail]
        self._measured_since = {spec.name: at for edit, at in dated for spec in edit.metrics}

    def edited(self, edit: Edit) -> "Experiment":
        """The same with one more edit, which is still to be dated."""
        changes = [*zip(self.edits, self.change_times, strict=True), (edit, 0.0)]
        return Experiment(self.uid, self.first_definition, self.conventions, changes)

    def date_last_change(self, now: float) -> None:
        """For one that was prepared ahead of its change, and is not yet in use."""
        earlier = self.change_times[:-1]
        self._set_times((*earlier, max(now, earlier[-1] + TICK) if earlier else now))

    @cached_property
    def definition_at_start(self) -> ExperimentDefinition:
        """`first_definition`, with the choices that were made for what it left out."""
        first = self.first_definition
        if self.problem.history and "baseline" in first.left_out:  # it may have changed since
            has_control = any(arm.name == CONTROL for arm in first.arms)
            baseline = prepare(first).question.baseline if has_control else None
            first = first.model_copy(update={"baseline": baseline})
        return first.filled_from(self.definition)

    @cached_property
    def assignment_bytes(self) -> int:
        """The size of the names and payloads in its largest action."""
        arms = self.problem.names
        sizes = np.array([len(to_json([name, self.payloads([name])])) for name in arms], float)
        return int(sizes @ self.problem.exploration.best(sizes))

    @cached_property
    def round_range(self) -> tuple[float, float]:
        """The least and the most that one round's rewards can add up to."""
        problem = self.problem
        low, high = problem.model.low, problem.model.high
        if not self.reward.is_per_arm:
            return low, high
        ones = np.ones(problem.size)
        wholes = problem.structure.whole, problem.exploration.whole
        arms = max(int(whole.best(ones).sum()) for whole in wholes)
        return min(low, arms * low), max(high, arms * high)

    def range_of(self, metric: Metric) -> tuple[float, float]:
        """That of one round's value."""
        return self.round_range if metric.is_reward else (metric.model.low, metric.model.high)

    def due_at(self, visit: Visit) -> float:
        """When its window closes, or it expires."""
        return visit.assigned_at + self.assignment_seconds

    def close(self, visit: Visit) -> None:
        metrics = self.closing_with_visit
        if self._measured_since:
            metrics = [metric for metric in metrics if self.measures(visit, metric)]
        visit.close(self.due_at(visit), metrics, self.has_window)

    def measures(self, visit: Visit, metric: Metric) -> bool:
        """A metric that was added later takes no visits from before that."""
        return metric.is_reward or visit.assigned_at >= self._measured_since.get(metric.name, 0)

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing(self.problem)

    def payloads(self, action: Iterable[str]) -> dict[str, JsonValue]:
        payloads = self._payloads
        return {name: payloads[name] for name in action if name in payloads} if payloads else {}

    def unit_key(self, unit: str) -> str:
        return self.conventions.unit_key(self.uid, unit)

    def shared_key(self, unit: str) -> str:
        """The same in every experiment. It is the `unit_key` of all but the oldest."""
        return shared_unit_key(self.conventions.secret, unit)

    def unit_digest(self, unit: str) -> bytes:
        return self.conventions.unit_digest(self.uid, unit)

    def id_digest(self, event_id: str) -> str:
        return self.conventions.id_digest(self.team, event_id)

    def place_in_traffic(self, unit: str | None) -> float:
        """A number from 0 to 1 that is fixed for a unit, and unrelated to its other experiments."""
        return self._rng.random() if unit is None else self._number_of(unit, "traffic") / 2**64

    def shuffled(self, action: tuple[str, ...], unit: str | None) -> tuple[str, ...]:
        """The action in an order like those that it was measured in. A unit's order is fixed."""
        if len(action) < 2:
            return action
        return self.problem.served(self.problem.mask(action, "action"), self.rng_of(unit, "order"))

    def rng_of(self, unit: str | None, purpose: str) -> np.random.Generator:
        """Random numbers that are the same each time for a unit."""
        return self._rng if unit is None else np.random.default_rng(self._number_of(unit, purpose))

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
