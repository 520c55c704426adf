"""The replies that people and programs read.

The command line reads them too, so this module imports nothing that is slow to load.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, SkipValidation

from service.experiments.model.activity import ActivityType
from service.experiments.model.intake import IgnoreReason, Overlap
from service.experiments.model.status import Ending, Status

Guarantee = Literal["proven", "conditional", "asymptotic", "heuristic"]
Kind = Literal[
    "running", "held", "confirming", "best", "better", "no_worse", "keep_baseline", "inconclusive"
]
Verdict = Literal["safe", "harmed", "unknown"]
Payloads = Annotated[dict[str, JsonValue], SkipValidation]  # checked when they were defined

IGNORED_REWARDS = """Rewards that did not count, by the reason.

- `late`: it came after its window closed.
- `default`: it is the window's default, and came after another value or after the close.
- `unknown_unit`: its unit has no assignment.
- `placeholder_unit`: it is a second value for a unit with a name like `undefined`.
- `repeat`, `changed`: it is a unit's second value, the same or another.
- `interrupted`: it is for a void window, or for the action that a pause or an outage showed.
- `substitute`: it is for an arm that was shown in place of a retired or excluded one.
- `not_enrolling`: it came while visitors were getting no assignments.
- `not_enrolled`: its unit was removed or is outside the `traffic`, or was not shown an event's arm.
- `outside_window`: it is an event from before or after the window.
- `superseded`: it is an event that is not the first or the largest, or that came after feedback.
- `refused_event`: it is an event that was refused.
"""
ACTIVITY_TYPES = """What happened. These are not an admin's change or a change of status:

- `held`, `confirming`: the first hold, and each winner that waits for its guardrails.
- `warning`: a code's first appearance, within half a minute, and always before the decision. A move
  to the randomised rule has one for each cause.
- `guardrail_harmed`: a variant, or served traffic, has been proven harmful.
- `lift_confirmed`, `lift_refuted`: the holdout has shown it.
- `rounds_dropped`: the experiment's retention has ended.
"""


class ProblemDetails(BaseModel):
    """An error, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable: programs may rely on it.")
    detail: str


class Concern(BaseModel):
    """A sign that an assumption of the guarantee is broken."""

    model_config = ConfigDict(from_attributes=True)

    code: str
    detail: str
    is_note: bool = Field(default=False, description="If so, it has no bearing on the decision.")


class Assignment(BaseModel):
    experiment_id: str
    status: Status
    assignment_id: str | None = Field(
        description="Null when the experiment is not running, or its budget is all handed out."
        " Serve the action, and send no feedback."
    )
    action: tuple[str, ...] = Field(
        description="The arms, in serving order. There are none if `exclude` leaves no action."
    )
    payloads: Payloads
    expires_at: datetime | None


class Assignments(BaseModel):
    status: Status
    assignments: list[Assignment]


class PageAssignments(BaseModel):
    assignments: list[Assignment | ProblemDetails] = Field(
        description="In the order of the experiments."
    )


class Receipt(BaseModel):
    """Sent only after the commit."""

    model_config = ConfigDict(from_attributes=True)

    status: Status
    accepted: int = Field(description="New rewards.")
    duplicates: int = Field(description="Rewards that were already stored, with the same value.")
    ignored: int = Field(description="Too late for their window, or a unit's repeats.")


class ImportReceipt(Receipt):
    overlap: Overlap = Field(default=Overlap(), description="Events that may count twice.")
    warnings: list[Concern] = Field(default=[], description="The overlap and other doubts.")
    columns: str | None = Field(default=None, description="Those that were read, in words.")

    def __add__(self, later: "ImportReceipt") -> "ImportReceipt":
        return ImportReceipt(
            status=later.status,
            accepted=self.accepted + later.accepted,
            duplicates=self.duplicates + later.duplicates,
            ignored=self.ignored + later.ignored,
            overlap=self.overlap + later.overlap,
            warnings=self.warnings + later.warnings,
            columns=self.columns,
        )


