"""Taking rewards, so that each (round, arm) counts exactly once."""

from msgspec import Struct

from service.errors import Refusal
from service.experiments import folding
from service.experiments.model.observation import Observation
from service.experiments.model.status import Status
from service.experiments.model.visit import Values, Visit
from service.experiments.outcomes import entering, observations, withdrawing
from service.experiments.outcomes.checking import check, named_rounds
from service.experiments.outcomes.reports import Checked, ConflictWithBlank, Report
from service.experiments.use_case import Append
from service.experiments.workspace import Workspace


class Receipt(Struct, gc=False):
    status: Status
    accepted: int = 0
    duplicates: int = 0
    ignored: int = 0


def take(work: Workspace, reports: list[Report]) -> list[Receipt | Refusal]:
    """Each report is applied whole, or refused alone."""
    results: list[Checked | Refusal] = []
    for report in reports:
        try:
            checked = check(work, report)
            store(work, checked)
        except Refusal as refusal:
            results.append(refusal)
            work.news.conflicts += isinstance(refusal, ConflictWithBlank)
            continue
        results.append(checked)
        note_intake(work, checked)
    folding.fold(work)  # for the status that these rewards bring about
    status = work.record.status
    return [
        result
        if isinstance(result, Refusal)
        else Receipt(status, result.accepted, result.duplicates, len(result.ignored))
        for result in results
    ]


def store(work: Workspace, checked: Checked) -> None:
    """Keep what is fresh."""
    round, rewards = checked.round, checked.fresh.get(work.experiment.reward)
    if isinstance(round, Observation) and rewards:
        observations.store(work, round, rewards)
    if not isinstance(round, Visit):
        return
    if rewards and None in rewards.values() and _shows_nothing(work, round, rewards):
        withdrawing.withdraw(work, round)
        return
    for metric, values in checked.fresh.items():
        if values:
            entering.enter(work, round, metric, values)
        if values and not metric.is_reward:
            work.news.arrivals.append((metric.key, "counted"))


def note_intake(work: Workspace, checked: Checked) -> None:
    reward = work.experiment.reward
    if rewards := checked.fresh.get(reward):
        work.news.accept([value for value in rewards.values() if value is not None], reward.blank)
    for ignored in checked.ignored:
        is_signal = ignored.value not in (None, ignored.metric.blank)
        if not ignored.metric.is_reward:
            work.news.arrivals += [(ignored.metric.key, ignored.reason)] * is_signal
        work.news.ignore(ignored.reason, is_signal and ignored.metric.is_reward)
        is_missed = is_signal and ignored.reason == "late" and ignored.metric.is_reward
        if is_missed and isinstance(checked.round, Visit):
            entering.note_missed(work, checked.round, ignored.part)


def _shows_nothing(work: Workspace, visit: Visit, rewards: Values) -> bool:
    unshown = {*visit.unshown, *(part for part, value in rewards.items() if value is None)}
    return unshown.issuperset(work.experiment.reward.parts_of(visit.action))


TAKE = Append(take, named_rounds)
