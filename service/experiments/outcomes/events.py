"""Events that name only a unit and a metric, and the values that they make within a window."""

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from pfws_engine import InvalidInput
from service import limits
from service.errors import Conflict, Invalid, Refusal
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import IgnoreReason
from service.experiments.model.metric import WHOLE, Metric
from service.experiments.model.visit import HeldEvent, Visit
from service.experiments.outcomes import entering
from service.experiments.use_case import Append, Lookups
from service.experiments.workspace import Workspace

Fate = Literal["counted", "duplicate"] | IgnoreReason


class Event(Struct, frozen=True, gc=False):
    """It happened `at` a time by the sender's clock, or `age` seconds ago, or else just now."""

    unit: str
    metric: str
    value: float
    event_id: str | None = None
    at: float | None = None
    age: float | None = None
    arm: str | None = None


def take(work: Workspace, events: list[Event]) -> list[list[Fate | Refusal]]:
    """For each event, what each metric that it feeds did with it. A unit may have no visit here."""
    outcomes = []
    for event in events:
        visit = work.visit_of(work.experiment.unit_key(event.unit))
        metrics = work.experiment.metrics_of_event.get(event.metric, ())
        outcomes.append([_noted(work, visit, metric, event) for metric in metrics] if visit else [])
    return outcomes


def _noted(work: Workspace, visit: Visit, metric: Metric, event: Event) -> Fate | Refusal:
    try:
        fate = _take(work, visit, metric, event)
    except Refusal as refusal:
        # The sender is another system, which may never read its replies.
        _note_intake(work, visit, metric, event, "refused_event")
        return refusal
    _note_intake(work, visit, metric, event, fate)
    return fate


def _take(work: Workspace, visit: Visit, metric: Metric, event: Event) -> Fate:
    event_id = event.event_id
    if event_id is not None and len(metric.events) > 1:
        event_id = f"{event.metric}/{event_id}"  # an order and its refund may have one id
    if event_id is not None and any(
        (held.metric, held.event_id) == (metric.key, event_id) for held in visit.events
    ):
        return "duplicate"
    if (at := _time_of(work, event)) > work.now + limits.MAX_CLOCK_SKEW:
        raise Invalid(
            "event_in_future",
            f"at is {at - work.now:,.0f} s ahead of the service's clock; check the sender's clock,"
            " and give a local time its offset, since one without is taken for UTC",
        )
    is_dated = (event.at, event.age) != (None, None)
    is_after = is_dated and min(at, work.now) >= visit.assigned_at + (metric.seconds or math.inf)
    if is_after or _is_early(work, visit, event):
        return "outside_window"
    if obstacle := entering.obstacle(work, visit, metric):
        return obstacle
    part = _part_of(visit, metric, event)
    if part in visit.substitutes:
        return "substitute"
    if part not in metric.parts_of(visit.action) or visit.values_of(metric).get(part, 0) is None:
        return "not_enrolled"
    value = float(event.value != 0) if metric.is_binary else event.value
    new = HeldEvent(metric.key, part, event_id, value, at)
    return _hold(work, visit, metric, new, is_dated)


def _time_of(work: Workspace, event: Event) -> float:
    return work.now - (event.age or 0) if event.at is None else event.at


def _is_early(work: Workspace, visit: Visit, event: Event) -> bool:
    """Whether it came before the assignment. By another's clock, that takes more than its skew."""
    if event.at is not None:
        return event.at < visit.assigned_at - limits.MAX_CLOCK_SKEW
    return event.age is not None and _time_of(work, event) < visit.assigned_at


def _part_of(visit: Visit, metric: Metric, event: Event) -> str:
    if event.arm is not None and metric.is_per_arm:
        return event.arm
    first, *others = metric.parts_of(visit.action)
    if others:
        raise Invalid("missing_arm", "each arm has its own reward here, so name the event's arm")
    return first


