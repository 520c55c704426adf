"""The part of an experiment that changes: its status, its counters and the engine's state."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Literal

from pfws_engine import Assessment, State
from pfws_engine.hosting import Concern, Dealer, Difference, Finding, FoldedEpoch, Guarantee, Split
from service.experiments.model.definition import ExperimentDefinition
from service.experiments.model.intake import Intake
from service.experiments.model.interruptions import Rewind
from service.experiments.model.measures import Measures, Measuring
from service.experiments.model.status import Ending, Retention, Status
from service.experiments.model.visit import Phase, Position, Visit


@dataclass(frozen=True, slots=True)
class Snapshot:
    """An assessment, with the facts of the state that it was made on. That state may be gone."""

    assessment: Assessment
    at: float
    revision: int  # the state's
    counts: list[int]  # rewards of each arm
    value: float | None  # the leader's, if the assessment says stop or is held
    lift: Difference | None = None  # likewise, over the baseline
    ranking: list[float] | None = None  # likewise, the scores by which it leads
    rival_lift: Difference | None = None  # likewise, the challenger's over a baseline that leads
    holds: tuple[str, ...] = ()  # likewise, the service's own warnings that hold it back
    totals: list[float] | None = None  # of each arm's rewards

    @property
    def with_holds(self) -> Assessment:
        return self.assessment.held_back_by(self.holds)


@dataclass(frozen=True, slots=True)
class Decision:
    """The answer, as it stood when it was given. Nothing changes it afterwards.

    Attributes:
        epsilon: The tolerance that it was made with, in the reward's units.
        period: When the first and the last of its rounds were assigned, if any were.
        rival: If the baseline is kept, the closest other action. `rival_lift` is that one's.
        metrics: By name, the other metrics' lifts over the baseline.
        ruled_out: The arms that a guardrail keeps from standing in for an excluded one.
    """

    action: tuple[str, ...]
    value: float | None
    rounds: int
    decided_at: float
    guarantee: Guarantee
    finding: Finding
    epsilon: float
    warnings: tuple[Concern, ...] = ()
    lift: Difference | None = None
    baseline: tuple[str, ...] | None = None
    period: tuple[float, float] | None = None
    rival: tuple[str, ...] | None = None
    rival_lift: Difference | None = None
    metrics: dict[str, Difference] = field(default_factory=dict)
    ruled_out: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Point:
    """What the history keeps of a snapshot. Its `lifts` are by arm, over its `baseline`."""

    at: float
    rounds: int
    statistic: float | None
    threshold: float
    progress: float
    leader: tuple[str, ...]
    counts: list[int]
    totals: list[float] | None = None
    baseline: tuple[str, ...] | None = None
    lifts: dict[str, Difference] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class KeptEpoch:
    """It is stored so that its rounds can be removed. It lacks any rewards that came after `at`."""

    at: float
    epoch: FoldedEpoch


@dataclass(frozen=True, slots=True)
class Override:
    """An action that everyone gets, whatever the status."""

    action: tuple[str, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class Checked:
    """The last look for warnings, and the codes that were ever found."""

    at: float = 0.0
    news: int = -1
    announced: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Holdout:
    splits: dict[Phase, dict[str, Split]] = field(default_factory=dict)  # by the metric's key
    harmed: tuple[str, ...] = ()  # guardrails' metrics
    lift: Literal["confirmed", "refuted"] | None = None
    has_ended: bool = False
    restarts: dict[Phase, int] = field(default_factory=dict)  # of each phase's sums


@dataclass(slots=True)
class Summary:
    """A record without the parts that a list of experiments does not need."""

    uid: str  # unlike the id, never shared with a deleted experiment
    id: str
    revision: int  # names one version of the record
    status: Status  # only `LockedWorkspace.set_status` sets it
    ended_by: Ending | None
    ended_at: float | None  # once neither the test nor a holdout takes visitors
    retention: Retention
    description: str | None
    created_at: float
    changed_at: float | None  # its definition, the last time
    max_rounds: int | None
    max_cost: float | None
    spent: float  # on all assignments, whatever became of them
    traffic: float
    serve: Override | None
    snapshot: Snapshot
    accepted: tuple[str, ...]  # warnings that may not hold the decision back
    candidate: Decision | None  # a winner whose guardrails are still to be confirmed
    decision: Decision | None
    warnings: tuple[Concern, ...]  # as last checked
    attention_at: float | None  # when upkeep should next look at it
    next_due_at: float | None  # no pending assignment is due before this
    rounds: int
    pending: int
    unanswered: int  # pending assignments of the test that are not yet rounds
    confirmations: int  # assignments to candidates and their baselines
    void: int
    charted_rounds: int  # at the last point of the history

    @property
    def assessment(self) -> Assessment:
        """The last one, with the service's own holds, and less those that were accepted."""
        return self.snapshot.with_holds.accepting(self.accepted)

    @property
    def held_by(self) -> tuple[str, ...]:
        """The codes that hold its decision back."""
        return () if self.decision else self.assessment.held_by

    @property
    def answer(self) -> tuple[str, ...]:
        """The decision, or else what would be."""
        chosen = self.decision or self.candidate
        return self.snapshot.assessment.leader if chosen is None else chosen.action


@dataclass(slots=True)
class Terms(Summary):
    """All that a request needs of a record. Unlike the engine's state, it is quick to load."""

    dealer: Dealer
    closed_to: Position  # the last visit that time has closed
    interrupted_since: float | None  # if units are not being shown their own actions
    holdout: Holdout | None
    measuring: Measuring

    def has_closed(self, stored: Visit) -> bool:
        """Whether time has closed this visit, though its row does not say so."""
        return stored.status == "pending" and (stored.assigned_in, stored.id) <= self.closed_to


@dataclass(slots=True)
class Record(Terms):
    """The part of an experiment that changes: its `Terms`, with the engine's state."""

    evidence_since: float  # its creation, its last addition, or its move to another rule
    early_assignments: int  # the test's, by the end of the minimum duration
    rewinds: tuple[Rewind, ...]  # that open windows may have come before
    intake: Intake
    measures: Measures
    checked: Checked
    state: State

    def copy(self) -> "Record":
        """A whole copy, since every field's value is immutable or treated so."""
        return Record(*_values(self))


_values = attrgetter(*(field.name for field in fields(Record)))


def as_amended(definition: ExperimentDefinition, record: Summary) -> ExperimentDefinition:
    amended = {
        "description": record.description,
        "max_rounds": record.max_rounds,
        "max_cost": record.max_cost,
        "traffic": record.traffic,
    }
    return definition.model_copy(update=amended)


def revision_after(last: int, now: float) -> int:
    """It follows the clock, so that no restore can repeat one. `last + 1` marks appended rows."""
    return max(last + 2, int(now * 1e6))
