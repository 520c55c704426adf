"""Taking back an assignment that was never shown."""

from collections.abc import Sequence

from service.errors import Conflict, unknown_assignment
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import WHOLE
from service.experiments.model.news import Rewards
from service.experiments.model.visit import Visit
from service.experiments.outcomes import entering
from service.experiments.use_case import Append, Lookups, one_by_one
from service.experiments.workspace import Workspace


def withdraw(work: Workspace, visit: Visit) -> None:
    """It frees the unit, and drops any rewards that are only held.

    Refusing those would keep a bot's clicks and drop its silences.
    """
    if visit.status in ("withdrawn", "removed"):
        return
    is_watched = not work.experiment.has_window  # else the clock alone says which are refused
    if visit.counted_at is not None:
        if is_watched:
            work.news.kept.append(Rewards(visit.rewards, visit.action))
        raise Conflict("assignment_has_reward", "this assignment's rewards are already counted")
    if any(
        entering.has_counted(work, visit, one) for one in work.experiment.other_metrics.values()
    ):
        raise Conflict("assignment_has_reward", "this assignment's metrics are already counted")
    work.news.withdrawn += is_watched
    stop_waiting_for(work, visit)
    visit.status, visit.unit_key, visit.unit_digest = "withdrawn", None, None
    visit.values, visit.events, visit.attributes = {}, (), {}
    work.save(visit)


def stop_waiting_for(work: Workspace, visit: Visit) -> None:
    """Whatever it lacks is then neither pending, lost nor void, but as if it was never shown."""
    work.news.arrivals += [(metric.key, "withdrawn") for metric in work.experiment.metrics]
    if visit.status == "pending":
        work.leave_pending(visit)
        entering.give_up(work, visit, "unshown")
    elif visit.status == "void":
        work.news.void -= 1
    elif visit.status == "expired" and visit.is_in_test:
        settled = {*visit.unshown, *(visit.action if WHOLE in visit.rewards else visit.rewards)}
        work.news.never_shown.append([arm for arm in visit.action if arm not in settled])


def _withdraw_by_id(work: Workspace, assignment_id: str) -> None:
    if (visit := work.visit_with_id(assignment_id)) is None:
        raise unknown_assignment(assignment_id)
    withdraw(work, visit)


def _named_visits(_: Experiment, assignment_ids: Sequence[str]) -> Lookups:
    return Lookups(visit_ids=assignment_ids)


WITHDRAW = Append(one_by_one(_withdraw_by_id), _named_visits)
