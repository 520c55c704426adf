"""Rewards for outside events, which name their own rounds."""

from collections.abc import Iterator

from pfws_engine import InvalidInput
from service.errors import Conflict, Invalid
from service.experiments.model.experiment import Experiment
from service.experiments.model.names import plain_spelling
from service.experiments.model.news import Rewards
from service.experiments.model.observation import Observation
from service.experiments.model.visit import Values
from service.experiments.outcomes.reports import Checked, Report, conflict
from service.experiments.workspace import Workspace


def keys_of(experiment: Experiment, event_id: str) -> tuple[str, str]:
    """Those that an event may be stored under: in the clear, and as a digest."""
    plain = plain_spelling(event_id)
    return plain, experiment.id_digest(plain)


def find(work: Workspace, report: Report) -> Observation:
    """The stored event with the report's id, or else a new one."""
    if work.record.retention != "kept":
        detail = (
            "this experiment has dropped its rounds, so it cannot tell a repeat; create another"
        )
        raise Conflict("experiment_ended", detail)
    plain, digest = keys_of(work.experiment, report.round_id)
    if known := next(_matches(work, report, plain, digest), None):
        return known
    key, event_id = (digest, digest) if report.is_personal else (plain, report.round_id)
    action = () if work.experiment.reward.is_per_arm else _played(work, report)
    return Observation(key, event_id, work.now if report.at is None else report.at, action=action)


def check(work: Workspace, report: Report, observation: Observation, rewards: Values) -> Checked:
    reward, earlier = work.experiment.reward, observation.rewards
    if not earlier:
        return Checked(observation, {reward: rewards})
    for part, value in rewards.items():
        if earlier.get(part, value) != value:
            raise conflict(report, reward, part, earlier[part])
    fresh = {part: value for part, value in rewards.items() if part not in earlier}
    return Checked(observation, {reward: fresh}, duplicates=len(rewards) - len(fresh))


def store(work: Workspace, observation: Observation, rewards: Values) -> None:
    fresh = {part: value for part, value in rewards.items() if value is not None}
    earlier, observation.rewards = observation.rewards, observation.rewards | fresh
    work.news.rewards.append(Rewards(fresh, observation.action, earlier=earlier or None))
    work.save_observation(observation)


def _matches(work: Workspace, report: Report, plain: str, digest: str) -> Iterator[Observation]:
    spellings = work.observations_with(plain)
    yield from (known for known in spellings if known.id == report.round_id)
    yield from work.observations_with(digest)
    if report.lines is not None:  # a program's ids are exact, but a file's may be respelt
        yield from spellings


def _played(work: Workspace, report: Report) -> tuple[str, ...]:
    try:
        if report.action is None:
            raise InvalidInput('an outside event needs the "action" that earned its reward')
        # It may hold an arm that has been retired since.
        return work.problem.answer(work.problem.action_mask(report.action, "action"))
    except InvalidInput as error:
        raise Invalid("invalid_request", f"{report.place()}{error}") from None
