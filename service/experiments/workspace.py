"""One locked experiment, as a use case sees it."""

from collections import Counter
from dataclasses import replace
from typing import Protocol

from pydantic import JsonValue

from pfws_engine import Feedback, observe
from service.experiments.activity import Activity, ActivityType, Actor
from service.experiments.experiment import Experiment
from service.experiments.intake import IgnoreReason, RewardCounts
from service.experiments.interruptions import Interruption
from service.experiments.record import Override, Point, Record
from service.experiments.rounds import TOTAL, Round, RoundStatus
from service.experiments.status import NEXT_STATUSES, Ending, Status


class Archive(Protocol):
    """What is stored about the experiment besides its record, and read only when needed."""

    def pending_due_by(self, time: float, limit: int) -> list[Round]:
        """Pending assignments, in the order in which they fall due."""

    def first_due_after(self, time: float) -> float | None:
        """When the next pending assignment falls due."""

    def interruptions_since(self, since: float) -> list[Interruption]:
        """Those that ended at this time or later."""

    def last_heartbeat(self) -> float:
        """Every outage before this time is among the interruptions."""


class Workspace:
    """Changes stay in memory. The runtime saves all of them together, or none."""

    def __init__(
        self, experiment: Experiment, record: Record, now: float, archive: Archive
    ) -> None:
        self.experiment, self.problem = experiment, experiment.problem
        self.record = record.copy()
        self.now = now
        self.archive = archive
        self.changed_rounds: dict[str, Round] = {}
        self.points: list[Point] = []
        self.activity: list[Activity] = []
        self.was_interrupted = False  # visitors may from now on be shown another action
        self.changes_made = 0  # to the arms
        self.assignments_issued = self.rewards_counted = self.windows_voided = 0
        self.rewards_ignored: Counter[IgnoreReason] = Counter()
        self._by_id: dict[str, Round] = {}
        self._by_unit: dict[str, Round] = {}

    def know(self, round: Round) -> Round:
        """Take in a stored round. If it is known already, return that copy, which may be newer."""
        round = self._by_id.setdefault(round.id, round)
        if round.unit_key is not None:
            self._by_unit[round.unit_key] = round
        return round

    def round_with_id(self, round_id: str) -> Round | None:
        """It finds a stored round only if the use case's `Lookups` named it."""
        return self._by_id.get(round_id)

    def round_of_unit(self, unit: str) -> Round | None:
        """It finds a stored round only if the use case's `Lookups` named the unit."""
        round = self._by_unit.get(self.experiment.unit_key(unit))
        return round if round is not None and round.unit_key is not None else None

    def awaited(self, round: Round) -> tuple[str, ...]:
        """The keys that a complete round's `rewards` would have, if all its arms were shown."""
        return (TOTAL,) if self.experiment.has_total_reward else round.action

    def save(self, round: Round) -> None:
        self.changed_rounds[round.id] = self.know(round)

    def leave_pending(self, round: Round, status: RoundStatus) -> None:
        """Call before any rewards that the round holds are counted."""
        self.record.pending -= 1
        if round.is_in_test:
            self.record.unanswered -= round.counted_at is None
        elif (held := self.record.holdout) is not None:
            self.record.holdout = replace(held, pending=held.pending - 1)
        round.status = status
        self.save(round)

    def count(self, feedback: list[Feedback]) -> None:
        """Give rewards to the engine."""
        if feedback:
            self.record.state = observe(self.problem, self.record.state, feedback)
            self.record.rounds = self.record.state.rounds
            self.rewards_counted += sum(len(one.rewards) or 1 for one in feedback)

    def note_rewards(self, counts: RewardCounts) -> None:
        self.record.intake = counts.added_to(self.record.intake)
        self.rewards_ignored.update(counts.ignored)

    def needs_attention(self, at: float) -> None:
        """Have upkeep come back at this time, even if no request does."""
        if self.record.attention_at is None or at < self.record.attention_at:
            self.record.attention_at = at

    def serve(self, override: Override | None) -> None:
        """Give everyone one action, or with None end that. To the statistics it is a pause."""
        self.was_interrupted |= override is not None and self.record.serve is None
        self.record.serve = override
        self.forget_pace()

    def go_on_as(self, changed: Experiment) -> None:
        """Take up the same experiment with one more change. The state must already be its own."""
        changed.date_last_change(self.now)
        self.experiment, self.problem = changed, changed.problem
        self.record.changed_at = self.experiment.changed_at
        self.changes_made += 1

    def forget_pace(self) -> None:
        """Call when the traffic is about to change."""
        self.record.intake = replace(self.record.intake, marks=())

    def note(self, type: ActivityType, by: Actor, summary: str, **details: JsonValue) -> None:
        """Add to the activity log, which is saved with the change."""
        self.activity.append(Activity(type, by, summary, details))

    def change_status(
        self,
        status: Status,
        by: Actor,
        summary: str,
        ended_by: Ending | None = None,
        **details: JsonValue,
    ) -> None:
        """The one way to change a status. Asking for the present one changes nothing."""
        record = self.record
        if (status, ended_by) == (record.status, record.ended_by):
            return
        if status not in NEXT_STATUSES[record.status]:
            raise RuntimeError(f"an experiment that is {record.status} cannot become {status}")
        # These can be undone, and windows open meanwhile would have seen another action.
        self.was_interrupted |= status == "paused" or ended_by in ("budget", "hold")
        record.status, record.ended_by = status, ended_by
        self.forget_pace()
        if ended_by is not None:
            details["ended_by"] = ended_by
        self.note("resumed" if status == "running" else status, by, summary, **details)
