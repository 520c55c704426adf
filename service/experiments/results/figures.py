"""The figures of one record that take some work. Each is worked out once, when asked for."""

from dataclasses import replace
from functools import cached_property

from pfws_engine import difference, lifts, shortfall
from pfws_engine.hosting import Difference, estimated_value
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record


class Figures:
    """They are of all the rewards so far, and so may go on changing after a decision."""

    def __init__(self, experiment: Experiment, record: Record) -> None:
        self.experiment, self.record = experiment, record
        self._problem, self._state = experiment.problem, record.state
        # Accepting a hold adds no evidence, so it must not narrow an interval. Nor does a stop
        # say anything of the rewards that came after it.
        self.assessment = record.snapshot.with_holds
        if record.snapshot.revision != record.state.revision:
            self.assessment = replace(self.assessment, stop=False)
        self.leader = self.assessment.leader if self.assessment.rounds else None

    @cached_property
    def lift(self) -> Difference | None:
        return self._difference(self.leader, self._problem.baseline)

    @cached_property
    def margin(self) -> Difference | None:
        return self._difference(self.leader, self.assessment.challenger)

    @cached_property
    def rival_lift(self) -> Difference | None:
        """The challenger's, over the baseline."""
        return self._difference(self.assessment.challenger, self._problem.baseline)

    @cached_property
    def arm_lifts(self) -> dict[str, Difference]:
        return lifts(self._problem, self._state, self.assessment)

    @cached_property
    def leader_value(self) -> float | None:
        return self.value_of(self.leader)

    @cached_property
    def leader_shortfall(self) -> float | None:
        return self._shortfall(self.leader)

    @cached_property
    def baseline_shortfall(self) -> float | None:
        return self._shortfall(self._problem.baseline)

    def value_of(self, action: tuple[str, ...] | None) -> float | None:
        return None if action is None else estimated_value(self._problem, self._state, action)

    def _difference(
        self, action: tuple[str, ...] | None, other: tuple[str, ...] | None
    ) -> Difference | None:
        if not (action and other):
            return None
        return difference(self._problem, self._state, action, other, self.assessment)

    def _shortfall(self, action: tuple[str, ...] | None) -> float | None:
        if action is None or not self.assessment.rounds:
            return None
        most = shortfall(self._problem, self._state, action, self.assessment)
        low, high = self.experiment.round_range
        return most and min(most, high - low)
