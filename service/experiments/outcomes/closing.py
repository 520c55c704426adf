"""What the passing of time does: windows close, and other assignments expire.

The record keeps how far that has got. Only a void window is written to.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from service.experiments import folding
from service.experiments.model.definition import MAX_INTERRUPTED
from service.experiments.model.interruptions import Downtime
from service.experiments.model.metric import WHOLE, Metric
from service.experiments.model.visit import BEFORE_ALL, DISCARDED, Position, Visit
from service.experiments.outcomes import entering
from service.experiments.results import deciding, measuring
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace

# In one transaction, which holds up requests and heartbeats.
MOST_VISITS = 1_000
MOST_REWARDS = 5_000
FIRST_PAGE, PAGE_GROWTH = 8, 8
MOMENT = 0.001  # seconds
ROUNDING = 1e-9


def attend(work: LockedWorkspace, _: None) -> bool:
    """Do all that is due. Returns whether more is due already."""
    work.record.attention_at = None
    if work.record.retention != "kept":
        return False
    folding.follow_clock(work)
    measuring.pair_arms(work)  # a migration leaves that to be done
    more = close_due_visits(work)
    for metric in work.experiment.metrics:
        more |= metric.has_own_window and _close_own_windows(work, metric)
    _forget_passed_rewinds(work)
    folding.catch_up(work)
    deciding.review(work, at_once=True)
    return more


def close_due_visits(work: LockedWorkspace) -> bool:
    """Close them in the order of their assignment. Returns whether some due ones are left."""
    record, experiment = work.record, work.experiment
    if not record.pending:
        # Visits of this transaction come after that position.
        record.closed_to, record.next_due_at = Position(work.revision, ""), None
        return False
    # Later on, there may have been an outage that is not yet on record.
    closes_until, downtime = min(work.now, work.archive.known_until()), _downtime(work)
    most = max(min(MOST_VISITS, int(MOST_REWARDS / work.problem.action_size)), 1)
    next_due, seen = None, 0
    for visit in _following(work, record.closed_to, most):
        if visit.status == "pending":
            due_at, is_misdated = experiment.due_at(visit), _is_misdated(work, visit)
            if experiment.has_window and (is_misdated or downtime.voids(visit.assigned_at, due_at)):
                _void(work, visit)
            elif is_misdated or due_at <= closes_until:
                _count_clipped_sums(work, visit)
                entering.count_closed(work, visit)
            else:
                next_due = due_at
                break
        record.closed_to, seen = visit.position, seen + 1

    if more := seen == most:
        work.needs_attention(work.now)
    else:
        # If no pending visit is stored, those that are left were made in this transaction.
        record.next_due_at = next_due or work.now + experiment.assignment_seconds
        work.needs_attention(min(record.next_due_at, _next_voiding(work)))
    return more


def _close_own_windows(work: LockedWorkspace, metric: Metric) -> bool:
    """Like `close_due_visits`, for a metric whose window is not the reward's."""
    measuring, seconds = work.record.measuring, metric.seconds or 0
    position, seen = measuring.closed_to.get(metric.key, BEFORE_ALL), 0
    closes_until, downtime = min(work.now, work.archive.known_until()), None
    for visit in _following(work, position, MOST_VISITS):
        due_at = visit.assigned_at + seconds
        if visit.status not in DISCARDED and work.experiment.measures(visit, metric):
            if not (is_misdated := _is_misdated(work, visit)) and due_at > closes_until:
                work.needs_attention(due_at)
                break
            downtime = downtime or _downtime_since(work, min(visit.assigned_at, work.now), seconds)
            if is_misdated or downtime.voids(visit.assigned_at, due_at):
                visit.values[metric.key] = {WHOLE: None}
                work.save(visit)
            entering.compare(work, visit, metric)
        position, seen = visit.position, seen + 1
    work.record.measuring = replace(
        measuring, closed_to=measuring.closed_to | {metric.key: position}
    )
    if seen == MOST_VISITS:
        work.needs_attention(work.now)
    return seen == MOST_VISITS


def _following(work: LockedWorkspace, position: Position, most: int) -> Iterator[Visit]:
    """Mostly few are due, so the first pages are short."""
    size = FIRST_PAGE
    while most and (page := work.archive.visits_after(position, min(size, most))):
        yield from map(work.know, page)
        position, size, most = page[-1].position, size * PAGE_GROWTH, most - len(page)


def _downtime(work: LockedWorkspace) -> Downtime:
    if not work.experiment.has_window:
        return Downtime([], 0)
    opened_at = (work.record.next_due_at or work.now) - work.experiment.assignment_seconds
    # After the clock has gone back, windows can have opened before the one that is next.
    return _downtime_since(work, min(opened_at, work.now), work.experiment.assignment_seconds)


def _downtime_since(work: LockedWorkspace, opened_at: float, seconds: float) -> Downtime:
    """For windows of so many seconds."""
    found = work.interruptions_since(opened_at - seconds - folding.CLOCK_SLACK)
    return Downtime(found, _tolerated_share(work) * seconds)


def _tolerated_share(work: LockedWorkspace) -> float:
    window = work.experiment.definition.window
    return MAX_INTERRUPTED if window is None else window.max_interrupted


def _next_voiding(work: LockedWorkspace) -> float:
    """When an interruption that is going on will be more than the open windows can bear."""
    since, seconds = work.record.interrupted_since, work.experiment.reward.seconds
    if since is None or seconds is None:
        return math.inf
    at = since + _tolerated_share(work) * seconds + MOMENT
    return at if at > work.now else math.inf


def _is_misdated(work: LockedWorkspace, visit: Visit) -> bool:
    """Whether the clock was ahead at its assignment. It would hold up all that follow it."""
    return any(
        visit.assigned_in < rewind.revision and visit.assigned_at > rewind.time
        for rewind in work.record.rewinds
    )


def _forget_passed_rewinds(work: LockedWorkspace) -> None:
    record = work.record
    passed = min([record.closed_to, *record.measuring.closed_to.values()]).revision
    record.rewinds = tuple(one for one in record.rewinds if one.revision > passed)


def _void(work: LockedWorkspace, visit: Visit) -> None:
    work.leave_pending(visit)
    visit.status = "void"
    work.save(visit)
    entering.give_up(work, visit, "void")
    work.news.void += 1


def _count_clipped_sums(work: LockedWorkspace, visit: Visit) -> None:
    for metric in work.experiment.closing_with_visit if visit.events else ():
        if metric.aggregate == "sum" and not metric.model.clips:
            for part in visit.values_of(metric):
                if events := visit.events_of(metric, part):
                    total = math.fsum(event.value for event in events)
                    work.news.clipped_sums += abs(total - metric.clipped(total)) > ROUNDING


ATTEND = Update(one_by_one(attend))