class Receipts(BaseModel):
    results: list[Receipt | ProblemDetails] = Field(description="In the order of the items.")


class EventResult(BaseModel):
    """What each experiment that uses the metric and has the unit did with one event, by its id."""

    counted: list[str]
    ignored: dict[str, IgnoreReason | Literal["duplicate", "other_team"]]
    refused: dict[str, ProblemDetails]


class EventResults(BaseModel):
    results: list[EventResult | ProblemDetails] = Field(description="In the order of the events.")


class Unreached(BaseModel):
    """An experiment that may hold the units, and could not be read or changed."""

    experiment_id: str
    code: str
    detail: str


class UnitAssignment(BaseModel):
    experiment_id: str
    assignment_id: str
    action: list[str]
    holdout: bool
    status: str = Field(description="As in the export of assignments.")
    assigned_at: datetime
    expires_at: datetime
    attributes: dict[str, str | float]
    reward: float | None = Field(description="With `feedback: total`.")
    rewards: dict[str, float | None]
    metrics: dict[str, float | None]
    event_ids: list[str]


class UnitRecord(BaseModel):
    removed: bool = Field(description="Whether it is kept from being enrolled.")
    assignments: list[UnitAssignment]
    unreached: list[Unreached]


class UnitsReceipt(BaseModel):
    found: int = Field(description="How many of the units were in some experiment.")
    rounds: dict[str, int] = Field(description="How many this call changed, by experiment.")
    unreached: list[Unreached]


class Evidence(BaseModel):
    """The test of the leader against its closest challenger."""

    statistic: float | None = Field(description="Null until every arm has enough rewards.")
    threshold: float
    progress: float = Field(description="From 0 to 1. It can fall as well as rise.")
    guarantee: Guarantee = Field(description="`heuristic` is unproven.")
    rounds_left: int | None = Field(description="A rough guess, if the present gaps hold.")


class Difference(BaseModel):
    """One value less another, with its interval."""

    model_config = ConfigDict(from_attributes=True)

    value: float
    lower: float | None
    upper: float | None
    relative: float | None = Field(
        description="`value` as a share of the other value. Null unless that is surely positive."
    )
    relative_lower: float | None = None
    relative_upper: float | None = None


class Decision(BaseModel):
    action: list[str]
    value: float | None = Field(description="The sum of its arms' means, when it was decided.")
    rounds: int
    decided_at: datetime
    guarantee: Guarantee
    warnings: list[Concern] = Field(default=[], description="Those that stood at the decision.")
    baseline: list[str] | None = None
    lift: Difference | None = Field(
        default=None, description="Over that baseline, as it stood then."
    )


class Conclusion(BaseModel):
    """The result in words. Print it, and infer nothing else."""

    model_config = ConfigDict(from_attributes=True)

    kind: Kind = Field(description="From `best` to `keep_baseline`, there is a `decision`.")
    text: str = Field(description="The claim, with its figures.")
    conditions: list[str] = Field(description="All that it rests on.")
    next_step: str = Field(description="The one thing to do.")
    later: str | None = Field(default=None, description="What data since the decision have shown.")
    mended_definition: dict[str, JsonValue] | None = Field(
        default=None, description="For a hold: a copy with the cause mended, to post as it is."
    )


class Shortfall(BaseModel):
    """The most that any action could be better than that one, at the stated confidence, now."""

    leader: float | None
    baseline: float | None


class Received(BaseModel):
    """The values that were taken in, those that an open window still holds included."""

    rewards: int = 0
    metrics: dict[str, int] = Field(default={}, description="Guardrails' too, by name.")


class ArmEstimate(BaseModel):
    """With probability 1 - δ, every arm's interval holds its mean at every time."""

    model_config = ConfigDict(from_attributes=True)

    name: str
    count: int
    mean: float | None
    lower: float | None
    upper: float | None
    allocation: float | None = Field(description="The share of rounds with a reward for this arm.")
    added_at: datetime | None = Field(default=None, description="Null if it was there at first.")
    retired_at: datetime | None = None
    lift: Difference | None = Field(
        default=None, description="With one pick, in all or in its slot: over the baseline's arm."
    )