def _hold(work: Workspace, visit: Visit, metric: Metric, new: HeldEvent, is_dated: bool) -> Fate:
    if metric.aggregate == "sum" and new.event_id is None:
        raise Invalid("missing_event_id", "events are summed here, so each needs an event_id")
    earlier = visit.events_of(metric, new.part)
    kept = _kept(metric, earlier, new, is_dated)
    has_counted = metric.seconds is None and visit.values_of(metric)
    if kept is earlier or has_counted or _has_feedback(visit, metric, new.part, earlier):
        return "superseded"
    _require_fit(metric, new.value)
    others = [held for held in visit.events if (held.metric, held.part) != (new.metric, new.part)]
    if len(others) + len(kept) > limits.MAX_EVENTS_IN_WINDOW:
        raise Conflict(
            "too_many_events",
            f"a window holds at most {limits.MAX_EVENTS_IN_WINDOW} events; send fewer, larger ones",
        )
    visit.events = (*others, *kept)
    entering.enter(work, visit, metric, {new.part: _value_of(metric, kept)})
    return "counted"


def _kept(
    metric: Metric, earlier: list[HeldEvent], new: HeldEvent, is_dated: bool
) -> list[HeldEvent]:
    """Those whose values add up to the result, whatever the order in which they came."""
    if not earlier:
        return [new]
    if metric.is_binary or metric.aggregate == "max":
        return [new] if new.value > earlier[0].value else earlier
    if metric.aggregate == "sum":
        return [*earlier, new]
    wins_tie = is_dated and new.at == earlier[0].at and new.value > earlier[0].value
    return [new] if new.at < earlier[0].at or wins_tie else earlier


def _value_of(metric: Metric, events: list[HeldEvent]) -> float:
    return metric.clipped(math.fsum(event.value for event in events))


def _require_fit(metric: Metric, value: float) -> None:
    """A part of a sum is judged alone, since a refund may come before its order."""
    model = metric.model
    is_part = metric.aggregate == "sum" and model.has_range
    if is_part and abs(value) <= max(abs(model.low), abs(model.high), model.high - model.low):
        return
    try:
        model.admit(value)
    except InvalidInput as error:
        raise Invalid("invalid_reward", f"the event's value {error}") from None


def _has_feedback(visit: Visit, metric: Metric, part: str, earlier: list[HeldEvent]) -> bool:
    """Whether /feedback gave a value other than the default, which stands."""
    value = visit.values_of(metric).get(part)
    if value in (None, metric.default):
        return False
    return not earlier or value != _value_of(metric, earlier)


def _note_intake(work: Workspace, visit: Visit, metric: Metric, event: Event, fate: Fate) -> None:
    news, part = work.news, (event.arm if metric.is_per_arm else None) or WHOLE
    if fate == "duplicate":
        return
    if fate == "counted":
        if metric.is_reward:
            news.accept([event.value], metric.blank)
        else:
            news.arrivals.append((metric.key, fate))
        return
    is_signal = event.value != metric.blank and _would_have_counted(visit, metric, part)
    if not metric.is_reward:
        news.arrivals += [(metric.key, fate)] * is_signal
        if fate == "refused_event":
            news.ignore(fate, is_signal=False)
        return
    news.ignore(fate, is_signal)
    is_early = fate == "outside_window" and _is_early(work, visit, event)
    news.early_signals += is_signal and is_early
    if is_signal and (is_early or fate in ("late", "refused_event")):
        entering.note_missed(work, visit, part)


def _would_have_counted(visit: Visit, metric: Metric, part: str) -> bool:
    """A unit's second purchase, after the window, takes nothing from a count of buyers."""
    values = visit.values_of(metric)
    given = values.values() if part == WHOLE else [values.get(part)]
    has_signal = any(value not in (None, metric.default) for value in given)
    return not has_signal or not (metric.is_binary or metric.aggregate == "first")


def _named_units(experiment: Experiment, events: Sequence[Event]) -> Lookups:
    return Lookups(unit_keys=[experiment.unit_key(event.unit) for event in events])


TAKE = Append(take, _named_units)
