"""The one path by which values enter a visit, and go from there to the sums."""

from itertools import chain
from typing import Literal

from service.experiments.model import news
from service.experiments.model.metric import REWARD, WHOLE, Metric
from service.experiments.model.news import Compared, Described, GivenUp, Rewards
from service.experiments.model.visit import DISCARDED, Position, Values, Visit
from service.experiments.workspace import Workspace

Obstacle = Literal["interrupted", "late", "not_enrolled"]


def obstacle(work: Workspace, visit: Visit, metric: Metric) -> Obstacle | None:
    """Why the visit takes no more values of this metric, if it does not."""
    if visit.status == "void":
        return "interrupted"
    if visit.status == "removed" or not work.experiment.measures(visit, metric):
        return "not_enrolled"
    if metric.seconds is None:
        return None
    is_late = work.now >= visit.assigned_at + metric.seconds or has_closed(work, visit, metric)
    return "late" if is_late else None


def has_closed(work: Workspace, visit: Visit, metric: Metric) -> bool:
    """For a metric that has a window."""
    if metric.has_own_window:
        return work.record.measuring.has_closed(visit, metric)
    return visit.status != "pending"


def has_counted(work: Workspace, visit: Visit, metric: Metric) -> bool:
    """Whether it has had its turn to be compared in this metric."""
    if visit.status in DISCARDED or not work.experiment.measures(visit, metric):
        return False
    if metric.seconds is not None:
        return has_closed(work, visit, metric)
    return visit.status == "counted" if metric.is_reward else bool(visit.values_of(metric))


def enter(work: Workspace, visit: Visit, metric: Metric, values: Values) -> None:
    """Keep values that were found fresh. They count now, unless a window holds them."""
    earlier = visit.rewards
    visit.values[metric.key] = visit.values_of(metric) | values
    work.save(visit)
    if None in values.values():
        _stop_awaiting(work, visit, [arm for arm, value in values.items() if value is None])
    if metric.seconds is not None:
        if metric.is_reward and work.now - visit.assigned_at > metric.seconds / 2:
            signals = (part for part, value in values.items() if value not in (None, metric.blank))
            news.count(work.news.slow_signals, chain.from_iterable(map(visit.credited, signals)))
    elif metric.is_reward:
        _count_rewards(work, visit, earlier)
    else:
        compare(work, visit, metric)


def count_closed(work: Workspace, visit: Visit) -> None:
    """Close a pending visit whose time has come, and count what it holds."""
    was_counted = visit.counted_at is not None
    work.leave_pending(visit)
    work.experiment.close(visit)
    if not was_counted and (rewards := visit.rewards) and visit.is_in_test:
        work.news.rewards.append(_to_count(visit, rewards))
    if visit.status == "expired":
        give_up(work, visit, "lost")
    else:
        for metric in work.experiment.closing_with_visit:
            compare(work, visit, metric)


def compare(work: Workspace, visit: Visit, metric: Metric) -> None:
    """Call once, when the visit has all the values of this metric that it will get."""
    if (value := compared(work, visit, metric)) is None:
        return
    if metric.seconds is None:
        visit.counted_in[metric.key] = work.revision
        value.place = Position(work.revision, visit.id)
    work.news.compared.append(value)


def compared(work: Workspace, visit: Visit, metric: Metric) -> Compared | None:
    """Its value, if it has one that some sums of the record take."""
    is_tested = metric.is_reward and visit.is_in_test
    described = Described.of(visit) if metric.is_reward and visit.sides else None
    is_paired = described if is_tested else visit.sides
    if metric.is_reward and work.record.holdout is None and not is_paired:
        return None
    given = visit.values_of(metric)
    if metric.has_own_window and not given:
        given = {WHOLE: metric.default}
    if not (values := [value for value in given.values() if value is not None]):
        return None
    place = Position(visit.counted_in.get(metric.key, visit.assigned_in), visit.id)
    # The baseline's size, and not this action's, since a guess must not depend on the draw.
    parts = len(metric.parts_of(work.problem.baseline or ()))
    offset = parts * visit.offsets.get(metric.key, 0.0)
    own = visit.group, metric.key, sum(values), visit.action, visit.sides
    return Compared(*own, place, offset, is_tested, described)


def give_up(work: Workspace, visit: Visit, cause: Literal["lost", "unshown", "void"]) -> None:
    """Stop waiting for the rewards that the visit lacks."""
    counted = () if visit.counted_at is None else visit.rewards
    _give_up_but_for(work, visit, cause, [*counted, *visit.unshown])


def note_missed(work: Workspace, visit: Visit, part: str) -> None:
    """For a signal that the reward lacks, though it may belong to the window."""
    news.count(work.news.missed_signals, visit.credited(part))


def _give_up_but_for(
    work: Workspace, visit: Visit, cause: Literal["lost", "unshown", "void"], settled: list[str]
) -> None:
    if visit.number is not None:
        offset = visit.offsets.get(REWARD, 0.0)
        given_up = GivenUp(cause, visit.action, visit.number, visit.exclusion, settled, offset)
        work.news.given_up.append(given_up)


def _stop_awaiting(work: Workspace, visit: Visit, unshown: list[str]) -> None:
    if visit.status != "expired":
        others = [arm for arm in visit.action if arm not in unshown]
        _give_up_but_for(work, visit, "unshown", others)
    elif visit.is_in_test:
        work.news.never_shown.append(unshown)


def _count_rewards(work: Workspace, visit: Visit, earlier: dict[str, float]) -> None:
    """Without a window. `earlier` are the rewards that it had before."""
    reward, is_late = work.experiment.reward, visit.status == "expired"
    is_complete = len(visit.values_of(reward)) == len(reward.parts_of(visit.action))
    is_first = visit.counted_at is None
    if not (is_complete or is_late) and is_first and _counts_whole_rounds(work):
        return
    fresh = visit.rewards
    if not is_first:
        fresh = {part: value for part, value in fresh.items() if part not in earlier}
    if is_complete and not is_late:
        work.leave_pending(visit)
    elif fresh and is_first and not is_late:
        work.news.unanswered -= visit.is_in_test
    if is_complete:
        visit.status = "counted"
        compare(work, visit, reward)
    if fresh:
        visit.counted_at = work.now
        if visit.is_in_test:
            work.news.rewards.append(
                _to_count(visit, fresh, None if is_first else earlier, is_late)
            )


def _to_count(
    visit: Visit,
    rewards: dict[str, float],
    earlier: dict[str, float] | None = None,
    is_late: bool = False,
) -> Rewards:
    offset = visit.offsets.get(REWARD, 0.0)
    return Rewards(rewards, visit.action, visit.number, visit.exclusion, earlier, is_late, offset)


def _counts_whole_rounds(work: Workspace) -> bool:
    """They give the randomised rule tighter bounds."""
    is_randomised = work.record.snapshot.assessment.method == "randomised"
    return is_randomised or work.experiment.definition.reward.correlated