class Standing(BaseModel):
    """Which variant leads in one slot."""

    model_config = ConfigDict(from_attributes=True)

    slot: str
    leader: list[str]
    runner_up: str | None
    lead: float | None = Field(description="The leader's mean less the runner-up's.")
    lower: float | None
    upper: float | None
    settled: bool = Field(description="Whether no other variant can gain more than epsilon here.")


class Outlook(BaseModel):
    """Rough guesses, from the recent traffic and the present gaps."""

    model_config = ConfigDict(from_attributes=True)

    rounds_per_day: float | None
    ends_at: datetime | None
    earliest_at: datetime | None = Field(description="What `min_duration_seconds` allows.")
    budget_warning: str | None = Field(description="Null unless a budget looks too small.")


class Comparison(BaseModel):
    """Served traffic against the holdout, on average over one phase."""

    served_rounds: int
    holdout_rounds: int
    served_mean: float | None
    holdout_mean: float | None
    difference: Difference | None


class HoldoutResult(BaseModel):
    share: float
    active: bool = Field(description="Whether new units can still be held out.")
    guarantee: Guarantee
    during: Comparison = Field(description="What the test cost or earned.")
    after: Comparison | None = Field(description="The decision's lift, on new units.")
    lift: Literal["confirmed", "refuted"] | None = Field(
        description="Set once `after` has shown the decision to be surely better, or surely worse."
    )


class ArmMetric(BaseModel):
    name: str
    count: int
    mean: float | None
    lift: Difference | None = Field(description="Over the baseline's arm, on the same times.")


class MetricResult(BaseModel):
    name: str
    guarantee: Guarantee
    lift: Difference | None = Field(
        description="Over the baseline, of the action that a guardrail's verdict is on."
    )
    arms: list[ArmMetric]


class ArmVerdict(ArmMetric):
    verdict: Verdict | None = Field(description="Null if it is not compared on its own.")
    dropped: bool = Field(description="Whether a guardrail keeps it from visitors.")


class GuardrailResult(BaseModel):
    metric: str
    verdict: Verdict = Field(
        description="On the leader or the decision, or on its rival if that is the baseline."
    )
    guarantee: Guarantee
    difference: Difference | None = Field(description="That action less the baseline.")
    arms: list[ArmVerdict] = []
    during: Comparison | None = Field(description="With a holdout, as is `after`.")
    after: Comparison | None


class Segment(BaseModel):
    """With probability 1 - δ, the limits of all segments hold at every time."""

    model_config = ConfigDict(from_attributes=True)

    attribute: str
    value: str | None = Field(description="Null for the rare values, which are shown together.")
    visitors: int
    action: list[str] | None = Field(
        description="Whose lift it is: the leader or the decision, or the baseline's closest rival."
    )
    lift: Difference | None = Field(description="Over the baseline, among these visitors.")


class ExperimentSummary(BaseModel):
    id: str
    status: Status
    ended_by: Ending | None = Field(description="Why an experiment is `inconclusive`.")
    conclusion_kind: Kind
    description: str | None
    created_at: datetime
    rounds: int = Field(description="Assignments and events with a counted reward.")
    pending: int = Field(description="Assignments that are neither complete nor past their time.")
    void: int = Field(description="Windows lost to a pause or an outage.")
    method: Literal["randomised", "pooled"] = Field(description="The rule that judges it.")
    held_by: list[str] = Field(
        description="If the evidence would decide, the codes of the warnings that hold that back."
    )
    accepted: list[str] = Field(description="The codes that an admin has let it decide despite.")
    leader: list[str] | None
    challenger: list[str] | None
    evidence: Evidence
    decision: Decision | None
    serve: list[str] | None = Field(default=None, description="What everyone gets, if it is set.")
    serve_reason: str | None = None
    warnings: list[Concern] = Field(
        description="In a list, they can trail the experiment's own by half a minute."
    )


