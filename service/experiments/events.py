"""Events that name only a unit and a metric, and the rewards that they make within a window."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pfws_engine import InvalidInput
from pfws_engine.hosting import RewardModel
from service import limits
from service.errors import Conflict, Invalid, Refusal
from service.experiments import deciding, holdout
from service.experiments.definition import Aggregate, Window
from service.experiments.intake import IgnoreReason, RewardCounts
from service.experiments.rounds import TOTAL, HeldEvent, Round
from service.experiments.use_case import Lookups, UseCase
from service.experiments.workspace import Workspace

Fate = Literal["counted", "duplicate"] | IgnoreReason


@dataclass(frozen=True, slots=True)
class Event:
    unit: str
    metric: str
    value: float
    event_id: str | None = None
    at: float | None = None
    arm: str | None = None


def take(work: Workspace, events: list[Event]) -> list[Fate | Refusal]:
    """Each event is held, ignored or refused alone. Nothing counts before its window closes."""
    counts = RewardCounts(work.experiment.blank_reward)
    outcomes: list[Fate | Refusal] = []
    arrivals: Counter[tuple[str, str]] = Counter()
    for event in events:
        try:
            outcomes.append(fate := _take(work, event))
        except Refusal as refusal:
            outcomes.append(refusal)
            # The sender is another system, which may never read its replies.
            counts.ignore("refused_event", event.value)
            continue
        if event.metric in work.experiment.guardrails and _is_news(work, event, fate):
            arrivals[event.metric, fate] += 1
        if event.metric != work.experiment.definition.metric or fate == "duplicate":
            continue
        if fate == "counted":
            counts.accept([event.value])
        else:
            counts.ignore(fate, event.value, _credited(work, event))
    work.note_rewards(counts)
    holdout.note_arrivals(work, arrivals)
    deciding.review(work)
    return outcomes


def _is_news(work: Workspace, event: Event, fate: Fate) -> bool:
    """Whether a guardrail's event counted, or missed a window that then had no value."""
    if fate not in ("late", "outside_window"):
        return fate == "counted"
    round, default = (
        work.round_of_unit(event.unit),
        work.experiment.guardrails[event.metric].default,
    )
    is_silent = round is not None and round.extras.metrics.get(event.metric) in (None, default)
    return is_silent and event.value != default


def _credited(work: Workspace, event: Event) -> tuple[str, ...]:
    round, is_total = work.round_of_unit(event.unit), work.experiment.has_total_reward
    return () if round is None else round.credited(TOTAL if is_total else event.arm or TOTAL)


def _take(work: Workspace, event: Event) -> Fate:
    window = work.experiment.definition.window
    round = work.round_of_unit(event.unit)
    if round is None or round.due_at is None or window is None:
        return "not_enrolled"
    if event.event_id is not None and round.has_event(event.metric, event.event_id):
        return "duplicate"
    if event.at is not None and not round.issued_at <= event.at < round.due_at:
        return "outside_window"
    if round.status == "void":
        return "interrupted"
    if round.status != "pending" or work.now >= round.due_at:
        return "late"
    if event.metric in work.experiment.guardrails:
        return _hold(work, window, round, event, None)
    key = _reward_key(work, event, round)
    if key in round.extras.substitutes:
        return "substitute"
    if key not in work.awaited(round) or key in round.extras.unshown:
        return "not_enrolled"
    return _hold(work, window, round, event, key)


def _reward_key(work: Workspace, event: Event, round: Round) -> str:
    if event.arm is not None and not work.experiment.has_total_reward:
        return event.arm
    first, *others = work.awaited(round)
    if others:
        raise Invalid("missing_arm", "each arm has its own reward here, so name the event's arm")
    return first


def _hold(work: Workspace, window: Window, round: Round, event: Event, key: str | None) -> Fate:
    """`key` is that of the reward which the event makes, or None for a guardrail's value."""
    experiment = work.experiment
    measured = experiment.guardrails[event.metric] if key is None else experiment.definition
    model = experiment.guardrail_models[event.metric] if key is None else work.problem.model
    if window.aggregate == "sum" and event.event_id is None:
        raise Invalid("missing_event_id", "events are summed here, so each needs an event_id")
    is_binary = measured.reward.model == "bernoulli"
    value = float(event.value != 0) if is_binary else event.value
    at = work.now if event.at is None else event.at
    new = HeldEvent(event.metric, key, event.event_id, value, at)

    held = round.extras.events
    earlier = [one for one in held if (one.metric, one.key) == (new.metric, key)]
    kept = _kept("max" if is_binary else window.aggregate, [*earlier, new])
    if not any(one is new for one in kept) or _has_feedback(work, window, round, new, earlier):
        return "superseded"
    held = (*(one for one in held if (one.metric, one.key) != (new.metric, key)), *kept)
    if len(held) > limits.MAX_EVENTS_IN_WINDOW:
        raise Conflict(
            "too_many_events",
            f"a window holds at most {limits.MAX_EVENTS_IN_WINDOW} events; send fewer, larger ones",
        )
    result, metrics = _admitted(model, math.fsum(one.value for one in kept)), round.extras.metrics
    if key is None:
        metrics = metrics | {event.metric: result}
    else:
        round.rewards[key] = result
    round.extras = replace(round.extras, events=held, metrics=metrics)
    work.save(round)
    return "counted"


def _has_feedback(
    work: Workspace, window: Window, round: Round, new: HeldEvent, earlier: list[HeldEvent]
) -> bool:
    """Whether /feedback gave a value other than the default, which stands."""
    if new.key is None:
        value, model = (
            round.extras.metrics.get(new.metric),
            work.experiment.guardrail_models[new.metric],
        )
        default = work.experiment.guardrails[new.metric].default
    else:
        value, model = round.rewards.get(new.key), work.problem.model
        default = window.default_reward
    if value in (None, default):
        return False
    return not earlier or value != model.admit(math.fsum(one.value for one in earlier))


def _kept(aggregate: Aggregate, events: list[HeldEvent]) -> list[HeldEvent]:
    """Those whose values add up to the result. Of equal events, the one that came first stands."""
    if aggregate == "first":
        return [min(events, key=lambda event: event.at)]
    if aggregate == "max":
        return [max(events, key=lambda event: event.value)]
    return events


def _admitted(model: RewardModel, value: float) -> float:
    try:
        return model.admit(value)
    except InvalidInput as error:
        raise Invalid("invalid_reward", f"with this event, the window's value {error}") from None


def _named_units(events: Sequence[Event]) -> Lookups:
    return Lookups(units=[event.unit for event in events])


TAKE = UseCase(take, _named_units)
