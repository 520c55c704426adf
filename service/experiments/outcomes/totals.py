"""Rewards that come added up. They are counted by their moments, and never one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pfws_engine.hosting import Floats, Ints, Moments, observe_sums
from service.errors import Conflict, Invalid
from service.experiments.model.observation import Observation, Total
from service.experiments.model.visit import Visit
from service.experiments.workspace import LockedWorkspace

NEEDS_BERNOULLI = (
    "totals need the bernoulli reward model, since a sum says nothing of other rewards' spread"
)


def not_a_click(line: int, arm: str, reward: float) -> str:
    return (
        f"line {line}: the reward {reward:g} for arm {arm!r} is neither 0 nor 1; if each row is a"
        " total, name its number of trials with --trials-column (`trials_column` over HTTP)"
    )


def fresh(
    work: LockedWorkspace,
    round: Visit | Observation,
    totals: Sequence[Total],
    lines: Mapping[str, int],
) -> tuple[Observation, list[Total]]:
    """Those that the round does not have yet. It changes nothing."""
    place = f"line {min(lines.values())}: " if lines else ""
    if work.experiment.definition.reward.model != "bernoulli":
        raise Invalid("invalid_reward", f"{place}{NEEDS_BERNOULLI}")
    if isinstance(round, Visit):
        raise Invalid("invalid_reward", f"{place}the assignment {round.id!r} takes no total")
    stored = {total.arm: total for total in round.totals}
    for total in totals:
        place = f"line {lines[total.arm]}: " if total.arm in lines else ""
        if (earlier := stored.get(total.arm, total)) != total:
            raise Conflict(
                "conflicting_reward",
                f"{place}arm {total.arm!r} already has {earlier.successes:,} successes in"
                f" {earlier.trials:,} trials for event {round.id!r}, and a total cannot change;"
                " import what has come since as another event",
            )
    return round, [total for total in totals if total.arm not in stored]


def store(work: LockedWorkspace, by_round: Sequence[tuple[Observation, Sequence[Total]]]) -> int:
    """Keep and count fresh totals. Returns their trials."""
    new = [total for _, totals in by_round for total in totals]
    if not new:
        return 0
    for round, totals in by_round:
        if totals:
            round.totals = (*round.totals, *totals)
            work.save_observation(round)
    index = work.problem.index
    arms, successes, trials = np.array([(index[t.arm], t.successes, t.trials) for t in new]).T
    rounds = int(trials.sum())
    count(work, _moments_of(len(index), arms, successes, trials), rounds)
    work.record.intake = replace(work.record.intake, has_trials=True)
    return rounds


def _moments_of(size: int, arms: Ints, successes: Floats, trials: Floats) -> Moments:
    """For `size` arms, from arrays with an item for each total."""
    count, ones = (np.bincount(arms, values, size).astype(float) for values in (trials, successes))
    mean = ones / np.maximum(count, 1)
    squares = ones * (1 - mean)
    return Moments(count, mean, squares, cubes=squares * (1 - 2 * mean))


def count(work: LockedWorkspace, moments: Moments, rounds: int) -> None:
    """Give the engine the rewards of so many outside rounds."""
    record = work.record
    if not work.experiment.reward.is_per_arm:
        raise Invalid("outside_event", "a log of each arm's rewards does not suit feedback: total")
    record.state = observe_sums(work.problem, record.state, moments, rounds)
    record.rounds = record.state.rounds
    work.rewards_in_totals += int(moments.count.sum())