class ExperimentResults(ExperimentSummary):
    """An experiment's view, but for its definition, whose schema needs the engine."""

    conclusion: Conclusion
    visitors: int = Field(description="All who were enrolled, and not removed.")
    received: Received = Received()
    shortfall: Shortfall
    arms: list[ArmEstimate]
    leader_value: float | None = Field(default=None, description="Its estimate, by all rewards.")
    fallback: list[str] = Field(default=[], description="What a visitor with no assignment gets.")
    places_left: int | None = Field(
        default=None, description="The assignments that the budgets surely still allow."
    )
    spent: float | None = Field(
        default=None, description="The cost of all that was handed out, if the arms have costs."
    )
    margin: Difference | None = Field(description="The leader's value less the challenger's.")
    lift: Difference | None = Field(description="The leader's value less the baseline's.")
    slots: list[Standing] = []
    outlook: Outlook | None = Field(default=None, description="Null once it has ended.")
    holdout: HoldoutResult | None = None
    metrics: list[MetricResult] = []
    guardrails: list[GuardrailResult] = []
    segments: list[Segment] = []
    unused_arms: list[str]
    notes: list[str] = Field(default=[], description="How the definition and the data are taken.")
    ignored: dict[IgnoreReason, int] = Field(default={}, description=IGNORED_REWARDS)
    salt: str | None = Field(default=None, description="Of units' digests. Only admins see it.")


class Counts(BaseModel):
    """How many there are on all pages, if that one filter is chosen and the others stay."""

    all: int
    running: int = 0
    paused: int = 0
    decided: int = 0
    inconclusive: int = 0
    warnings: int


class ExperimentPage(BaseModel):
    experiments: list[ExperimentSummary]
    damaged: list[str] = Field(
        default=[], description="The ids on this page whose stored data cannot be read."
    )
    offset: int = Field(default=0, description="How many are on the pages before this one.")
    next_cursor: str | None = Field(description="Give it as `cursor` for the next page.")
    previous_cursor: str | None = Field(
        default=None, description="Give it as `before` for the previous page."
    )
    counts: Counts


class HistoryPoint(BaseModel):
    at: datetime
    rounds: int
    statistic: float | None
    threshold: float
    progress: float
    leader: list[str]
    allocation: dict[str, float] = Field(description="Each arm's share of the rounds until then.")
    means: dict[str, float] = Field(
        default={}, description="Each arm's plain mean since the point before, if it had rewards."
    )
    lifts: dict[str, Difference] = Field(
        default={}, description="With at most 12 arms: each one's `lift` as it stood then."
    )


class History(BaseModel):
    points: list[HistoryPoint]


def _if_any(description: str) -> Any:
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class ActivityItem(BaseModel):
    id: str = Field(description="Also the webhook's `webhook-id`.")
    type: ActivityType = Field(description=ACTIVITY_TYPES)
    experiment_id: str
    at: datetime
    by: Literal["caller", "service"]
    key_id: str | None = Field(description="The caller's key, if the service has keys.")
    text: str = Field(description="One line for people. It can mention nobody in a chat.")
    conclusion: Conclusion | None = _if_any("As the view had it, but for a mended definition.")
    action: list[str] | None = _if_any("The decision.")
    warnings: list[str] | None = _if_any("The codes of the warnings at the decision.")
    ended_by: Ending | None = _if_any("Why it is inconclusive.")
    held_by: list[str] | None = _if_any("The codes that held its decision back, at that end.")
    codes: list[str] | None = _if_any("Those accepted.")
    changes: dict[str, JsonValue] | None = _if_any("The new values of an amendment.")
    arms: list[str] | None = _if_any("Those added or retired.")
    baseline: list[str] | None = _if_any("The new one, if it changed with the arms.")
    rewards: int | None = _if_any("How many were imported.")
    units: int | None = _if_any("How many were removed or erased.")
    code: str | None = _if_any("The warning's.")
    detail: str | None = _if_any("The warning's.")
    metric: str | None = _if_any("The guardrail's.")


class ActivityPage(BaseModel):
    items: list[ActivityItem]
    next_cursor: str = Field(description="Give it as `cursor`, now or later, for what follows.")
