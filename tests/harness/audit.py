"""Recount an experiment from its rounds, and compare that with its stored state."""

from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest

from service.storage import definitions, experiments, rounds
from service.storage.database import Database


def audit(database_url, experiment_id):
    with closing(Database(database_url)) as database, database.writing() as connection:
        stored = definitions.find(connection, experiment_id)
        experiments.lock(connection, [stored.uid], wait=True)
        record = experiments.find(connection, experiment_id)
        every_round, _ = rounds.page(connection, stored.uid, "", 10**7)
    recount([arm["name"] for arm in stored.definition["arms"]], record, every_round)


def recount(names, record, every_round):
    rewards, awaited, lost = defaultdict(list), Counter(), Counter()
    for round in every_round:
        counted = round.rewards if round.counted_at is not None else {}
        for arm, reward in counted.items():
            rewards[arm].append((reward, 1))
        for total in round.extras.totals:
            rewards[total.arm] += [(1, total.successes), (0, total.trials - total.successes)]
        if round.status == "pending":
            awaited.update(arm for arm in round.assignment.action if arm not in counted)
        if round.status == "expired":
            lost.update(arm for arm in round.assignment.action if arm not in counted)

    state, statuses = record.state, Counter(round.status for round in every_round)
    moments = state.tally.plain
    counts, means, variances = map(list, zip(*(_moments(rewards[n]) for n in names), strict=True))
    assert moments.count.tolist() == counts
    assert moments.mean.tolist() == pytest.approx(means)
    assert moments.variance.tolist() == pytest.approx(variances)
    assert state.pending.tolist() == [awaited[name] for name in names]
    assert state.lost.tolist() == [lost[name] for name in names]
    assert state.issued == sum(round.assignment is not None for round in every_round)
    trials = sum(total.trials for round in every_round for total in round.extras.totals)
    singles = sum(round.counted_at is not None for round in every_round)
    assert state.rounds == record.rounds == singles + trials
    assert (record.pending, record.void) == (statuses["pending"], statuses["void"])
    assert record.unanswered == sum(r.status == "pending" and not r.counted_at for r in every_round)


def _moments(rewards):
    """The count, mean and variance, from each reward and how often it came."""
    if not rewards:
        return 0, 0.0, 0.0
    values, times = np.array(rewards).T
    mean = np.average(values, weights=times)
    return times.sum(), mean, np.average((values - mean) ** 2, weights=times)
